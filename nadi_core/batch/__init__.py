"""Labelling files and folders of files, in memory that does not grow with their rows."""

from nadi_core.batch.folder import FolderSummary, predict_folder
from nadi_core.batch.options import Options
from nadi_core.batch.run import predict_file, predict_texts
from nadi_core.batch.summary import Summary

__all__ = ["FolderSummary", "Options", "Summary", "predict_file", "predict_folder", "predict_texts"]
