"""Captioned lessons, each a TOML file of a conversation and steps."""
