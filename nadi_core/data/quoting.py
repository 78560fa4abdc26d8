"""Splitting lines into cells, where a `"` may be quoting or may be a tweet's own text.

Excel and pandas quote a cell that holds a separator, a line break or a quote. NADI, QADI and MADAR
never quote, and a CSV parser would let one stray `"` of theirs swallow the rows after it. So quotes
count only where they are well formed and hide no row.
"""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from nadi_core.data.chunks import Chunk, Row
from nadi_core.data.columns import is_id, is_label
from nadi_core.data.lines import Block
from nadi_core.support.limits import MAX_LINE_LENGTH

# No writer of TSV would have quoted this cell, so the quotes are its author's.
_OWN_QUOTES = re.compile(rb'"(?<![^\t\n]")[^"\t\r\n,]+"(?!")')


class Splitter:
    """Without a `separator`, a line is one cell, which may still be quoted.

    `more` gives the file's next line, in a list, to a quoted cell that runs past those at hand.
    """

    def __init__(self, separator: str | None, more: Callable[[], list[str]] = list) -> None:
        # Decoded text never holds a lone surrogate.
        self._separator, self._more = separator or "\ud800", more
        mark = re.escape(self._separator)
        self._spaced = re.compile(rf'(?:^|{mark}) +"[^"{mark}\r]').search
        # Whether the file quotes cells that do not need it, and writes a quote as Spark's `\"`.
        self._quotes_all: bool | None = None
        self._backslashes = False
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))

    def rows(self, lines: Iterable[str], number: int = 1) -> Iterator[Row]:
        """The rows that start in `lines`, the first of which has that `number`."""
        ahead, self._searched = deque(lines), 0
        while ahead:
            cells, length = ahead[0].rstrip("\r").split(self._separator), 1
            if not any(map(str.strip, cells)):
                cells = []
            elif self._quotes_all is None and len(cells) > 1:
                self._quotes_all = sum(cell.startswith('"') for cell in cells) > 1
            if '"' in ahead[0]:
                cells, length = self._unquoted(ahead, number) or (cells, 1)
            yield number, cells
            number += length
            for _ in range(length):
                ahead.popleft()

    def _unquoted(self, ahead: deque[str], number: int) -> tuple[list[str], int] | None:
        """The cells of the next record, and its count of lines; None if its quotes are text."""
        is_tsv = self._separator == "\t"
        spaced = not is_tsv and bool(self._spaced(ahead[0]))
        # No line is searched through twice, or stray quotes would take quadratic time.
        room = 0 if number + 1 < self._searched else MAX_LINE_LENGTH
        for backslashes in (False,) if is_tsv else (self._backslashes, not self._backslashes):
            lines = self._record(ahead, room, backslashes)
            reader = csv.reader(
                lines, delimiter=self._separator, skipinitialspace=spaced, strict=True
            )
            with suppress(csv.Error):
                cells = next(reader)
                if not self._is_text(list(islice(ahead, reader.line_num)), cells):
                    self._backslashes = backslashes
                    return cells, reader.line_num
            self._searched = max(self._searched, number + reader.line_num)
        return None

    def _record(self, ahead: deque[str], room: int, backslashes: bool) -> Iterator[str]:
        """The lines that the parser asks for, up to the one that uses up the `room`."""
        at = 0
        while room >= 0 and at < len(ahead):
            line = ahead[at] + "\n"
            yield re.sub(r'\\(")|\\(\\)', r"\1\1\2", line) if backslashes else line
            at, room = at + 1, room - len(line)
            if at == len(ahead) and room >= 0:
                ahead += self._more()

    def _is_text(self, lines: list[str], cells: list[str]) -> bool:
        """Whether quotes that are well formed, and give `cells`, are tweets' own all the same."""
        if len(lines) > 1:
            return not self._quotes_all and self._are_rows(lines, len(cells))
        needed = not any(cells) or re.search('["\t\r,]', "".join(cells)) or '""' in lines[0]
        return self._separator == "\t" and not self._quotes_all and not needed

    def _are_rows(self, lines: list[str], width: int) -> bool:
        rows = [line.rstrip("\r").split(self._separator) for line in lines if line.strip()]
        if len(rows) < 2 or width < 2:
            return False
        if self._separator == "\t":
            return len(rows[0]) >= width and len(rows[-1]) >= width
        # A tweet may well have commas on each line, but not an id or a label in the same place.
        return min(map(len, rows)) >= width and any(_alike(rows[0][i], rows[1][i]) for i in (0, -1))

    def tidy_rows(self, block: Block, schema: pa.Schema) -> tuple[Chunk, Block] | None:
        """A block's whole records and what is left of it, if Arrow reads them as `rows` would.

        Arrow is ten times quicker, but is lenient with quotes, and cannot tell a row's line.
        """
        data = np.frombuffer(b"\n" + block.data, np.uint8)
        quotes, breaks, returns = (np.flatnonzero(data == byte) for byte in b'"\n\r')
        # The lines on which a record starts, and the line after the last whole record.
        starts = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
        end = breaks[starts[-1]]
        quotes, returns = quotes[quotes < end], returns[returns < end]
        beside_quotes = data[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]
        bare_returns = returns[np.searchsorted(quotes, returns) % 2 == 0]
        several = np.flatnonzero(np.diff(starts) > 1)
        spans = zip(breaks[starts[several]], breaks[starts[several + 1]], strict=True)
        records = (block.data[a : b - 1].decode(errors="replace").split("\n") for a, b in spans)
        if (
            (self._backslashes and b"\\" in block.data)
            or (self._separator == "\t" and not self._quotes_all and _OWN_QUOTES.search(block.data))
            or not np.isin(beside_quotes, list(f'"\r\n{self._separator}'.encode())).all()
            or (data[bare_returns + 1] != ord("\n")).any()
            or any(self._is_text(lines, schema.names) for lines in records)
        ):
            return None
        with suppress(ValueError):
            (rows,) = read_csv(
                pa.py_buffer(data[1 : end + 1]),
                ReadOptions(use_threads=False, block_size=len(data), column_names=schema.names),
                ParseOptions(delimiter=self._separator, newlines_in_values=True),
                ConvertOptions(column_types=schema),
            ).to_batches()
            *lines, last = (starts + block.line).tolist()
            if len(rows) == len(lines):
                return Chunk(rows, lines), Block(last, block.data[end:])
        return None


def _alike(first: str, second: str) -> bool:
    if is_label(first) and is_label(second):
        return True
    return is_id(first) and is_id(second) and abs(len(first) - len(second)) <= 1
