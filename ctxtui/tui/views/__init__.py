"""The views of a conversation, each a widget with its own keys."""
