"""Conversations written as text: with role labels, in Markdown, or rendered by a chat template."""
