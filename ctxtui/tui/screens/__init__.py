"""The screen of a conversation, and the dialogs that open over it."""
