"""The pages of the Cost view, and what they are drawn with."""
