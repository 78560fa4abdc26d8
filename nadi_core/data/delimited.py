"""Reading and writing CSV and TSV, and reading plain lines, which their first rows tell apart."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO

import pyarrow as pa

from nadi_core.data.arrow import cell_texts, is_text, joined, strings, utf8
from nadi_core.data.chat import chat_rows, is_chat
from nadi_core.data.chunks import SAMPLE_ROWS, Chunk, Contents, runs
from nadi_core.data.columns import Columns, mostly
from nadi_core.data.grid import Row, is_key, named_header, read_grid, unusual_header
from nadi_core.data.messages import Message
from nadi_core.data.quoting import Splitter
from nadi_core.data.stream import Stream

_SEPARATORS = ("\t", ",", ";", "|")
_SEPARATORS_OF_SUFFIX = {".tsv": "\t", ".csv": "\t,;"}

# A cell that a spreadsheet would run gets a `'` before it, which reading takes off again. So that
# nothing is lost, a cell that only looks guarded is guarded too. A negative number is not.
_FORMULA = r"^'*(?:[\t\r]|[ \t\n\f\r]*[=+\-@])"
_NEGATIVE = r"^-[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"


def read_delimited(stream: Stream, columns: Columns) -> Contents:
    lines = stream.lines()
    sample = list(islice(lines, SAMPLE_ROWS))
    lines = chain(sample, lines)
    notes: list[str] = []
    quoted = False
    if columns.lines:
        rows = _plain(lines)
    elif is_chat(sample):
        notes.append(Message("chat", file=stream.name))
        rows = chat_rows(lines, notes)
    else:
        separator = _separator(sample, stream.suffix, columns)
        quoted = separator is not None or stream.suffix in _SEPARATORS_OF_SUFFIX
        rows = Splitter(separator).rows(lines) if quoted else _plain(lines)
    grid = read_grid(rows, columns, stream.name, notes)
    schema = pa.schema([(_unguarded(name), pa.string()) for name in grid.names])

    def chunk(run: list[Row]) -> Chunk:
        numbers, cells = zip(*run, strict=True)
        arrays = [_column(column, quoted) for column in zip(*cells, strict=True)]
        return Chunk(pa.RecordBatch.from_arrays(arrays, schema=schema), numbers)

    sized = ((row, sum(map(len, row[1])) + 8 * len(grid.names)) for row in grid.rows)
    return Contents(schema, map(chunk, runs(sized)), grid.named, notes=notes)


def _column(cells: Sequence[str], guarded: bool) -> pa.Array:
    if guarded and "\n'" in "\n".join(["", *cells]):
        cells = [_unguarded(cell) if cell[:1] == "'" else cell for cell in cells]
    return strings(cells)


def _unguarded(cell: str) -> str:
    rest = cell.removeprefix("'")
    return rest if re.match(_FORMULA, rest) and not re.fullmatch(_NEGATIVE, rest) else cell


def _plain(lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        text = line.rstrip("\r\n")
        yield number, [text] if text.strip() else []


def _separator(sample: list[str], suffix: str, columns: Columns) -> str | None:
    """The separator that makes a table of the sample; None for a single column."""
    grids = {mark: [c for _, c in Splitter(mark).rows(sample) if c] for mark in _SEPARATORS}
    headers = {mark: named_header(grid, columns) for mark, grid in grids.items()}
    widths = {mark: len(grids[mark][at]) for mark, at in headers.items() if at is not None}
    if widths and max(widths.values()) > 1:
        return max(widths, key=widths.__getitem__)
    # A usual name alone on its line heads a single column.
    if len(widths) == len(_SEPARATORS):
        return None
    keyed = (mark for mark, grid in grids.items() if _has_keys(grid, mark, suffix))
    even = (mark for mark in _SEPARATORS_OF_SUFFIX.get(suffix, "") if _is_even(grids[mark]))
    return next(chain(keyed, even), None)


def _is_even(grid: list[list[str]]) -> bool:
    widths = set(map(len, grid[unusual_header(grid) or 0 :]))
    return len(widths) == 1 and widths != {1}


def _has_keys(grid: list[list[str]], mark: str, suffix: str) -> bool:
    """Whether most rows split alike, with a column of ids or labels. Tweets alone do not."""
    wide = [cells for cells in grid if len(cells) > 1]
    enough = 1 if mark == "\t" or suffix == ".csv" else 2
    if len(wide) < enough or 2 * len(wide) <= len(grid):
        return False
    ((width, _),) = Counter(map(len, wide)).most_common(1)
    usual = [cells for cells in wide if len(cells) == width]
    edges = [[cells[0] for cells in wide], [cells[-1] for cells in wide]]

    def is_short(cell: str) -> bool:
        own_label = mark == "\t" and re.fullmatch(r"[\w -]{1,30}", cell, re.ASCII) is not None
        return own_label or is_key(cell)

    middle = zip(*usual, strict=True) if 2 * len(usual) > len(grid) else ()
    return any(mostly(is_short, column) for column in chain(edges, middle))


@contextmanager
def delimited_writer(
    file: IO[bytes], schema: pa.Schema, separator: str
) -> Iterator[Callable[[pa.RecordBatch], None]]:
    """Rows that a spreadsheet opens rightly and safely."""
    import pyarrow.compute as pc

    def write(columns: Sequence[pa.Array]) -> None:
        lines = joined(*(_written(column, separator) for column in columns), separator=separator)
        # A row of empty cells would be read back as a gap.
        lines = pc.replace_substring_regex(lines, f"^({separator}*)$", r'""\1')
        file.write(utf8(joined(lines, "\n"))[0])

    if separator == ",":
        # Without it, Excel reads the file in the system's legacy code page.
        file.write(codecs.BOM_UTF8)
    write([strings([name]) for name in schema.names])
    yield lambda batch: write(batch.columns)


def _written(column: pa.Array, separator: str) -> pa.Array:
    import pyarrow.compute as pc

    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.cast(pa.string())
    cells = column.cast(pa.string()) if is_text(column) else strings(cell_texts(column))
    matches = pc.match_substring_regex
    formulas = pc.and_not(matches(cells, _FORMULA), matches(cells, f"{_NEGATIVE}$"))
    cells = pc.if_else(formulas, joined("'", cells), cells)
    # Excel splits at semicolons in much of the world, and a reader drops a line's leading BOM.
    special = '["\r\n\t]' if separator == "\t" else '["\r\n\t,;]|^[\\s\\pZ\\pC]'
    quoted = joined('"', pc.replace_substring(cells, '"', '""'), '"')
    return pc.if_else(matches(cells, special), quoted, cells)
