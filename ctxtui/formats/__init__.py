"""From bytes to a transcript: one reader for each format."""
