"""Metrics and error analysis, as functions of scores and gold labels."""
