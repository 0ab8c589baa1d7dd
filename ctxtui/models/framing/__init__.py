"""How a window of blocks becomes the tokens that a model is sent."""
