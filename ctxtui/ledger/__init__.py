"""Tokens for each block and call, set against what the provider reported."""
