"""Frames prompts for open models, and for closed ones that are served like them, from the rules in data/."""
