"""Splitting lines into cells, where a `"` may be quoting or may be a tweet's own text.

Excel and pandas quote a cell that holds a separator, a line break or a quote. NADI, QADI and MADAR
never quote, and a CSV parser would let one stray `"` of theirs swallow the rows after it. So quotes
count only where they are well formed and hide no row.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa

from nadi_core.data.chunks import ORIGINAL, Chunk, Row
from nadi_core.data.columns import is_id, is_label
from nadi_core.data.formats.text import BYTE_ORDER_MARK, Block
from nadi_core.support.arrow import numbers
from nadi_core.support.limits import MAX_LINE_LENGTH


class Splitter:
    """Splits lines at a `separator`. Without one a line is one cell, which may be quoted."""

    def __init__(self, separator: str | None, *, has_quoting: bool = True) -> None:
        # Decoded text never holds a lone surrogate.
        self._separator, self._is_one_column = separator or "\ud800", separator is None
        self.has_quoting, self._is_tsv = has_quoting, separator == "\t"
        mark = re.escape(self._separator)
        self._has_spaced_quote = re.compile(rf'(?:^|{mark}) +"[^"{mark}\r\n]').search
        # Whether the file quotes cells that do not need it, and writes a quote as Spark's `\"`.
        self._quotes_all: bool | None = None
        self._has_backslashes = False
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))

    def rows(
        self, lines: Iterable[str], number: int = 1, more: Iterable[str] = ()
    ) -> Iterator[Row]:
        """Yield the rows that start in `lines`, the first of which has that `number`.

        A quoted cell that runs past these lines takes further ones from `more`.
        """
        ahead, self._searched, self._more = deque(lines), 0, iter(more)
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
            yield number, cells, "".join([ahead.popleft() for _ in range(length)])
            number += length

    def _unquoted(self, ahead: deque[str], number: int) -> tuple[list[str], int] | None:
        """Return the next record's cells and its count of lines; None if its quotes are text."""
        spaced = not self._is_tsv and bool(self._has_spaced_quote(ahead[0]))
        # No line is searched through twice, or stray quotes would take quadratic time.
        room = 0 if number + 1 < self._searched else MAX_LINE_LENGTH
        ways = (False,) if self._is_tsv else (self._has_backslashes, not self._has_backslashes)
        for backslashes in ways:
            lines = self._lines_of_record(ahead, room, backslashes)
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

    def _lines_of_record(self, ahead: deque[str], room: int, backslashes: bool) -> Iterator[str]:
        """Yield the lines that the parser asks for, up to the one that uses up the `room`."""
        at = 0
        while room >= 0 and at < len(ahead):
            yield re.sub(r'\\(")|\\(\\)', r"\1\1\2", ahead[at]) if backslashes else ahead[at]
            at, room = at + 1, room - len(ahead[at])
            if at == len(ahead) and room >= 0:
                ahead += islice(self._more, 1)

    def _are_own_quotes(self, lines: list[str], cells: list[str]) -> bool:
        """Whether quotes that are well formed, and give `cells`, are tweets' own all the same."""
        # Only a program quotes both the first cell and the last. nadi's writer relies on this.
        is_fenced = lines[0].startswith('"') and lines[-1].rstrip("\r\n").endswith('"')
        if self._quotes_all or (is_fenced and len(cells) > 1):
            return False
        if len(lines) == 1:
            is_needed = not any(cells) or re.search('["\t\r,]', "".join(cells)) or '""' in lines[0]
            return self._is_tsv and not is_needed
        rows = [line.rstrip("\r\n").split(self._separator) for line in lines if line.strip()]
        if len(rows) < 2 or not 1 < len(cells) <= min(len(rows[0]), len(rows[-1])):
            return False
        # A tweet may well have commas on each line, but not an id or a label in the same place.
        return self._is_tsv or any(_are_like_keys(rows[0][at], rows[1][at]) for at in (0, -1))

    def quick_rows(
        self, block: Block, schema: pa.Schema, header: str = ""
    ) -> tuple[Chunk, Block] | None:
        """Let Arrow parse a block, if it will read the records just as `rows` would.

        Arrow is ten times quicker, but it is lenient with quotes and cannot tell a row's line.
        Return the block's whole records, and what is left of it.
        """
        from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

        names, offsets = [name for name in schema.names if name != ORIGINAL], block.line_starts()
        quotes = block.positions('"') if self.has_quoting else offsets[:0]
        # The lines on which a record starts, and the line after the last whole record.
        starts = np.flatnonzero(np.searchsorted(quotes, offsets) % 2 == 0)
        records, end = block.cut_at(offsets[starts]), int(offsets[starts[-1]])
        # A single column is parsed with a separator that no text has.
        delimiter = "\x1f" if self._is_one_column else self._separator
        quote = self.has_quoting and '"'
        with suppress(ValueError):
            if not self._are_tidy(records, delimiter, header, is_plain=not len(quotes)):
                return None
            (rows,) = read_csv(
                pa.py_buffer(block.data)[:end],
                ReadOptions(use_threads=False, block_size=end + 1, column_names=names),
                ParseOptions(delimiter=delimiter, quote_char=quote, newlines_in_values=True),
                ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            ).to_batches()
            long = records.take(numbers(np.flatnonzero(np.diff(starts) > 1))).to_pylist()
            lines_of = (record.removesuffix("\n").split("\n") for record in long)
            hides_rows = any(self._are_own_quotes(lines, names) for lines in lines_of)
            if len(rows) == len(records) and not hides_rows:
                *lines, next_line = (starts + block.line).tolist()
                batch = pa.record_batch([*rows.columns, records][: len(schema)], schema)
                return Chunk(batch, lines), Block(next_line, block.data[end:])
        return None

    def _are_tidy(self, records: pa.Array, delimiter: str, header: str, *, is_plain: bool) -> bool:
        """Whether all quotes are well formed, and no record is empty or repeats the header."""
        import pyarrow.compute as pc

        mark, backslash = f"\\x{ord(delimiter):02x}", r"\\" * self._has_backslashes
        inside = rf'(?:[^"{backslash}]|"")*'
        # In TSV, the quotes round a cell that does not need them are its author's.
        needed = rf'(?:[\t\r\n,]|""){inside}' if self._is_tsv and not self._quotes_all else ""
        cell = rf'(?:[^"\r\n{mark}]*|""|"{inside}{needed}")'
        blank, repeat = rf"[\s\pZ\v\x1c-\x1f\x85{mark}]*$", rf"{re.escape(header.strip())}\s*$"
        odd = rf"^(?:\r|\x{{feff}}|{blank}|{repeat})"
        if pc.any(pc.match_substring_regex(records, odd)).as_py():
            return False
        # Without quotes, the one fault is a lone CR, for which Arrow finds too many rows.
        tidy = rf"^{cell}(?:{mark}{cell})*\r?\n?$"
        return is_plain or pc.all(pc.match_substring_regex(records.view(pa.binary()), tidy)).as_py()


def _are_like_keys(first: str, second: str) -> bool:
    """Whether both cells are labels, or both are ids of about the same length."""
    if is_label(first) and is_label(second):
        return True
    return is_id(first) and is_id(second) and abs(len(first) - len(second)) <= 1
