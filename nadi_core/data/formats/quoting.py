"""Splitting lines into cells, where a `"` may be quoting or may be a tweet's own text.

Excel and pandas quote a cell that holds a separator, a line break or a quote. NADI, QADI and MADAR
never quote, and a CSV parser would let one stray `"` of theirs swallow the rows after it. So quotes
count only where they are well formed and hide no row.
"""

import codecs
import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa

from nadi_core.data.chunks import ORIGINAL, Chunk, Row
from nadi_core.data.columns import is_id, is_label
from nadi_core.data.formats.text import BYTE_ORDER_MARK, Block
from nadi_core.support.arrays import Ints
from nadi_core.support.limits import MAX_LINE_LENGTH

# No writer of TSV would have quoted this cell, so the quotes are its author's.
_OWN_QUOTES = re.compile(rb'"(?<![^\t\n]")[^"\t\r\n,]+"(?!")')


class Splitter:
    """Splits lines at a `separator`. Without one a line is one cell, which may still be quoted.

    `more` gives the file's next line, in a list, to a quoted cell that runs past those at hand.
    """

    def __init__(
        self,
        separator: str | None,
        more: Callable[[], list[str]] = list,
        *,
        has_quoting: bool = True,
    ) -> None:
        # Decoded text never holds a lone surrogate.
        self._separator, self._more, self.has_quoting = separator or "\ud800", more, has_quoting
        self._is_tsv, self._is_one_column = separator == "\t", separator is None
        mark = re.escape(self._separator)
        self._has_spaced_quote = re.compile(rf'(?:^|{mark}) +"[^"{mark}\r\n]').search
        # Whether the file quotes cells that do not need it, and writes a quote as Spark's `\"`.
        self._quotes_all: bool | None = None
        self._has_backslashes = False
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))

    def rows(self, lines: Iterable[str], number: int = 1) -> Iterator[Row]:
        """Yield the rows that start in `lines`, the first of which has that `number`."""
        ahead, self._searched = deque(lines), 0
        while ahead:
            # Files that were joined with `cat` have a mark at the start of each part.
            line = ahead[0] = ahead[0].removeprefix(BYTE_ORDER_MARK)
            cells, length = line.rstrip("\r\n").split(self._separator), 1
            if not any(map(str.strip, cells)):
                cells = []
            elif self._quotes_all is None and len(cells) > 1:
                self._quotes_all = sum(cell.startswith('"') for cell in cells) > 1
            if self.has_quoting and '"' in line:
                cells, length = self._unquoted(ahead, number) or (cells, 1)
            if length == 1:
                yield number, cells, ahead.popleft()
            else:
                yield number, cells, "".join([ahead.popleft() for _ in range(length)])
            number += length

    def _unquoted(self, ahead: deque[str], number: int) -> tuple[list[str], int] | None:
        """Return the next record's cells and its count of lines; None if its quotes are text."""
        spaced = not self._is_tsv and bool(self._has_spaced_quote(ahead[0]))
        # No line is searched through twice, or stray quotes would take quadratic time.
        room = 0 if number + 1 < self._searched else MAX_LINE_LENGTH
        ways = (False,) if self._is_tsv else (self._has_backslashes, not self._has_backslashes)
        for backslashes in ways:
            lines = self._record(ahead, room, backslashes)
            reader = csv.reader(
                lines, delimiter=self._separator, skipinitialspace=spaced, strict=True
            )
            with suppress(csv.Error):
                cells = next(reader)
                if not self._are_own_quotes(list(islice(ahead, reader.line_num)), cells):
                    self._has_backslashes = backslashes
                    return cells, reader.line_num
            self._searched = max(self._searched, number + reader.line_num)
        return None

    def _record(self, ahead: deque[str], room: int, backslashes: bool) -> Iterator[str]:
        """Yield the lines that the parser asks for, up to the one that uses up the `room`."""
        at = 0
        while room >= 0 and at < len(ahead):
            line = ahead[at]
            yield re.sub(r'\\(")|\\(\\)', r"\1\1\2", line) if backslashes else line
            at, room = at + 1, room - len(line)
            if at == len(ahead) and room >= 0:
                ahead += self._more()

    def _are_own_quotes(self, lines: list[str], cells: list[str]) -> bool:
        """Whether quotes that are well formed, and give `cells`, are tweets' own all the same."""
        # Only a program quotes both the first cell and the last. nadi's writer relies on this.
        is_fenced = lines[0].startswith('"') and lines[-1].rstrip("\r\n").endswith('"')
        if self._quotes_all or (is_fenced and len(cells) > 1):
            return False
        if len(lines) > 1:
            return self._look_like_separate_rows(lines, len(cells))
        is_needed = not any(cells) or re.search('["\t\r,]', "".join(cells)) or '""' in lines[0]
        return self._is_tsv and not is_needed

    def _look_like_separate_rows(self, lines: list[str], width: int) -> bool:
        rows = [line.rstrip("\r\n").split(self._separator) for line in lines if line.strip()]
        if len(rows) < 2 or width < 2:
            return False
        if self._is_tsv:
            return len(rows[0]) >= width and len(rows[-1]) >= width
        # A tweet may well have commas on each line, but not an id or a label in the same place.
        return min(map(len, rows)) >= width and any(
            _are_keys_of_one_kind(rows[0][i], rows[1][i]) for i in (0, -1)
        )

    def quick_rows(self, block: Block, schema: pa.Schema) -> tuple[Chunk, Block] | None:
        """Let Arrow parse a block, if it will read the records just as `rows` would.

        Arrow is ten times quicker, but it is lenient with quotes and cannot tell a row's line.
        Return the block's whole records, and what is left of it.
        """
        from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

        names = [name for name in schema.names if name != ORIGINAL]
        # With a break before it, each line starts just after the position of a break.
        data = np.frombuffer(b"\n" + block.data, np.uint8)
        breaks, returns = (np.flatnonzero(data == byte) for byte in b"\n\r")
        quotes = np.flatnonzero(data == ord('"')) if self.has_quoting else breaks[:0]
        # The lines on which a record starts, and the line after the last whole record.
        starts = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
        offsets, end = breaks[starts], int(breaks[starts[-1]])
        quotes, returns = quotes[quotes < end], returns[returns < end]
        bare_returns = returns[np.searchsorted(quotes, returns) % 2 == 0]
        # A single column is parsed with a separator that no text has.
        delimiter = "\x1f" if self._is_one_column else self._separator
        if (
            (data[bare_returns + 1] != ord("\n")).any()
            or any(
                block.data.startswith(codecs.BOM_UTF8, at)
                for at in _records_starting_with(data, offsets, 0xEF)
            )
            or (len(quotes) and not self._has_plain_quoting(block, data, quotes, delimiter))
            or self._hides_rows(block, offsets, np.flatnonzero(np.diff(starts) > 1), names)
        ):
            return None
        quote = self.has_quoting and '"'
        with suppress(ValueError):
            (rows,) = read_csv(
                pa.py_buffer(data[1 : end + 1]),
                ReadOptions(use_threads=False, block_size=len(data), column_names=names),
                ParseOptions(delimiter=delimiter, quote_char=quote, newlines_in_values=True),
                ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ).to_batches()
            if len(rows) == len(starts) - 1:
                columns = [*rows.columns, block.cut_at(offsets)][: len(schema)]
                first, last = block.line, block.line + int(starts[-1])
                lines = range(first, last) if last - first == len(rows) else starts[:-1] + first
                numbers = lines if isinstance(lines, range) else lines.tolist()
                return Chunk(pa.record_batch(columns, schema), numbers), Block(
                    last, block.data[end:]
                )
        return None

    def _has_plain_quoting(self, block: Block, data: Ints, quotes: Ints, delimiter: str) -> bool:
        """Whether every quote opens a cell, closes one or is doubled, and none is an author's."""
        if self._has_backslashes and b"\\" in block.data:
            return False
        if self._is_tsv and not self._quotes_all and _OWN_QUOTES.search(block.data):
            return False
        neighbours = data[np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])]
        return bool(np.isin(neighbours, list(f'"\r\n{delimiter}'.encode())).all())

    def _hides_rows(self, block: Block, offsets: Ints, several: Ints, names: list[str]) -> bool:
        """Whether any of the records that have `several` lines is really several rows."""
        spans = zip(offsets[several].tolist(), offsets[several + 1].tolist(), strict=True)
        records = (block.data[a : b - 1].decode(errors="replace").split("\n") for a, b in spans)
        return any(self._are_own_quotes(lines, names) for lines in records)


def _records_starting_with(data: Ints, offsets: Ints, byte: int) -> Ints:
    """Return the offsets of the records whose first byte is this."""
    return np.compress(data[offsets[:-1] + 1] == byte, offsets[:-1])


def _are_keys_of_one_kind(first: str, second: str) -> bool:
    """Whether both cells are labels, or both are ids of about the same length."""
    if is_label(first) and is_label(second):
        return True
    return is_id(first) and is_id(second) and abs(len(first) - len(second)) <= 1
