"""Text that carries JSON values: a shell command, YAML, a Python repr or a log."""
