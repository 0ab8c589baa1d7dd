"""Models: their windows, their vocabularies and the framing around their messages.

Imports point one way: token_counter, catalogue, sources, framing, tokenizers.
"""
