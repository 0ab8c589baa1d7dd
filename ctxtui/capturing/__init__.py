"""Records a program's model calls: a proxy on loopback, how each client is pointed at it, and the capture's writer."""
