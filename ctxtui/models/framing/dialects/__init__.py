"""A dialect is the chat format of a family of open models, written in Python so that it needs no download."""
