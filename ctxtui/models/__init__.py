"""What a model is: its window, its vocabulary and the framing around its messages."""
