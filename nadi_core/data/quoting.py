"""Splitting lines into cells, where a `"` may be quoting or may be a tweet's own text.

Excel and pandas quote a cell that holds a separator, a line break or a quote. NADI, QADI and MADAR
never quote, and the `csv` module would let one stray `"` of theirs swallow the rows after it. So
quotes count only where they are well formed and hide no row.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from nadi_core.data.columns import is_id, is_label
from nadi_core.data.grid import Row
from nadi_core.limits import MAX_LINE_LENGTH

_INSIDE = r'(?:[^"]++|"")*+'


class Splitter:
    """Splits at `separator`. Without one, a line is a single cell, which may still be quoted."""

    def __init__(self, separator: str | None) -> None:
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

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        source = iter(lines) if self._separator == "\t" else self._with_quotes_doubled(lines)
        ahead: deque[str] = deque()
        number, quotes_all = 1, None
        while line := (ahead.popleft() if ahead else next(source, "")):
            record, length = line.rstrip("\r\n"), 1
            if '"' not in line:
                cells = record.split(self._separator)
                filled = any(map(str.strip, cells))
                quotes_all = quotes_all or (False if filled else None)
                yield number, cells if filled else []
            else:
                # No line is looked ahead at twice, or stray quotes would take quadratic time.
                if not ahead and self._ends_inside(line):
                    record, length = self._continued(line, ahead, source) or (record, 1)
                if quotes_all is None:
                    quotes_all = sum(c.startswith('"') for c in record.split(self._separator)) > 1
                yield number, self._split(record, quotes_all)
            number += length

    def _with_quotes_doubled(self, lines: Iterable[str]) -> Iterator[str]:
        """Spark writes a quote as `\\"`. From the first line that shows this, each is undone."""
        mark = re.escape(self._separator)
        shows_it = re.compile(rf'(?:^|{mark})"[^"]*\\"[^"{mark}\r\n]').search
        escaped = False
        for line in lines:
            if "\\" in line and '"' in line and (escaped := escaped or bool(shows_it(line))):
                line = re.sub(r'\\(["\\])', lambda m: '""' if m[1] == '"' else m[1], line)
            yield line

    def _continued(
        self, first: str, ahead: deque[str], source: Iterator[str]
    ) -> tuple[str, int] | None:
        """The record that goes on past `first`, and its count of lines; None for a stray quote."""
        lines, size = [first], len(first)
        while size <= MAX_LINE_LENGTH and (line := next(source, "")):
            lines.append(line)
            size += len(line)
            if '"' in line and not self._ends_inside(f'"{line}'):
                record = "".join(lines).rstrip("\r\n")
                if self._well_formed(record) and not self._are_rows(lines, record):
                    return record, len(lines)
                break
        ahead.extend(lines[1:])
        return None

    def _are_rows(self, lines: list[str], record: str) -> bool:
        """Whether the lines of a well-quoted record are each a row of their own."""
        rows = [line.rstrip("\r\n").split(self._separator) for line in lines if line.strip()]
        width = len(list(self._cells(record)))
        if len(rows) < 2 or width < 2:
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
