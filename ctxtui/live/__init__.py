"""Reading and counting in the background, for input that may still be growing."""
