"""Figures derived from a profile."""
