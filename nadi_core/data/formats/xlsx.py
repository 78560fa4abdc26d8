"""Reading XLSX. Numbers and dates keep their types, and each cell's look can be kept too.

openpyxl's read-only sheets give neither links nor a formula's text beside its result, and its other
sheets are held in memory whole. So this uses the parser that lies under both.
"""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import chain, islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, INLINE_STRING, WorkSheetParser

from nadi_core.data.chunks import SAMPLE_ROWS, Contents, Row, batched
from nadi_core.data.columns import usual_role
from nadi_core.data.formats.grid import Grid, find_header
from nadi_core.data.formats.typed_rows import TypedRows
from nadi_core.data.formats.xlsx_looks import Looks, stored_row
from nadi_core.data.messages import listed
from nadi_core.data.stream import Stream
from nadi_core.support.arrow import cell_text
from nadi_core.support.limits import MAX_SHEET_ROWS

_LINK_FORMULA = re.compile(r'HYPERLINK\("([^"]+)"\s*[,)]')


class _Parser(WorkSheetParser):
    def parse_cell(self, element: Any) -> dict[str, Any]:
        # openpyxl builds a tree of objects for a string in its cell, which a plain one can skip.
        inline = element.find(INLINE_STRING)
        if is_plain := inline is not None and len(inline) == 1 and inline[0].tag.endswith("}t"):
            element.remove(inline)
        cell: dict[str, Any] = super().parse_cell(element)
        value = inline[0].text if is_plain else cell["value"]
        formula = element.findtext(FORMULA_TAG)
        if formula and value is not None and (link := _LINK_FORMULA.match(formula)):
            cell["link"] = link[1]
        if isinstance(value, str):
            cell["value"] = unescape(value) or None
        elif isinstance(value, datetime) and value.time() == time():
            cell["value"] = value.date()
        elif value is None and formula and cell["data_type"] != "str":
            # Without a stored result, it is a tweet that only starts like a formula.
            cell["value"] = f"={formula}"
        return cell


def read_xlsx(stream: Stream) -> Contents:
    stream.unit = "row"
    # openpyxl warns of styles and extensions that it leaves out, which hold no cells.
    with stream.damage_named("XLSX"), warnings.catch_warnings(action="ignore"):
        entries = zipfile.ZipFile(stream.seekable()).infolist()
        stream.check(unpacked_bytes=sum(entry.file_size for entry in entries))
        book = stream.enter_context(closing(load_workbook(stream.seekable(), read_only=True)))
    looks, grid, rows = _chosen_table(stream, book)
    names, typed = grid.names, TypedRows(stream, dict.fromkeys(grid.names))
    for run in islice(batched(grid.fitted(rows), SAMPLE_ROWS), 1 if stream.sample_only else None):
        inside = [[cell for cell in cells if cell["column"] <= len(names)] for *_, cells in run]
        records = [{names[cell["column"] - 1]: cell["value"] for cell in row} for row in inside]
        originals = list(map(stored_row, inside)) if stream.keeps_originals else []
        typed.add_records([number for number, *_ in run], records, originals)
    looks.header = stored_row([cell for cell in grid.header[2] if cell["column"] <= len(names)])
    return Contents("xlsx", *typed.finish(), grid.named, looks=looks)


def _chosen_table(stream: Stream, book: Any) -> tuple[Looks, Grid, Iterator[Row]]:
    """Return the sheet that was asked for, or else the only one whose header names a text."""
    columns, tables, with_texts = stream.columns, {}, []
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible" or sheet.title == columns.sheet:
            rows = _rows(stream, looks := Looks(sheet))
            sample = list(islice(rows, SAMPLE_ROWS))
            at = None if columns.lines else find_header([cells for _, cells, _ in sample], columns)
            header = [] if at is None else sample[at][1]
            if columns.text in header or "text" in map(usual_role, header):
                with_texts.append(sheet.title)
            if sample or sheet.title == columns.sheet:
                tables[sheet.title] = looks, sample, at, rows
    if not tables:
        raise stream.error("empty")
    title = stream.choose("which_sheet", list(tables), with_texts or list(tables))
    looks, sample, at, rows = tables.pop(title)
    if tables and columns.sheet is None:
        stream.note("other_sheets", name=title, names=listed(list(tables)))
    grid = Grid(stream, sample, at)
    return looks, grid, chain(sample[grid.start :], rows)


def _rows(stream: Stream, looks: Looks) -> Iterator[Row]:
    """Yield a sheet's rows from its first value on, and then fill in the `looks`."""
    sheet, book, last = looks.sheet, looks.sheet.parent, 0
    with stream.damage_named("XLSX"), sheet._get_source() as source:
        formats = book._date_formats, book._timedelta_formats
        parser = _Parser(source, sheet._shared_strings, True, book.epoch, *formats)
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
            looks.read_from(parser)
