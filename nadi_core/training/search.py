"""Moved to `nadi_core.training.ensembling.search`."""

from nadi_core.training.ensembling.search import Chooser, chooser

__all__ = ["Chooser", "chooser"]
