"""Predicting a file into a file, in memory that does not grow with its rows."""

from nadi_core.batch.options import Options
from nadi_core.batch.run import predict_file, predict_texts
from nadi_core.batch.summary import Summary

__all__ = ["Options", "Summary", "predict_file", "predict_texts"]
