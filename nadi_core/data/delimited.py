"""Reading and writing CSV and TSV, and reading plain lines, which their first rows tell apart."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa

from nadi_core.arrays import Ints
from nadi_core.data.arrow import (
    PROBABILITY,
    cell_texts,
    decimals,
    has_any,
    is_text,
    joined,
    numbers,
    strings,
    utf8,
)
from nadi_core.data.chat import chat_rows, is_chat
from nadi_core.data.chunks import SAMPLE_ROWS, Chunk, Contents, distinct_names, full_chunks, runs
from nadi_core.data.columns import Columns, mostly
from nadi_core.data.grid import Row, is_key, named_header, read_grid, unusual_header
from nadi_core.data.messages import Message
from nadi_core.data.quoting import Splitter
from nadi_core.data.stream import Stream

_SEPARATORS = ("\t", ",", ";", "|")
_SEPARATORS_OF_SUFFIX = {".tsv": "\t", ".csv": "\t,;"}
_FASTTEXT_LINE = re.compile(r"__label__[\w-]+ ")

# A cell that a spreadsheet would run gets a `'` before it, which reading takes off again. So that
# nothing is lost, a cell that only looks guarded is guarded too. A negative number is not.
_FORMULA = r"^'*(?:[\t\r]|[ \t\n\f\r]*[=+\-@])"
_NEGATIVE = r"^-[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?$"
# An empty cell, or one that starts with a digit or in Latin or Arabic script, is no formula.
_PLAIN_START = np.array([bytes([b]).isalnum() or b in b"\0\xd8\xd9" for b in range(256)])


def read_delimited(stream: Stream, columns: Columns) -> Contents:
    lines = stream.lines()
    sample = list(islice(lines, SAMPLE_ROWS))
    lines = chain(sample, lines)
    notes: list[str] = []
    splitter = None
    if columns.lines:
        rows = _plain(lines)
    elif is_chat(sample):
        notes.append(Message("chat", file=stream.name))
        rows = chat_rows(lines, notes)
    elif mostly(lambda line: bool(_FASTTEXT_LINE.match(line)), sample):
        split = ((at, cells and cells[0].split(maxsplit=1)) for at, cells in _plain(lines))
        rows = chain([(0, ["label", "text"])], split)
    else:
        separator = _separator(sample, stream.suffix, columns)
        if separator is not None or stream.suffix in _SEPARATORS_OF_SUFFIX:
            splitter = Splitter(lines, separator)
        rows = splitter.rows() if splitter else _plain(lines)
    grid = read_grid(rows, columns, stream.name, notes)
    names = _unguarded(strings(grid.names)).to_pylist() if splitter else grid.names
    schema = pa.schema([(name, pa.string()) for name in distinct_names(names)])

    def from_rows(rows: Iterable[Row]) -> Iterator[Chunk]:
        for run in runs((row, sum(map(len, row[1])) + 8 * len(names)) for row in rows):
            starts, cells = zip(*run, strict=True)
            arrays = [strings(column) for column in zip(*cells, strict=True)]
            yield Chunk(pa.RecordBatch.from_arrays(arrays, schema=schema), starts)

    def from_splitter(splitter: Splitter) -> Iterator[Chunk]:
        # The grid has read its sample ahead, and those rows come first.
        first = from_rows(islice(grid.rows, SAMPLE_ROWS))
        tidy = splitter.tidy_chunks(schema.names, grid.header)
        for chunk in chain(first, tidy, from_rows(grid.rows)):
            arrays = list(map(_unguarded, chunk.rows.columns))
            yield Chunk(pa.RecordBatch.from_arrays(arrays, schema=schema), chunk.lines)

    chunks = full_chunks(from_splitter(splitter)) if splitter else from_rows(grid.rows)
    return Contents(schema, chunks, bool(grid.header), notes=notes)


def _unguarded(cells: pa.Array) -> pa.Array:
    if ord("'") not in _initials(cells):
        return cells
    import pyarrow.compute as pc

    rest = pc.utf8_slice_codeunits(cells, 1)
    return pc.if_else(pc.and_(pc.starts_with(cells, "'"), _needs_guard(rest)), rest, cells)


def _needs_guard(cells: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    matches = pc.match_substring_regex
    return pc.and_not(matches(cells, _FORMULA), matches(cells, _NEGATIVE))


def _initials(cells: pa.Array) -> Ints:
    """The first byte of each cell, or 0 for an empty one."""
    data, offsets = utf8(cells)
    initials, filled = np.zeros(len(cells), np.uint8), np.diff(offsets) > 0
    initials[filled] = np.frombuffer(data, np.uint8)[offsets[:-1][filled]]
    return initials


def _plain(lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        text = line.rstrip("\r\n")
        yield number, [text] if text.strip() else []


def _separator(sample: list[str], suffix: str, columns: Columns) -> str | None:
    """The separator that makes a table of the sample; None for a single column."""
    grids = {mark: [c for _, c in Splitter(sample, mark).rows() if c] for mark in _SEPARATORS}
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
    yield lambda batch: write(map(written, schema, batch.columns)) if len(batch) else None


def _as_cells(texts: pa.Array, separator: str) -> pa.Array:
    """Texts guarded and quoted where they need it. A look at the bytes spares most of them both."""
    import pyarrow.compute as pc

    # Excel splits at semicolons in much of the world.
    quoting = has_any(texts, b'"\r\n\t' if separator == "\t" else b'"\r\n\t,;')
    odd = quoting | ~_PLAIN_START[_initials(texts)]
    if not odd.any():
        return texts
    mask = numbers(odd.view(np.uint8)).cast(pa.bool_())
    cells = texts.filter(mask)
    cells = pc.if_else(_needs_guard(cells), joined("'", cells), cells)
    quoted = numbers(quoting[odd].view(np.uint8)).cast(pa.bool_())
    if separator != "\t":
        # A reader may drop a leading space or byte-order mark.
        quoted = pc.or_(quoted, pc.match_substring_regex(cells, r"^[\s\pZ\pC]"))
    cells = pc.if_else(quoted, joined('"', pc.replace_substring(cells, '"', '""'), '"'), cells)
    return pc.replace_with_mask(texts, mask, cells)
