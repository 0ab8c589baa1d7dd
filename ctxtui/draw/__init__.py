"""Pure functions from numbers to styled text."""
