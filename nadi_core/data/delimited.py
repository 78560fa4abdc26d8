"""Reading a text file as a chat, as CSV or TSV, or as plain lines: its first lines tell which."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from nadi_core.data.chat import chat_rows, is_chat
from nadi_core.data.chunks import SAMPLE_ROWS, Chunk, Contents, distinct_names, text_contents
from nadi_core.data.columns import Columns, mostly
from nadi_core.data.csv_writing import unguarded
from nadi_core.data.grid import Grid, is_key, named_header, unusual_header
from nadi_core.data.lines import Lines
from nadi_core.data.quoting import Splitter
from nadi_core.support.arrow import strings

# About a chunk of tweets.
_BLOCK_BYTES = 2_400_000
_SEPARATORS = "\t,;|"
_SEPARATORS_OF_SUFFIX = {".tsv": "\t", ".csv": "\t,;"}
_FASTTEXT_LINE = re.compile(r"__label__[\w-]+ ")


def read_delimited(text: Lines) -> Contents:
    stream, sample = text.stream, [line for _ in range(SAMPLE_ROWS) for line in text.one()]
    lines = enumerate(chain(sample, text), 1)
    if not stream.columns.lines:
        if is_chat(sample):
            stream.note("chat")
            return text_contents(["time", "sender", "text"], chat_rows(stream, lines))
        if mostly(lambda line: bool(_FASTTEXT_LINE.match(line)), sample):
            pairs = ((at, [*line.strip().split(maxsplit=1), ""][:2]) for at, line in lines)
            return text_contents(["label", "text"], (row for row in pairs if row[1][0]))
        separator = _separator(sample, stream.suffix, stream.columns)
        if separator or stream.suffix in _SEPARATORS_OF_SUFFIX:
            return _read_table(text, sample, Splitter(separator, text.one))
    grid = Grid(stream, ((at, [line.rstrip("\r")] if line.strip() else []) for at, line in lines))
    return text_contents(grid.names, grid.rows)


def _read_table(text: Lines, sample: list[str], splitter: Splitter) -> Contents:
    grid = Grid(text.stream, splitter.rows(sample))
    names = distinct_names(unguarded(strings(grid.names)).to_pylist())
    schema, first = text_contents(names, grid.rows)

    def others() -> Iterator[Chunk]:
        while (block := text.read(_BLOCK_BYTES)).data:
            tidy = splitter.tidy_rows(block, schema) if len(names) > 1 else None
            if tidy and not _has_gaps(tidy[0].rows, grid.header):
                chunk, block = tidy
                yield chunk
            rows = splitter.rows(text.decoded(block), block.line)
            yield from text_contents(names, grid.evened(rows))[1]

    def as_written(chunk: Chunk) -> Chunk:
        columns = list(map(unguarded, chunk.rows.columns))
        return Chunk(pa.record_batch(columns, schema=schema), chunk.lines)

    return schema, map(as_written, chain(first, others()))


def _has_gaps(rows: pa.RecordBatch, header: list[str]) -> bool:
    """Whether any row is empty or repeats the header, which the grid has to count."""
    doubtful = pc.is_in(pc.utf8_trim_whitespace(rows[0]), strings(["", *map(str.strip, header)]))
    cells = (list(row.values()) for row in rows.filter(doubtful).to_pylist())
    return any(row == header or not "".join(row).strip() for row in cells)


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
