"""Reading and writing XLSX. Numbers and dates keep their types, and text stays text."""

import math
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from itertools import islice
from typing import IO, Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils.escape import unescape

from nadi_core.data.chunks import SAMPLE_ROWS, Contents, Row, typed_contents
from nadi_core.data.columns import usual_role
from nadi_core.data.grid import Grid, named_header
from nadi_core.data.messages import FileError, Message
from nadi_core.data.stream import Stream
from nadi_core.support.arrow import cell_text, python_values
from nadi_core.support.limits import MAX_SHEET_ROWS

_DAMAGE = (ParseError, LookupError, ValueError)
_MAX_CELL_LENGTH = 32_767
# What XML cannot hold is written as `_x0001_`, and so text of that shape needs an escape too.
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_CUT = " [cut at XLSX's limit]"
# Excel keeps 15 digits of a number.
_DIGITS = 15


class _Typed(str):
    """A number's or a date's cell: text to the search for the header, and then its `value`."""

    value: Any


def read_xlsx(stream: Stream, most_rows: int | None) -> Contents:
    file, columns, stream.unit = stream.seekable(), stream.columns, "row"

    @cache
    def workbook(*, results: bool) -> Any:
        # openpyxl warns of styles and extensions that it leaves out, which hold no cells.
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(file, read_only=True, data_only=results)
        return stream.enter_context(closing(book))

    def values(title: str, *, results: bool) -> Iterator[tuple[int, tuple[Any, ...]]]:
        sheet = workbook(results=results)[title]
        # Some programs record a wrong size, which would hide rows.
        sheet.reset_dimensions()
        yield from enumerate(sheet.iter_rows(values_only=True), 1)

    def rows(title: str) -> Iterator[Row]:
        results = values(title, results=True)
        with stream.damage_named("XLSX", *_DAMAGE):
            for number, row in values(title, results=False):
                if number > MAX_SHEET_ROWS:
                    raise ValueError(f"it has rows past {MAX_SHEET_ROWS:,}")
                if any(map(_is_formula, row)):
                    # Without a stored result, it is a tweet that only starts like a formula.
                    stored = next(cells for at, cells in results if at == number)
                    row = tuple(a if b is None else b for a, b in zip(row, stored, strict=True))
                yield number, _cells(row)

    def has_texts(grid: list[list[str]]) -> bool:
        at = named_header(grid, columns)
        header = [] if at is None else grid[at]
        return columns.text in header or "text" in map(usual_role, header)

    with stream.damage_named("XLSX", *_DAMAGE):
        sheets = workbook(results=False).worksheets
    titles = [s.title for s in sheets if s.sheet_state == "visible" or s.title == columns.sheet]
    samples = {title: [cells for _, cells in islice(rows(title), SAMPLE_ROWS)] for title in titles}
    filled = [title for title in titles if any(samples[title])]
    likely = [title for title in filled if has_texts(samples[title])] or filled or titles[:1]
    grid = Grid(stream, rows(stream.choose("which_sheet", titles, likely)))
    records = ((at, dict(zip(grid.names, map(_value, row), strict=True))) for at, row in grid.rows)
    return typed_contents(stream, islice(records, most_rows), grid.names)


def _is_formula(value: object) -> bool:
    return value.startswith("=") if isinstance(value, str) else hasattr(value, "ref")


def _cells(values: tuple[Any, ...]) -> list[str]:
    cells = [unescape(value) if isinstance(value, str) else _typed(value) for value in values]
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _typed(value: object) -> _Typed:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    cell = _Typed(cell_text(value))
    cell.value = value
    return cell


def _value(cell: str) -> Any:
    return cell.value if isinstance(cell, _Typed) else cell or None


def check_fits_sheet(rows: int) -> None:
    if rows >= MAX_SHEET_ROWS:
        raise FileError("sheet_full", limit=MAX_SHEET_ROWS - 1)


@contextmanager
def xlsx_writer(
    file: IO[bytes], schema: pa.Schema, notes: list[str]
) -> Iterator[Callable[[pa.RecordBatch], None]]:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("nadi")
    sheet.freeze_panes = "A2"
    written = cut = 0

    def cell(value: Any) -> Any:
        nonlocal cut
        if _has_own_type(value):
            return value
        text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))
        if len(text) > _MAX_CELL_LENGTH:
            text, cut = text[: _MAX_CELL_LENGTH - len(_CUT)] + _CUT, cut + 1
        literal = WriteOnlyCell(sheet, text)
        literal.data_type = "s"
        return literal

    def write(batch: pa.RecordBatch) -> None:
        nonlocal written
        written += len(batch)
        check_fits_sheet(written)
        for row in zip(*map(_column_values, batch.columns), strict=True):
            sheet.append(list(map(cell, row)))

    sheet.append(list(map(cell, schema.names)))
    try:
        yield write
    finally:
        # Saving is also what removes openpyxl's temporary copy of the rows.
        book.save(file)
    if cut:
        notes.append(Message("cells_cut", limit=_MAX_CELL_LENGTH, count=cut))


def _has_own_type(value: object) -> bool:
    """Whether Excel can hold a value exactly as other than text. It has no time zones."""
    if isinstance(value, int | Decimal):
        return abs(value) < 10**_DIGITS and Decimal(f"{value:.{_DIGITS}g}") == value
    if isinstance(value, date | time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return isinstance(value, timedelta | None) or (type(value) is float and math.isfinite(value))


def _column_values(column: pa.Array) -> list[Any]:
    values = python_values(column)
    if isinstance(column.type, pa.JsonType):
        # A column of dates with a word among them is held as JSON, where a date is a string.
        for row, value in enumerate(values):
            if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d(T[\d:.]+)?", value):
                with suppress(ValueError):
                    values[row] = (datetime if "T" in value else date).fromisoformat(value)
    return values
