"""The user's corpora and verdicts, and what has been computed from them."""

from nadi_core.workspace.cache import Progress, no_progress
from nadi_core.workspace.workspace import Workspace

__all__ = ["Progress", "Workspace", "no_progress"]
