"""Writing CSV and TSV that a spreadsheet opens safely, and that nadi reads back exactly.

The lines are joined by Arrow's string functions. Its CSV writer would quote every string, which
tools that split TSV at tabs do not undo, and takes five times as long over a probability.
"""

import codecs
from collections.abc import Callable, Sequence
from functools import cache
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nadi_core.data.formats.formulas import changed_where, guarded, initials
from nadi_core.support.arrays import Ints, Mask
from nadi_core.support.arrow import PROBABILITY, cell_texts, has_any, is_text, joined, strings, utf8

# The first bytes of an empty cell, of a byte-order mark, and of every kind of space.
_MAY_BE_BLANK = np.isin(np.arange(256), [*range(33), 0xC2, 0xE1, 0xE2, 0xE3, 0xEF])
_BLANK_START = r"^(?:[\s\pZ\x{b}\x{1c}-\x{1f}\x{85}\x{feff}]|$)"


def delimited_writer(
    file: IO[bytes], schema: pa.Schema, separator: str
) -> Callable[[pa.RecordBatch], None]:
    """Write the header, and return the function that writes rows."""
    # Excel splits at semicolons in much of the world, and a lone column shows no separator.
    special = b'"\r\n\t' + (b",;|" if len(schema) == 1 else b",;" if separator == "," else b"")

    def write_lines(columns: Sequence[pa.Array]) -> None:
        lines = joined(*columns[:-1], joined(columns[-1], "\n"), separator=separator)
        file.write(utf8(lines)[0])

    def as_cells(texts: pa.Array) -> pa.Array:
        needs_quotes = has_any(texts, special)
        if separator == "," or len(schema) == 1:
            # A reader may drop a leading space.
            needs_quotes |= _starts_blank(texts) & (np.diff(utf8(texts)[1]) > 0)
        return changed_where(needs_quotes, guarded(texts), _quoted)

    def write(batch: pa.RecordBatch) -> None:
        columns, fenced = [], np.zeros(len(batch), bool)
        for field, column in zip(schema, batch.columns, strict=True):
            if field.metadata == PROBABILITY:
                columns.append(decimals(column))
            elif pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
                columns.append(column.cast(pa.string()))
            else:
                texts = column.cast(pa.string()) if is_text(column) else strings(cell_texts(column))
                columns.append(as_cells(texts))
                if columns[-1] is not texts:
                    fenced |= has_any(texts, b"\n")
        # A row that could pass for several rows or for a gap has its first and last cells quoted,
        # and one like the header has all of them, by which the reader knows that it is one row.
        fenced |= _starts_blank(columns[0]) & _starts_blank(columns[-1])
        fenced |= initials(columns[0]) == codecs.BOM_UTF8[0]
        like_header = _as_mask(pc.equal(columns[0], header[0][0]))
        for at, cells in enumerate(columns):
            if (rows := like_header | fenced if at in (0, len(columns) - 1) else like_header).any():
                columns[at] = changed_where(rows & (initials(cells) != ord('"')), cells, _quoted)
        write_lines(columns)

    if separator == ",":
        # Without it, Excel reads the file in the system's legacy code page.
        file.write(codecs.BOM_UTF8)
    write_lines(header := [as_cells(strings([name])) for name in schema.names])
    return lambda batch: write(batch) if len(batch) else None


def _quoted(cells: pa.Array) -> pa.Array:
    return joined('"', pc.replace_substring(cells, '"', '""'), '"')


def _starts_blank(cells: pa.Array) -> Mask:
    rows: Mask = _MAY_BE_BLANK[initials(cells)]
    if (rows & (np.diff(utf8(cells)[1]) > 0)).any():
        rows &= _as_mask(pc.match_substring_regex(joined(cells), _BLANK_START))
    return rows


def _as_mask(values: pa.Array) -> Mask:
    """Return Arrow's booleans as NumPy's, with False for null."""
    mask = np.zeros(len(values), bool)
    mask[np.from_dlpack(pc.indices_nonzero(values)).astype(int)] = True
    return mask


@cache
def _four_digits() -> Ints:
    return np.frombuffer(b"".join(b"%04d" % number for number in range(10_000)), np.uint32)


def decimals(column: pa.Array) -> pa.Array:
    """Return probabilities as text with 12 decimals, several times faster than Arrow's cast."""
    validity, data = column.buffers()
    values = np.frombuffer(data, np.float32)[: column.offset + len(column)]
    rest = np.rint(np.nan_to_num(values).astype(np.float64) * 1e12).astype(np.int64)
    cells = np.empty(len(values), [("unit", "u1"), ("point", "u1"), ("digits", "u4", 3)])
    for group in (2, 1, 0):
        higher = rest // 10_000
        cells["digits"][:, group], rest = _four_digits()[rest - higher * 10_000], higher
    cells["unit"], cells["point"] = rest + ord("0"), ord(".")
    offsets = np.arange(len(values) + 1, dtype=np.int32) * cells.itemsize
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(cells.view(np.uint8))]
    return pa.Array.from_buffers(pa.string(), len(column), buffers, offset=column.offset)
