"""From a call back to a request body."""
