"""What-if steps: what a system does when the window is full."""
