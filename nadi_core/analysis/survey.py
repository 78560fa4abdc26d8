"""Moved to `nadi_core.shares`."""

from nadi_core.shares.binary import BinaryClassifiers

__all__ = ["BinaryClassifiers"]
