"""Stored chats: the exports of chat apps, the histories of frameworks, and fine-tuning sets."""
