"""Bytes and records: opening, decoding, splitting and following input."""
