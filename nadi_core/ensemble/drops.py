"""Moved to `nadi_core.shares.binary`."""

from nadi_core.shares.binary import positive_means

__all__ = ["positive_means"]
