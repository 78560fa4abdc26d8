"""Choosing among trained members, and joining them into one model."""
