"""The framing of each family of open models, written out so that it needs no download."""
