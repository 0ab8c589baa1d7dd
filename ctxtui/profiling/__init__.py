"""From a transcript and a scenario to a profile."""
