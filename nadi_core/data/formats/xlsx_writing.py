"""Writing XLSX in which text stays text, and a workbook's own cells look as they did."""

import math
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import IO, Any

import pyarrow as pa
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.writer.excel import ExcelWriter

from nadi_core.data.chunks import ORIGINAL
from nadi_core.data.formats import check_fits_sheet
from nadi_core.data.formats.xlsx_looks import Looks, stored_cells
from nadi_core.data.messages import Message
from nadi_core.data.temporary import temporary_file
from nadi_core.support.arrow import PROBABILITY, cell_text, python_values
from nadi_core.support.limits import MAX_CELL_LENGTH

# What XML cannot hold is written as `_x0001_`, and so text of that shape needs an escape too.
_NEEDS_ESCAPE = re.compile(
    "[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}[_\0-\x1f\ufffe\uffff])"
)
_CUT = " [cut at XLSX's limit]"
# Excel keeps 15 digits of a number.
_DIGITS = 15


@contextmanager
def xlsx_writer(
    file: IO[bytes], schema: pa.Schema, notes: list[str], looks: Looks | None, *, as_is: bool
) -> Iterator[Callable[[pa.RecordBatch], None]]:
    """Yield the function that writes rows. With `looks`, they come with their originals."""
    with temporary_file() as rows, temporary_file() as book:
        sheet = _Sheet(rows, schema, looks, as_is=as_is)
        try:
            yield sheet.write
        except BaseException:
            # Otherwise openpyxl's generators would write to a closed file when they are collected.
            with suppress(Exception):
                sheet.sheet.close()
            raise
        sheet.sheet.close()
        # A zip archive is written by seeking back, which a pipe or a packed file cannot do.
        with zipfile.ZipFile(book, "w", zipfile.ZIP_DEFLATED) as archive:
            _BookWriter(sheet.sheet.parent, archive).write_data()
        book.seek(0)
        shutil.copyfileobj(book, file)
    if sheet.cells_cut:
        notes.append(Message("cells_cut", limit=MAX_CELL_LENGTH, count=sheet.cells_cut))


class _BookWriter(ExcelWriter):
    """Takes the rows from a nameless file. openpyxl's own has a name, and would outlive a kill."""

    def write_worksheet(self, sheet: Any) -> None:
        rows, sheet._rels, sheet._drawing = sheet._writer.out, sheet._writer._rels, None
        is_large = rows.tell() > zipfile.ZIP64_LIMIT * 0.9
        rows.seek(0)
        with self._archive.open(sheet.path[1:], "w", force_zip64=is_large) as entry:
            shutil.copyfileobj(rows, entry)
        self.manifest.append(sheet)


class _Sheet:
    def __init__(self, rows: IO[bytes], schema: pa.Schema, looks: Looks | None, *, as_is: bool):
        self._looks, self._as_is, self._written, self.cells_cut = looks, as_is, 0, 0
        self._fields = [field for field in schema if field.name != ORIGINAL]
        self.sheet = Workbook(write_only=True).create_sheet("nadi")
        self.sheet.freeze_panes = "A2"
        if looks:
            looks.give_to_sheet(self.sheet, len(self._fields))
        self.sheet._writer = WorksheetWriter(self.sheet, rows)
        self.sheet._writer.write_top()
        self._append([field.name for field in self._fields], looks.header if looks else None)

    def write(self, batch: pa.RecordBatch) -> None:
        self._written += len(batch)
        check_fits_sheet(self._written)
        columns = [python_values(batch[field.name]) for field in self._fields]
        for at, field in enumerate(self._fields):
            if field.metadata == PROBABILITY:
                columns[at] = [value and round(value, 12) for value in columns[at]]
        originals = batch[ORIGINAL].to_pylist() if self._looks else [None] * len(batch)
        for *values, original in zip(*columns, originals, strict=True):
            self._append(values, original)

    def _append(self, values: list[Any], original: str | None) -> None:
        stored = stored_cells(original) if original else []
        for old in stored:
            # A column of mixed types has changed its values. A text may have been mended.
            if self._as_is or not isinstance(old["value"], str):
                values[old["column"] - 1] = old["value"]
        cells = list(map(self._cell, values))
        if self._looks:
            self._looks.give_to_cells(self.sheet, cells, stored)
        self.sheet.append(cells)

    def _cell(self, value: Any) -> Any:
        """Return a value as it is if Excel can hold it exactly, and otherwise a cell of text."""
        if type(value) is float and math.isfinite(value):
            # openpyxl would keep only 16 of the 17 digits that a float may need.
            return (
                value if float(f"{value:.16g}") == value else self._cell_of_type(repr(value), "n")
            )
        if type(value) is not str and _has_own_type(value):
            return value
        text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))
        # Excel counts in units of UTF-16, of which an emoji takes two.
        units = text.encode("utf-16-le") if 2 * len(text) > MAX_CELL_LENGTH else b""
        if len(units) > 2 * MAX_CELL_LENGTH:
            text = units[: 2 * (MAX_CELL_LENGTH - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
            self.cells_cut += 1
        # openpyxl would take these for a formula and for an error such as #N/A.
        return self._cell_of_type(text, "s") if text.startswith(("=", "#")) else text

    def _cell_of_type(self, text: str, kind: str) -> Any:
        cell = WriteOnlyCell(self.sheet, text)
        cell.data_type = kind
        return cell


def _has_own_type(value: object) -> bool:
    """Whether Excel can hold a value exactly as other than text. It has no time zones."""
    if isinstance(value, int | Decimal):
        return abs(value) < 10**_DIGITS and Decimal(f"{value:.{_DIGITS}g}") == value
    if isinstance(value, date | time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return isinstance(value, timedelta | None)
