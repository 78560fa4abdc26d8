"""Moved to `shared_tasks.submissions`."""

from nadi_core.analysis.shared_tasks.submissions import *  # noqa: F403
