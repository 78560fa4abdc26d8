"""Writing CSV and TSV that a spreadsheet opens rightly and safely."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from nadi_core.data.arrow import cell_texts, is_text, strings

_FORMULA = r"^[\t\r]|^\s*[=+\-@]"
_NUMBER = r"^[+-]?\d+(\.\d+)?([eE][+-]?\d+)?$"


@contextmanager
def delimited_writer(
    file: IO[bytes], schema: pa.Schema, separator: str
) -> Iterator[Callable[[pa.RecordBatch], None]]:
    def write(columns: Sequence[pa.Array]) -> None:
        cells = [_cells(column, separator) for column in columns]
        lines = pc.binary_join_element_wise(*cells, _text(separator), null_handling="replace")
        # A row of empty cells would be read back as a gap.
        lines = pc.replace_substring_regex(lines, f"^({separator}*)$", r'""\1')
        file.write("".join([f"{line}\n" for line in lines.to_pylist()]).encode())

    if separator == ",":
        # Without it, Excel reads the file in the system's legacy code page.
        file.write(codecs.BOM_UTF8)
    write([strings([name]) for name in schema.names])
    yield lambda batch: write(batch.columns)


def _text(value: str) -> pa.Scalar:
    return strings([value])[0]


def _cells(column: pa.Array, separator: str) -> pa.Array:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.string())
    cells = column.cast(pa.string()) if is_text(column) else strings(cell_texts(column))
    matches = pc.match_substring_regex
    runs = pc.and_not(matches(cells, _FORMULA), matches(cells, _NUMBER))
    cells = pc.if_else(runs, pc.binary_join_element_wise(_text("'"), cells, _text("")), cells)
    # Excel splits at semicolons in much of the world, and a reader drops a line's leading BOM.
    special = '["\r\n\t]' if separator == "\t" else '["\r\n\t,;]'
    quote, doubled = _text('"'), pc.replace_substring(cells, '"', '""')
    quoted = pc.binary_join_element_wise(quote, doubled, quote, _text(""))
    needs_quotes = special if separator == "\t" else f"{special}|^[\\s\\pZ\\pC]"
    return pc.if_else(matches(cells, needs_quotes), quoted, cells)
