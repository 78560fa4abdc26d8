"""Writing CSV and TSV that a spreadsheet opens rightly and safely.

Arrow's own writer quotes every string, and takes five times as long over a probability.
"""

import codecs
from collections.abc import Callable, Iterable
from functools import cache
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nadi_core.support.arrays import Ints, Mask
from nadi_core.support.arrow import (
    PROBABILITY,
    cell_texts,
    has_any,
    is_text,
    joined,
    numbers,
    strings,
    utf8,
)

# A cell that a spreadsheet would run gets a `'` before it, which reading takes off again. So that
# nothing is lost, a cell that only looks guarded is guarded too. A negative number is not.
_FORMULA = r"^'*(?:[\t\r]|[ \t\n\f\r]*[=+\-@])"
_NEGATIVE = r"^-[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?$"
# An empty cell, or one that starts with a digit or in Latin or Arabic script, is no formula.
_PLAIN_START = np.array([bytes([b]).isalnum() or b in b"\0\xd8\xd9" for b in range(256)])


def delimited_writer(
    file: IO[bytes], schema: pa.Schema, separator: str
) -> Callable[[pa.RecordBatch], None]:
    """Write the header, and give the function that writes rows."""

    def write(cells: Iterable[pa.Array]) -> None:
        *others, last = cells
        lines = joined(*others, joined(last, "\n"), separator=separator)
        if pc.min(pc.binary_length(lines)).as_py() == len(schema):
            # A row of empty cells would be read back as a gap.
            lines = pc.replace_substring_regex(lines, f"^({separator}*\n)$", r'""\1')
        file.write(utf8(lines)[0])

    def written(field: pa.Field, column: pa.Array) -> pa.Array:
        if field.metadata == PROBABILITY:
            return decimals(column)
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            return column.cast(pa.string())
        texts = column.cast(pa.string()) if is_text(column) else strings(cell_texts(column))
        return _as_cells(texts, separator)

    if separator == ",":
        # Without it, Excel reads the file in the system's legacy code page.
        file.write(codecs.BOM_UTF8)
    write(_as_cells(strings([name]), separator) for name in schema.names)
    return lambda batch: write(map(written, schema, batch.columns)) if len(batch) else None


def _as_cells(texts: pa.Array, separator: str) -> pa.Array:
    """Texts guarded and quoted where they need it. A look at the bytes spares most of them both."""

    def guarded(cells: pa.Array) -> pa.Array:
        return pc.if_else(_needs_guard(cells), joined("'", cells), cells)

    def quoted(cells: pa.Array) -> pa.Array:
        return joined('"', pc.replace_substring(cells, '"', '""'), '"')

    def kept_whole(cells: pa.Array) -> pa.Array:
        # A reader may drop a leading space or byte-order mark.
        return pc.if_else(pc.match_substring_regex(cells, r"^[\s\pZ\pC]"), quoted(cells), cells)

    odd = ~_PLAIN_START[_initials(texts)]
    # Excel splits at semicolons in much of the world.
    quoting = has_any(texts, b'"\r\n\t' if separator == "\t" else b'"\r\n\t,;')
    cells = _changed(_changed(texts, odd, guarded), quoting, quoted)
    bare = odd & ~quoting & (_initials(cells) != ord("'"))
    return cells if separator == "\t" else _changed(cells, bare, kept_whole)


def unguarded(texts: pa.Array) -> pa.Array:
    """Cells that were read, without the guard."""

    def as_written(cells: pa.Array) -> pa.Array:
        rest = pc.binary_replace_slice(cells, 0, 1, "")
        return pc.if_else(_needs_guard(rest), rest, cells)

    return _changed(texts, _initials(texts) == ord("'"), as_written)


def _changed(cells: pa.Array, rows: Mask, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    if not rows.any():
        return cells
    mask = numbers(rows.view(np.uint8)).cast(pa.bool_())
    return pc.replace_with_mask(cells, mask, change(cells.filter(mask)))


def _needs_guard(cells: pa.Array) -> pa.Array:
    matches = pc.match_substring_regex
    return pc.and_not(matches(cells, _FORMULA), matches(cells, _NEGATIVE))


def _initials(cells: pa.Array) -> Ints:
    """The first byte of each cell, or 0 for an empty one."""
    data, offsets = utf8(cells)
    initials, filled = np.zeros(len(cells), np.uint8), np.diff(offsets) > 0
    initials[filled] = np.frombuffer(data, np.uint8)[offsets[:-1][filled]]
    return initials


@cache
def _four_digits() -> Ints:
    return np.frombuffer(b"".join(b"%04d" % number for number in range(10_000)), np.uint32)


def decimals(column: pa.Array) -> pa.Array:
    """Probabilities as text with 12 decimals, several times faster than Arrow's own cast."""
    validity, data = column.buffers()
    values = np.frombuffer(data, np.float32)[: column.offset + len(column)]
    rest = np.rint(values.astype(np.float64) * 1e12).astype(np.int64)
    cells = np.empty(len(values), [("unit", "u1"), ("point", "u1"), ("digits", "u4", 3)])
    for group in (2, 1, 0):
        higher = rest // 10_000
        cells["digits"][:, group], rest = _four_digits()[rest - higher * 10_000], higher
    cells["unit"], cells["point"] = rest + ord("0"), ord(".")
    offsets = np.arange(len(values) + 1, dtype=np.int32) * cells.itemsize
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(cells.view(np.uint8))]
    return pa.Array.from_buffers(pa.string(), len(column), buffers, offset=column.offset)
