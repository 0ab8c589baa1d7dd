"""Vocabularies, behind one protocol."""
