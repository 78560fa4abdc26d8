"""Moved to `nadi_core.workspace.sources`."""

from nadi_core.workspace.sources import SOURCES

__all__ = ["SOURCES"]
