"""CSV, TSV and plain lines, told apart by their first rows."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from nadi_core.data.chunks import Contents
from nadi_core.data.columns import Columns, mostly
from nadi_core.data.grid import SAMPLE_ROWS, Row, is_key, named_header, read_grid
from nadi_core.data.quoting import Splitter
from nadi_core.data.stream import BYTE_ORDER_MARK, Stream

_SEPARATORS = ("\t", ",", ";", "|")
_SEPARATORS_OF_SUFFIX = {".tsv": "\t", ".csv": "\t,;"}


def read_delimited(stream: Stream, lines: Iterator[str], columns: Columns) -> Contents:
    sample = list(islice(lines, SAMPLE_ROWS))
    lines = chain(sample, lines)
    if columns.lines:
        return read_grid(_plain(lines), columns, stream.name)
    separator = _separator(sample, stream.suffix, columns)
    quoted = separator is not None or stream.suffix in _SEPARATORS_OF_SUFFIX
    rows = Splitter(separator).rows(lines) if quoted else _plain(lines)
    return read_grid(rows, columns, stream.name)


def _plain(lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        text = line.removeprefix(BYTE_ORDER_MARK).rstrip("\r\n")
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
    widths = set(map(len, grid))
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
