"""Moved to `nadi_core.shares`."""

from nadi_core.shares.binary import BinaryClassifiers
from nadi_core.shares.survey import Survey, survey

__all__ = ["BinaryClassifiers", "Survey", "survey"]
