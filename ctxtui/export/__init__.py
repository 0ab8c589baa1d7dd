"""From a window back to a request body."""
