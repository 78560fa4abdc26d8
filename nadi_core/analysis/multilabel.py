"""Moved to `files.gold`."""

from nadi_core.analysis.files.gold import thresholds_for as thresholds_for
