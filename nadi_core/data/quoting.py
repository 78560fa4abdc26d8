"""Splitting lines into cells, where a `"` may be quoting or may be a tweet's own text.

Excel and pandas quote a cell that holds a separator, a line break or a quote. NADI, QADI and MADAR
never quote, and the `csv` module would let one stray `"` of theirs swallow the rows after it. So
quotes count only where they are well formed and hide no row.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from nadi_core.data.arrow import strings
from nadi_core.data.chunks import CHUNK_BYTES, SAMPLE_ROWS, Chunk
from nadi_core.data.columns import is_id, is_label
from nadi_core.data.grid import Row
from nadi_core.limits import MAX_LINE_LENGTH

_INSIDE = r'(?:[^"]++|"")*+'
_BLOCK_LINES = 16_000


class Splitter:
    """Splits `lines` at `separator`. Without one, a line is one cell, which may still be quoted."""

    def __init__(self, lines: Iterable[str], separator: str | None) -> None:
        # Decoded text never holds a lone surrogate.
        self._separator = separator or "\ud800"
        mark = re.escape(self._separator)
        opening = '"' if separator == "\t" else ' *"'
        quoted, bare = f'{opening}{_INSIDE}" *', f"(?!{opening})[^{mark}\\n]*+"
        before = f"(?:(?:{quoted}|{bare}){mark})*+"
        self._ends_inside = re.compile(f"{before}{opening}{_INSIDE}").fullmatch
        self._well_formed = re.compile(f"{before}(?:{quoted}|{bare})").fullmatch
        cell = f'(?:{opening}({_INSIDE})" *(?={mark}|\\Z)|([^{mark}]*))'
        self._cells = re.compile(f"(?:^|{mark}){cell}").finditer
        self._source = iter(lines) if separator == "\t" else self._with_quotes_doubled(lines)
        self._ahead: deque[str] = deque()
        self._next_line = 1

    def rows(self) -> Iterator[Row]:
        ahead, quotes_all = self._ahead, None
        while line := (ahead.popleft() if ahead else next(self._source, "")):
            record, length = line.rstrip("\r\n"), 1
            if '"' not in line:
                cells = record.split(self._separator)
                cells = cells if any(map(str.strip, cells)) else []
                quotes_all = quotes_all or (False if cells else None)
            else:
                # No line is looked ahead at twice, or stray quotes would take quadratic time.
                if not ahead and self._ends_inside(line):
                    record, length = self._continued(line) or (record, 1)
                if quotes_all is None:
                    quotes_all = sum(c.startswith('"') for c in record.split(self._separator)) > 1
                cells = self._split(record, quotes_all)
            self._next_line += length
            yield self._next_line - length, cells

    def tidy_chunks(self, names: list[str], header: list[str]) -> Iterator[Chunk]:
        """The next rows of a CSV file, for as long as Arrow's parser reads them as `rows` would.

        That is several times quicker. `rows` goes on from where this stops.
        """
        lines: list[str] = []
        while self._separator in ",;" and len(names) > 1 and not self._ahead:
            for _ in range(_BLOCK_LINES // SAMPLE_ROWS):
                lines += islice(self._source, SAMPLE_ROWS)
                if sum(map(len, lines[-SAMPLE_ROWS:])) * _BLOCK_LINES > CHUNK_BYTES * SAMPLE_ROWS:
                    break
            chunk, used = self._tidy_chunk(lines, names, header) if lines else (None, 0)
            if chunk is None:
                self._source = chain(lines, self._source)
                return
            lines, self._next_line = lines[used:], self._next_line + used
            yield chunk

    def _tidy_chunk(
        self, lines: list[str], names: list[str], header: list[str]
    ) -> tuple[Chunk | None, int]:
        """The whole records among `lines`, and how many lines they take; None if any is odd."""
        import pyarrow.compute as pc
        from pyarrow import csv

        data = np.frombuffer("".join(["\n", *lines]).removesuffix("\n").encode() + b"\n", np.uint8)
        quotes, breaks, returns = (np.flatnonzero(data == byte) for byte in b'"\n\r')
        # The lines on which a record starts, and the line after the last whole record.
        starts = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
        end = breaks[starts[-1]]
        quotes, edges = quotes[quotes < end], list(f'"\r\n{self._separator}'.encode())
        beside_quotes = data[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]
        bare_returns = returns[np.searchsorted(quotes, returns) % 2 == 0]
        several = np.flatnonzero(np.diff(starts) > 1).tolist()
        if (
            len(starts) < 2
            or not np.isin(beside_quotes, edges).all()
            or (data[bare_returns + 1] != ord("\n")).any()
            or any(self._are_rows(lines[starts[at] : starts[at + 1]]) for at in several)
        ):
            return None, 0
        try:
            (rows,) = csv.read_csv(
                pa.py_buffer(data[1 : end + 1]),
                csv.ReadOptions(use_threads=False, block_size=len(data), column_names=names),
                csv.ParseOptions(delimiter=self._separator, newlines_in_values=True),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ).to_batches()
        except ValueError:
            return None, 0
        # An empty row, or a repeat of the header, has to be counted.
        first = pc.utf8_trim_whitespace(rows[0])
        doubtful = rows.filter(pc.is_in(first, strings(["", *map(str.strip, header[:1])])))
        cells = (list(row.values()) for row in doubtful.to_pylist())
        if len(rows) != len(starts) - 1 or any(
            c == header or not "".join(c).strip() for c in cells
        ):
            return None, 0
        return Chunk(rows, (starts[:-1] + self._next_line).tolist()), int(starts[-1])

    def _with_quotes_doubled(self, lines: Iterable[str]) -> Iterator[str]:
        """Spark writes a quote as `\\"`. From the first line that shows this, each is undone."""
        mark = re.escape(self._separator)
        shows_it = re.compile(rf'(?:^|{mark})"[^"]*\\"[^"{mark}\r\n]').search
        escaped = False
        for line in lines:
            if "\\" in line and '"' in line and (escaped := escaped or bool(shows_it(line))):
                line = re.sub(r'\\(["\\])', lambda m: '""' if m[1] == '"' else m[1], line)
            yield line

    def _continued(self, first: str) -> tuple[str, int] | None:
        """The record that goes on past `first`, and its count of lines; None for a stray quote."""
        lines, size = [first], len(first)
        while size <= MAX_LINE_LENGTH and (line := next(self._source, "")):
            lines.append(line)
            size += len(line)
            if '"' in line and not self._ends_inside(f'"{line}'):
                record = "".join(lines).rstrip("\r\n")
                if self._well_formed(record) and not self._are_rows(lines):
                    return record, len(lines)
                break
        self._ahead.extend(lines[1:])
        return None

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether the lines of a well-quoted record are each a row of their own."""
        rows = [line.rstrip("\r\n").split(self._separator) for line in lines if line.strip()]
        if len(rows) < 2 or min(len(rows[0]), len(rows[-1])) < 2:
            return False
        width = len(list(self._cells("".join(lines).rstrip("\r\n"))))
        if width < 2:
            return False
        if self._separator == "\t":
            return len(rows[0]) >= width and len(rows[-1]) >= width
        # A tweet may well have commas on each line, but not an id or a label in the same place.
        return min(map(len, rows)) >= width and (
            _alike(rows[0][0], rows[1][0]) or _alike(rows[0][-1], rows[1][-1])
        )

    def _split(self, record: str, quotes_all: bool) -> list[str]:
        cells = []
        for match in self._cells(record):
            quoted, bare = match.groups()
            if quoted is None:
                cells.append(bare)
            elif self._separator == "\t" and not quotes_all and _needs_no_quotes(quoted):
                cells.append(match[0].removeprefix("\t"))
            else:
                cells.append(quoted.replace('""', '"'))
        return cells


def _needs_no_quotes(cell: str) -> bool:
    return bool(cell) and not re.search('["\t\r\n,]', cell)


def _alike(first: str, second: str) -> bool:
    if is_label(first) and is_label(second):
        return True
    return is_id(first) and is_id(second) and abs(len(first) - len(second)) <= 1
