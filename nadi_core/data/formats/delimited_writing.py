"""Writing CSV and TSV that a spreadsheet opens safely, and that nadi reads back exactly."""

import codecs
from collections.abc import Callable
from functools import cache
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv

from nadi_core.data.formats.formulas import changed_where, guarded, initials
from nadi_core.support.arrays import Ints, Mask
from nadi_core.support.arrow import PROBABILITY, cell_texts, has_any, is_text, joined, strings, utf8

# The first bytes of an empty cell, of a byte-order mark, and of every kind of space.
_MAY_BE_BLANK = np.isin(np.arange(256), [*range(33), 0xC2, 0xE1, 0xE2, 0xE3, 0xEF])


def delimited_writer(
    file: IO[bytes], schema: pa.Schema, separator: str
) -> Callable[[pa.RecordBatch], None]:
    """Write the header, and return the function that writes rows."""
    # Excel splits at semicolons in much of the world, and a lone column shows no separator.
    special = b'"\r\n\t' + (b",;|" if len(schema) == 1 else b",;" if separator == "," else b"")
    names = [guarded(strings([name])) for name in schema.names]

    def write_lines(columns: list[pa.Array], need_quotes: list[Mask]) -> None:
        cells = [changed_where(*each, _quoted) for each in zip(need_quotes, columns, strict=True)]
        file.write(utf8(joined(*cells[:-1], joined(cells[-1], "\n"), separator=separator))[0])

    def write(batch: pa.RecordBatch) -> None:
        columns = list(map(_as_text, schema, batch.columns))
        plain = np.zeros(len(batch), bool)
        need_quotes = [
            plain if pa.types.is_primitive(field.type) else has_any(cells, special)
            for field, cells in zip(schema, columns, strict=True)
        ]
        # A row that could pass for several rows, for a gap or for the header has every cell
        # quoted, by which the reader knows that it is one row.
        first, last = initials(columns[0]), initials(columns[-1])
        unclear = (_MAY_BE_BLANK[first] & _MAY_BE_BLANK[last]) | (first == codecs.BOM_UTF8[0])
        unclear[np.from_dlpack(pc.indices_nonzero(pc.equal(columns[0], names[0][0])))] = True
        if separator == ",":
            # Arrow quotes all the cells of a batch, or none.
            style = "all_valid" if np.any([unclear, *need_quotes]) else "none"
            options = WriteOptions(include_header=False, quoting_style=style)
            write_csv(pa.record_batch(columns, schema.names), file, options)
        else:
            # Tools such as `cut` do not undo quotes, so TSV has them only where it must.
            for cells, rows in zip(columns, need_quotes, strict=True):
                unclear |= has_any(cells, b"\n") if rows.any() else rows
            write_lines(columns, [rows | unclear for rows in need_quotes])

    if separator == ",":
        # Without it, Excel reads the file in the system's legacy code page.
        file.write(codecs.BOM_UTF8)
    write_lines(names, [has_any(name, special) for name in names])
    return lambda batch: write(batch) if len(batch) else None


def _as_text(field: pa.Field, column: pa.Array) -> pa.Array:
    """Return the cells as strings, with an empty one for a null."""
    if field.metadata == PROBABILITY:
        cells = decimals(column)
    elif pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        cells = column.cast(pa.string())
    else:
        texts = column.cast(pa.string()) if is_text(column) else strings(cell_texts(column))
        cells = guarded(texts)
    return joined(cells) if cells.null_count else cells


def _quoted(cells: pa.Array) -> pa.Array:
    return joined('"', pc.replace_substring(cells, '"', '""'), '"')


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
