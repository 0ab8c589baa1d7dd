"""Which call is on screen, and the animation from one call to the next."""
