"""Full requests, each repeating the history, turned into conversations whose calls are changes."""
