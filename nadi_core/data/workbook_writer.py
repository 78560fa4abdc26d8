"""Writing XLSX in which text stays text and long ids stay exact."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from nadi_core.data.arrow import cell_text, python_values
from nadi_core.errors import InputError
from nadi_core.limits import MAX_SHEET_ROWS

_MAX_CELL_LENGTH = 32_767
# What XML cannot hold is written as `_x0001_`, and so text of that shape needs an escape too.
_NEEDS_ESCAPE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_CUT = " [cut at XLSX's limit]"


def check_fits_sheet(rows: int) -> None:
    if rows >= MAX_SHEET_ROWS:
        raise InputError(
            f"XLSX has a limit of {MAX_SHEET_ROWS - 1:,} rows; "
            "write CSV, Parquet or JSON Lines instead."
        )


@contextmanager
def workbook_writer(
    file: IO[bytes], schema: pa.Schema, notes: list[str]
) -> Iterator[Callable[[pa.RecordBatch], None]]:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("nadi")
    sheet.freeze_panes = "A2"
    written = cut = 0

    def cell(value: Any) -> Any:
        nonlocal cut
        # Excel keeps 15 digits of a number.
        if value is None or (isinstance(value, int | float) and abs(value) < 1e15):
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
        for row in zip(*map(python_values, batch.columns), strict=True):
            sheet.append(list(map(cell, row)))

    sheet.append(list(map(cell, schema.names)))
    try:
        yield write
    finally:
        # Saving is also what removes openpyxl's temporary copy of the rows.
        book.save(file)
    if cut:
        notes.append(f"Cells cut at XLSX's limit of {_MAX_CELL_LENGTH:,} characters: {cut:,}.")
