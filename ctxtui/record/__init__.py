"""Painted screens as files: an asciicast, a GIF or an SVG."""
