"""Widgets that several views and screens share."""
