"""Predicting a file into a file, in memory that does not grow with its rows."""

from nadi_core.batch.run import Options, Summary, predict_file, predict_texts

__all__ = ["Options", "Summary", "predict_file", "predict_texts"]
