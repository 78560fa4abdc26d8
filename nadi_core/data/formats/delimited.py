"""CSV, TSV and plain lines. The file's first lines tell which it is."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import pyarrow as pa

from nadi_core.data.chunks import (
    SAMPLE_ROWS,
    Chunk,
    Contents,
    distinct_names,
    text_chunks,
    text_schema,
)
from nadi_core.data.columns import is_key, mostly
from nadi_core.data.formats.formulas import unguarded
from nadi_core.data.formats.grid import Cells, Grid, count_names, find_header
from nadi_core.data.formats.quoting import Splitter
from nadi_core.data.formats.text import Block, Text
from nadi_core.data.stream import Stream
from nadi_core.support.arrow import strings

_SEPARATORS = "\t,;|"
_SEPARATORS_OF_SUFFIX = {".tsv": "\t", ".csv": "\t,;"}
# A label of the user's own, which is evidence of a table only after a tab.
_OWN_LABEL = re.compile(r"[\w -]{1,30}", re.ASCII)


def read_delimited(text: Text) -> Contents:
    stream, blocks = text.stream, map(text.trimmed, text.blocks())
    first, as_lines = next(blocks), stream.columns.lines
    lines = list(islice(text.lines(first), SAMPLE_ROWS))
    separator = None if as_lines else _separator(lines, stream)
    is_table = bool(separator) or (stream.suffix in _SEPARATORS_OF_SUFFIX and not as_lines)
    splitter = Splitter(separator, has_quoting=is_table)
    sample = list(splitter.rows(lines))
    cells = [cells for _, cells, _ in sample]
    if is_table:
        header_at = find_header(cells, stream.columns)
    else:
        # Plain lines have no title, as any of them may be a text.
        top = next((at for at, row in enumerate(cells) if row), 0)
        header_at = top if count_names(cells[top], stream.columns) and not as_lines else None
    grid = Grid(stream, sample, header_at)
    names = distinct_names(unguarded(strings(grid.names)).to_pylist())
    schema = text_schema(names, originals=stream.keeps_originals)
    above = lines[: sample[grid.start][0] - 1] if sample[grid.start :] else lines
    body = Block(len(above) + 1, first.data[len("".join(above).encode()) :])

    def chunks() -> Iterator[Chunk]:
        next_lines = chain.from_iterable(map(text.lines, text.blocks(size=0)))
        for block in chain([body], blocks):
            if quick := splitter.quick_rows(block, schema, grid.header[2]):
                chunk, block = quick
                yield chunk
            rows = splitter.rows(text.lines(block), block.line, next_lines)
            yield from text_chunks(schema, grid.fitted(rows))

    def as_written(chunk: Chunk) -> Chunk:
        cells, originals = chunk.rows.columns[: len(names)], chunk.rows.columns[len(names) :]
        return Chunk(pa.record_batch([*map(unguarded, cells), *originals], schema), chunk.lines)

    format_, rows = ("csv", map(as_written, chunks())) if is_table else ("lines", chunks())
    return Contents(format_, schema, rows, grid.named, preamble=grid.header[2])


def _separator(lines: list[str], stream: Stream) -> str | None:
    """Return the separator that makes a table of the lines, or None for a single column.

    Tweets have commas too, so a table must show a known name, a column of ids or labels, or the
    same width throughout under a name such as `.csv`.
    """
    marks, columns = [mark for mark in _SEPARATORS if mark in "".join(lines)], stream.columns
    headed, tables = {}, {}
    for mark in marks:
        grid = [cells for _, cells, _ in Splitter(mark).rows(lines)]
        at = find_header(grid, columns)
        rows = list(filter(None, grid[at:]))
        names = 0 if at is None else count_names(grid[at], columns)
        is_split = 2 * sum(len(cells) > 1 for cells in rows) >= len(rows)
        if names > 1 or (names and is_split and len(rows[0]) > 1):
            headed[mark] = at or 0
        # A known name alone on its line heads a single column.
        elif is_split and rows and not names:
            tables[mark] = rows
    if headed:
        return min(headed, key=headed.__getitem__)
    keyed = (mark for mark, rows in tables.items() if _has_keys(rows, mark, stream.suffix))
    likely = (mark for mark in _SEPARATORS_OF_SUFFIX.get(stream.suffix, "") if mark in tables)
    even = (mark for mark in likely if len(set(map(len, tables[mark]))) == 1)
    return next(chain(keyed, even), None)


def _has_keys(rows: list[Cells], mark: str, suffix: str) -> bool:
    """Whether most rows are split, and have an id or a label in the same place."""
    split = [cells for cells in rows if len(cells) > 1]
    if 2 * len(split) <= len(rows) or (len(split) == 1 and mark != "\t" and suffix != ".csv"):
        return False
    columns = [*zip(*split, strict=False), [cells[-1] for cells in split]]
    is_own_label = _OWN_LABEL.fullmatch if mark == "\t" else is_key
    return any(mostly(lambda cell: is_own_label(cell) or is_key(cell), each) for each in columns)
