"""Framing: the tokens that a provider or chat template puts around the blocks of a prompt."""
