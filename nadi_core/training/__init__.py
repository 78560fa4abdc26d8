"""Fitting members and running recipes."""
