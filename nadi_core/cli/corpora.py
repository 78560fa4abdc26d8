"""Moved to `nadi_core.cli.options`."""

from nadi_core.cli.options import DEV_HELP, OutOption, OverwriteOption, open_corpus

__all__ = ["DEV_HELP", "OutOption", "OverwriteOption", "open_corpus"]
