"""Reading XLSX. Numbers and dates keep their types, and each cell's look can be kept too.

openpyxl's read-only sheets give neither links nor a formula's text beside its result, so this uses
the parser that lies under them.
"""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, INLINE_STRING, WorkSheetParser

from nadi_core.data.chunks import SAMPLE_ROWS, Contents, Row, batched
from nadi_core.data.columns import usual_role
from nadi_core.data.formats.grid import Grid, named_header, padded
from nadi_core.data.formats.typed_rows import TypedRows
from nadi_core.data.messages import listed
from nadi_core.data.stream import Stream
from nadi_core.support.arrow import cell_text, to_json
from nadi_core.support.limits import MAX_SHEET_ROWS

_LINK_FORMULA = re.compile(r'HYPERLINK\("([^"]+)"\s*[,)]')
# By row and column, from 1: a link's address, and its place within that.
_Links = dict[tuple[int, int], tuple[str | None, str | None]]


@dataclass
class Looks:
    """What a writer needs to show the cells of a sheet as they were.

    A row's original is its number, its cells' styles, and its values, in JSON.
    """

    sheet: Any
    # The original of the header, if there is one.
    header: str | None = None
    links: _Links = field(default_factory=dict)
    widths: dict[int, float] = field(default_factory=dict)
    right_to_left: bool = False


class _Parser(WorkSheetParser):
    formula_links: _Links

    def parse_cell(self, element: Any) -> dict[str, Any]:
        # openpyxl builds a tree of objects for a string in its cell, which a plain one can skip.
        inline = element.find(INLINE_STRING)
        if is_plain := inline is not None and len(inline) == 1 and inline[0].tag.endswith("}t"):
            element.remove(inline)
        cell: dict[str, Any] = super().parse_cell(element)
        value = inline[0].text if is_plain else cell["value"]
        formula = element.findtext(FORMULA_TAG)
        if formula and value is not None and (link := _LINK_FORMULA.match(formula)):
            self.formula_links[cell["row"], cell["column"]] = link[1], None
        if isinstance(value, str):
            cell["value"] = unescape(value) or None
        elif isinstance(value, datetime) and value.time() == time():
            cell["value"] = value.date()
        elif value is None and formula and cell["data_type"] != "str":
            # Without a stored result, it is a tweet that only starts like a formula.
            cell["value"] = f"={formula}"
        return cell


def read_xlsx(stream: Stream) -> Contents:
    samples, columns = _sheet_samples(stream), stream.columns

    def has_texts(grid: list[list[str]]) -> bool:
        at = named_header(padded(grid), columns)
        header = [] if at is None else grid[at]
        return columns.text in header or "text" in map(usual_role, header)

    sheets = {sheet.title: sheet for sheet in samples}
    filled = [sheet.title for sheet, grid in samples.items() if any(grid)]
    if not filled:
        raise stream.error("empty")
    likely = [title for title in filled if has_texts(samples[sheets[title]])] or filled
    offered = [title for title in sheets if title in filled or title == columns.sheet]
    looks = Looks(sheets[title := stream.choose("which_sheet", offered, likely)])
    if columns.sheet is None and (others := [other for other in filled if other != title]):
        stream.note("other_sheets", name=title, names=listed(others))
    grid = Grid(stream, _rows(stream, looks))
    rows, width = TypedRows(stream, dict.fromkeys(grid.names)), len(grid.names)
    for run in islice(batched(grid.rows, SAMPLE_ROWS), 1 if stream.sample_only else None):
        records = [
            {grid.names[c["column"] - 1]: c["value"] for c in cells if c["column"] <= width}
            for _, _, cells in run
        ]
        originals = [_original(row, width) for row in run if stream.keeps_originals]
        rows.add_records(records, [line for line, _, _ in run], originals)
    looks.header = _original(grid.header, width) if grid.named else None
    return Contents("xlsx", *rows.finish(), grid.named, looks=looks)


def _sheet_samples(stream: Stream) -> dict[Any, list[list[str]]]:
    """Open a workbook, and return the first rows of each sheet that is visible or asked for."""
    stream.unit = "row"
    # openpyxl warns of styles and extensions that it leaves out, which hold no cells.
    with stream.damage_named("XLSX"), warnings.catch_warnings(action="ignore"):
        entries = zipfile.ZipFile(stream.seekable()).infolist()
        stream.check(unpacked_bytes=sum(entry.file_size for entry in entries))
        book = stream.enter_context(closing(load_workbook(stream.seekable(), read_only=True)))
    return {
        sheet: [cells for _, cells, _ in islice(_rows(stream, Looks(sheet)), SAMPLE_ROWS)]
        for sheet in book.worksheets
        if sheet.sheet_state == "visible" or sheet.title == stream.columns.sheet
    }


def _rows(stream: Stream, looks: Looks) -> Iterator[Row]:
    """Yield a sheet's rows from its first value on, and then fill in the `looks`."""
    sheet, book, last = looks.sheet, looks.sheet.parent, 0
    with stream.damage_named("XLSX"), sheet._get_source() as source:
        formats = book._date_formats, book._timedelta_formats
        parser = _Parser(source, sheet._shared_strings, True, book.epoch, *formats)
        parser.formula_links = looks.links
        for number, cells in parser.parse():
            if number > MAX_SHEET_ROWS:
                raise ValueError(f"it has rows past {MAX_SHEET_ROWS:,}")
            # The parser would keep the height of every row.
            parser.row_dimensions.clear()
            texts = {c["column"]: cell_text(c["value"]) for c in cells if c["value"] is not None}
            if any(map(str.strip, texts.values())):
                yield from ((gap, [], []) for gap in range(last + 1, number) if last)
                yield number, [texts.get(at, "") for at in range(1, max(texts) + 1)], cells
                last = number
        if stream.keeps_originals:
            _read_looks(looks, parser)


def _read_looks(looks: Looks, parser: Any) -> None:
    archive, path = looks.sheet.parent._archive, get_rels_path(looks.sheet._worksheet_path)
    related = get_dependents(archive, path) if path in archive.namelist() else ()
    addresses = {relation.id: relation.Target for relation in related}
    for link in parser.hyperlinks.hyperlink:
        column, row, *_ = range_boundaries(link.ref)
        looks.links[row, column] = addresses.get(link.id), link.location
    for span in parser.column_dimensions.values():
        columns = range(int(span["min"]), min(int(span["max"]), 16_384) + 1)
        looks.widths |= dict.fromkeys(columns, float(span["width"])) if "width" in span else {}
    views = getattr(parser, "views", None)
    looks.right_to_left = bool(views and any(view.rightToLeft for view in views.sheetView))


def _original(row: Row, width: int) -> str:
    number, _, cells = row
    inside = (cell for cell in cells if cell["column"] <= width)
    return to_json(
        [number, [(c["column"], c["style_id"], c["data_type"], c["value"]) for c in inside]]
    )
