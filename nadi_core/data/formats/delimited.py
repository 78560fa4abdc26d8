"""CSV, TSV and plain lines. The file's first lines tell which it is, or that it is a chat."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import pyarrow as pa

from nadi_core.data.chunks import (
    SAMPLE_ROWS,
    Chunk,
    Contents,
    Row,
    distinct_names,
    text_chunks,
    text_schema,
)
from nadi_core.data.columns import Columns, is_key, mostly, usual_role
from nadi_core.data.formats.formulas import unguarded
from nadi_core.data.formats.grid import Cells, Grid, named_header, unusual_header
from nadi_core.data.formats.quoting import Splitter
from nadi_core.data.formats.text import Text
from nadi_core.data.layouts.chats import chat_rows, chat_style
from nadi_core.data.stream import Stream
from nadi_core.support.arrow import strings

SEPARATORS = "\t,;|"
_SEPARATORS_OF_SUFFIX = {".tsv": "\t", ".csv": "\t,;"}
_FASTTEXT_LINE = re.compile(r"__label__[\w-]+ ")


def read_lines(text: Text) -> Contents:
    stream, sample = text.stream, text.first_lines()
    if stream.columns.lines:
        return _read_table(text, sample, Splitter(None, has_quoting=False))
    first_cells = re.split(f'[{SEPARATORS}"]', sample[0].strip(), maxsplit=SAMPLE_ROWS)
    if "text" not in map(usual_role, first_cells) or re.search(r"\d[:.]\d\d", sample[0]):
        if style := chat_style(text.start.split("\n")):
            stream.note("chat")
            rows = chat_rows(stream, style, chain(sample, text))
            return _contents("chat", ["time", "sender", "text"], rows, stream)
        if mostly(_FASTTEXT_LINE.match, sample):
            rows = _fasttext_rows(stream, chain(sample, text))
            return _contents("lines", ["label", "text"], rows, stream)
    separator = _separator(sample[:SAMPLE_ROWS], stream.suffix, stream.columns)
    has_quoting = bool(separator) or stream.suffix in _SEPARATORS_OF_SUFFIX
    return _read_table(text, sample, Splitter(separator, text.next_line, has_quoting=has_quoting))


def _contents(format_: str, names: list[str], rows: Iterable[Row], stream: Stream) -> Contents:
    schema = text_schema(names, originals=stream.keeps_originals)
    return Contents(format_, schema, text_chunks(schema, rows))


def _fasttext_rows(stream: Stream, lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if _FASTTEXT_LINE.match(line):
            yield number, [*line.strip().split(maxsplit=1), ""][:2], line
        elif line.strip():
            yield number, ["", line.strip()], line
        else:
            stream.skipped["empty_rows"] += 1


def _read_table(text: Text, sample: list[str], splitter: Splitter) -> Contents:
    stream, has_quoting = text.stream, splitter.has_quoting
    grid = Grid(stream, splitter.rows(sample), may_have_title=has_quoting)
    names = distinct_names(unguarded(strings(grid.names)).to_pylist())
    schema = text_schema(names, originals=stream.keeps_originals)

    def chunks() -> Iterator[Chunk]:
        yield from text_chunks(schema, grid.rows)
        for block in text.blocks():
            quick = None if grid.held_back else splitter.quick_rows(block, schema)
            if quick and not _has_gaps(quick[0].rows.select(names), grid.header[1]):
                chunk, block = quick
                yield chunk
            yield from text_chunks(
                schema, grid.rows_of_equal_width(splitter.rows(text.lines(block), block.line))
            )

    def as_written(chunk: Chunk) -> Chunk:
        cells, originals = chunk.rows.columns[: len(names)], chunk.rows.columns[len(names) :]
        return Chunk(pa.record_batch([*map(unguarded, cells), *originals], schema), chunk.lines)

    format_, rows = ("csv", map(as_written, chunks())) if has_quoting else ("lines", chunks())
    return Contents(format_, schema, rows, grid.named, preamble=grid.header[2])


def _has_gaps(rows: pa.RecordBatch, header: Cells) -> bool:
    """Whether any row is empty or repeats the header, which the grid has to count."""
    import pyarrow.compute as pc

    doubtful = pc.is_in(pc.utf8_trim_whitespace(rows[0]), strings(["", *map(str.strip, header)]))
    cells = (list(row.values()) for row in rows.filter(doubtful).to_pylist())
    return any(row == header or not "".join(row).strip() for row in cells)


def _separator(sample: list[str], suffix: str, columns: Columns) -> str | None:
    """Return the separator that makes a table of the sample, or None for a single column."""
    marks = [mark for mark in SEPARATORS if any(mark in line for line in sample)]
    grids = {mark: [cells for _, cells, _ in Splitter(mark).rows(sample)] for mark in marks}
    headers = {mark: named_header(grid, columns) for mark, grid in grids.items()}
    found = [(at, -len(grids[mark][at]), mark) for mark, at in headers.items() if at is not None]
    if split := [header for header in found if header[1] < -1]:
        return min(split)[2]
    # A usual name alone on its line heads a single column.
    if len(found) == len(marks):
        return None
    grids = {mark: list(filter(None, grid)) for mark, grid in grids.items()}
    keyed = (mark for mark in marks if _has_keys(grids[mark], mark, suffix))
    even = (
        m
        for m in marks
        if m in _SEPARATORS_OF_SUFFIX.get(suffix, "") and _has_constant_width(grids[m])
    )
    return next(chain(keyed, even), None)


def _has_constant_width(grid: list[Cells]) -> bool:
    widths = set(map(len, grid[unusual_header(grid) or 0 :]))
    return len(widths) == 1 and widths != {1}


def _has_keys(grid: list[Cells], mark: str, suffix: str) -> bool:
    """Whether most rows split alike, with a column of ids or labels. Tweets alone do not."""
    wide = [cells for cells in grid if len(cells) > 1]
    enough = 1 if mark == "\t" or suffix == ".csv" else 2
    if len(wide) < enough or 2 * len(wide) <= len(grid):
        return False
    ((width, _),) = Counter(map(len, wide)).most_common(1)
    usual = [cells for cells in wide if len(cells) == width]
    edges = [[cells[0] for cells in wide], [cells[-1] for cells in wide]]

    def is_id_or_any_label(cell: str) -> bool:
        is_own_label = mark == "\t" and re.fullmatch(r"[\w -]{1,30}", cell, re.ASCII) is not None
        return is_own_label or is_key(cell)

    middle = zip(*usual, strict=True) if 2 * len(usual) > len(grid) else ()
    return any(mostly(is_id_or_any_label, column) for column in chain(edges, middle))
