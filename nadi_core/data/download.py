"""Moved to `workspace`."""

from nadi_core.workspace import Progress, no_progress

__all__ = ["Progress", "no_progress"]
