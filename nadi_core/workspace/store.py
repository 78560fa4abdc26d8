"""Moved to `nadi_core.workspace.corpora`."""

from nadi_core.workspace.corpora import CorpusStore

__all__ = ["CorpusStore"]
