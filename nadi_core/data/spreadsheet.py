"""XLSX workbooks."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from itertools import islice
from typing import IO, Any
from xml.etree.ElementTree import ParseError

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from nadi_core.data.arrow import cell_text
from nadi_core.data.chunks import Contents
from nadi_core.data.columns import Columns, usual_role
from nadi_core.data.grid import SAMPLE_ROWS, Row, named_header, read_grid
from nadi_core.data.stream import Stream
from nadi_core.errors import InputError
from nadi_core.limits import MAX_SHEET_ROWS


def read_spreadsheet(stream: Stream, file: IO[bytes], columns: Columns) -> Contents:
    @cache
    def workbook(*, results: bool) -> Any:
        # openpyxl warns of styles and extensions that it leaves out, which hold no cells.
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(file, read_only=True, data_only=results)
        return stream.closing.enter_context(closing(book))

    def values(title: str, *, results: bool) -> Iterator[tuple[int, tuple[Any, ...]]]:
        sheet = workbook(results=results)[title]
        # Some programs record a wrong size, which would hide rows.
        sheet.reset_dimensions()
        yield from enumerate(sheet.iter_rows(values_only=True), 1)

    def rows(title: str) -> Iterator[Row]:
        results = values(title, results=True)
        with _damage_named(stream):
            for number, row in values(title, results=False):
                if number > MAX_SHEET_ROWS:
                    raise ValueError(f"it has rows past {MAX_SHEET_ROWS:,}")
                if any(map(_is_formula, row)):
                    # Without a stored result, it is a tweet that only starts like a formula.
                    stored = next(cells for at, cells in results if at == number)
                    row = tuple(a if b is None else b for a, b in zip(row, stored, strict=True))
                yield number, _cells(row)

    with _damage_named(stream):
        sheets = workbook(results=False).worksheets
    titles = [s.title for s in sheets if s.sheet_state == "visible" or s.title == columns.sheet]
    samples = {title: [cells for _, cells in islice(rows(title), SAMPLE_ROWS)] for title in titles}
    chosen = _choose(samples, columns, stream.name)
    return read_grid(rows(chosen), columns, stream.name, sheet=True)


def _is_formula(value: object) -> bool:
    return value.startswith("=") if isinstance(value, str) else hasattr(value, "ref")


def _cells(values: tuple[Any, ...]) -> list[str]:
    cells = [unescape(value) if isinstance(value, str) else cell_text(value) for value in values]
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _choose(samples: dict[str, list[list[str]]], columns: Columns, file: str) -> str:
    """The sheet that was asked for, or the only one that holds a table of texts."""

    def has_text(grid: list[list[str]]) -> bool:
        at = named_header(grid, columns)
        return at is not None and any(
            c == columns.text or usual_role(c) == "text" for c in grid[at]
        )

    if columns.sheet is not None:
        found = [title for title in samples if title == columns.sheet]
    else:
        found = [title for title, grid in samples.items() if has_text(grid)]
        found = found or [title for title, grid in samples.items() if any(grid)] or [*samples][:1]
    if len(found) != 1:
        raise InputError(f"{file} has the sheets {', '.join(samples)}. Name one with --sheet.")
    return found[0]


@contextmanager
def _damage_named(stream: Stream) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, ParseError, LookupError, ValueError, OSError) as error:
        raise InputError(f"{stream.name} is a damaged XLSX workbook: {error}.") from error
