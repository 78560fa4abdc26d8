"""Combining and calibrating scores. Nothing here reads text."""
