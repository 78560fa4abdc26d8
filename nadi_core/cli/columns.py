"""Moved to `nadi_core.cli.options`."""

from nadi_core.cli.options import IdColumn, LabelColumn, Lines, Sheet, TextColumn

__all__ = ["IdColumn", "LabelColumn", "Lines", "Sheet", "TextColumn"]
