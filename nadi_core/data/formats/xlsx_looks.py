"""Carrying the links, formats and styles of a sheet's cells over to a new workbook."""

import pickle
from copy import copy
from functools import cache
from typing import Any

from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils.cell import get_column_letter, range_boundaries
from openpyxl.worksheet.hyperlink import Hyperlink

# A cell as openpyxl's parser gives it, with its `row`, `column`, `value` and `style_id`.
StoredCell = dict[str, Any]


def stored_row(cells: list[StoredCell]) -> str:
    """Return a row's cells as a string, in which form they travel as the row's original."""
    return pickle.dumps(cells).decode("latin-1")


def stored_cells(original: str) -> list[StoredCell]:
    return list(pickle.loads(original.encode("latin-1")))


class Looks:
    """What a `sheet` looks like. `header` is its stored header."""

    def __init__(self, sheet: Any) -> None:
        self.sheet, self.header, self._is_right_to_left = sheet, stored_row([]), False
        self._links: dict[tuple[int, int], tuple[str | None, str | None]] = {}
        self._widths: dict[int, float] = {}
        self._style = cache(self._copied_style)

    def read_from(self, parser: Any) -> None:
        """Take the links, the widths and the direction from a parser that has read the sheet."""
        archive, path = self.sheet.parent._archive, get_rels_path(self.sheet._worksheet_path)
        related = get_dependents(archive, path) if path in archive.namelist() else ()
        addresses = {relation.id: relation.Target for relation in related}
        for link in parser.hyperlinks.hyperlink:
            column, row, *_ = range_boundaries(link.ref)
            self._links[row, column] = addresses.get(link.id), link.location
        for span in parser.column_dimensions.values():
            columns = range(int(span["min"]), min(int(span["max"]), 16_384) + 1)
            self._widths |= dict.fromkeys(columns, float(span["width"])) if "width" in span else {}
        views = getattr(parser, "views", None)
        self._is_right_to_left = bool(views and any(view.rightToLeft for view in views.sheetView))

    def give_to_sheet(self, new: Any, columns: int) -> None:
        new.title, new.sheet_view.rightToLeft = self.sheet.title, self._is_right_to_left
        for column in self._widths.keys() & range(1, columns + 1):
            new.column_dimensions[get_column_letter(column)].width = self._widths[column]

    def give_to_cells(self, new: Any, cells: list[Any], stored: list[StoredCell]) -> None:
        """Give a row's `cells`, which may be plain values, the styles and links that they had."""
        for old in stored:
            at, style = old["column"] - 1, old["style_id"]
            # A link to a place in the old workbook has no address, and nowhere to lead.
            address, location = self._links.get((old["row"], at + 1), (old.get("link"), None))
            if (style or address) and not isinstance(cells[at], Cell):
                cells[at] = WriteOnlyCell(new, cells[at])
            if style:
                cells[at]._style = copy(self._style(new, style))
            if address:
                cells[at].hyperlink = Hyperlink("", target=address, location=location)

    def _copied_style(self, new: Any, style: int) -> Any:
        old, cell = ReadOnlyCell(self.sheet, 1, 1, None, style_id=style), WriteOnlyCell(new)
        for part in ("number_format", "font", "fill", "border", "alignment"):
            setattr(cell, part, copy(getattr(old, part)))
        return cell._style
