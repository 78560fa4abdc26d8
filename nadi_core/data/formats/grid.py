"""Rows of cells as a table: its header under any title, its width, and the gaps in it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile

from nadi_core.data.chunks import SAMPLE_ROWS, Row, distinct_names
from nadi_core.data.columns import (
    Columns,
    has_arabic,
    is_id,
    is_key,
    is_label,
    is_sentence,
    mostly,
    usual_role,
)
from nadi_core.data.messages import Message
from nadi_core.data.stream import Stream

_TITLE_ROWS = 30
# More empty lines in a row than this are rows even at the end of a file, so memory stays flat.
_MAX_HELD_BACK = 100_000
_TITLE_ROWS_OF_ONE_COLUMN = 4
# In a wider table, a column such as "Comments" may only count them.
_PLURAL = re.compile("(?:ال)?(?:تعليقات|منشورات|رسائل|نصوص|جمل)")
_LATIN_HEADING = re.compile("[A-Za-z_]{3,30}(?: [A-Za-z]+)?")
Cells = list[str]


class Grid:
    """The table that starts in `rows`: its `header`, if any, its `names`, and its other `rows`.

    A sheet's rows end at their last value. Plain lines have no title, as any line may be a text.
    """

    def __init__(self, stream: Stream, rows: Iterator[Row], *, may_have_title: bool = True) -> None:
        self._stream, self._is_sheet = stream, stream.unit == "row"
        sample = list(islice(rows, SAMPLE_ROWS))
        grid = [cells for _, cells, _ in sample]
        shown = padded(grid) if self._is_sheet else grid
        at = None if stream.columns.lines else _header(shown, stream.columns, may_have_title)
        self.header: Row = (0, [], "") if at is None else sample[at]
        self.named, start = at is not None, 0 if at is None else at + 1
        self.names = self._names([cells for cells in grid[start:] if cells])
        self.rows = self.rows_of_equal_width(chain(sample[start:], rows))
        # In one column an empty line is an empty text, unless no text comes after it.
        self.held_back: list[Row] = []
        if at is not None:
            stream.skipped["title_rows"] += sum(map(bool, grid[:at]))
            if (
                any(grid[:at])
                or len(self.names) == 1
                or not any(map(_is_usual_column_name, grid[at]))
            ):
                stream.note("header", place=Message(stream.unit, number=sample[at][0]))

    def _names(self, body: Sequence[Cells]) -> list[str]:
        """Return the names of the columns, less the padding and the stray notes on their right."""
        names, lengths = [cell.strip() for cell in self.header[1]], Counter(map(len, body))
        self._length = len(names) or max(lengths, key=lengths.__getitem__, default=1)
        if self._is_sheet:
            self._length = max([self._length, *lengths])
        names += [""] * (self._length - len(names))
        width = 0
        for at, name in enumerate(names):
            is_next = at == width or not width
            filled = (
                0 if name and is_next else sum(_count_filled(cells[at : at + 1]) for cells in body)
            )
            if 2 * filled > len(body) or bool(name) + bool(filled) + is_next > 1:
                width = at + 1
        self._stream.changed["cells_beside_table"] += _count_filled(names[width:])
        return distinct_names(names[:width]) if width > 1 or names[0] else ["text"]

    def rows_of_equal_width(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield rows with a cell for each name, and count the empty rows and repeated headers."""
        width, skipped = len(self.names), self._stream.skipped
        names = self.header[1][:width]
        for row in rows:
            line, cells, original = row
            if cells and len(cells) != width:
                cells = self._fit_to_width(line, cells, width)
                row = line, cells, original
            if not cells and len(self.held_back) < _MAX_HELD_BACK:
                skipped["empty_rows"] += 1
                self.held_back += [(line, [""], original)] * (width == 1)
            elif cells == names and width > 1 and self._is_header_again(original):
                skipped["repeated_headers"] += 1
            else:
                if self.held_back:
                    skipped["empty_rows"] -= len(self.held_back)
                    yield from self.held_back
                    self.held_back = []
                yield row if cells else (line, [""], original)

    def _is_header_again(self, original: str) -> bool:
        """nadi's writer puts more quotes round a row that only happens to equal its header."""
        return self._is_sheet or original.count('"') <= self.header[2].count('"')

    def _fit_to_width(self, line: int, cells: Cells, width: int) -> Cells:
        outside = _count_filled(cells[width:])
        if not self._is_sheet and len(cells) != self._length:
            # An editor may trim empty last cells, but no piece of a broken row starts with an id.
            is_trimmed = is_id(cells[0]) and has_arabic("".join(cells))
            if outside or (len(cells) < width and not is_trimmed):
                kind = "backslash_quoting" if '\\"' in "".join(cells) else "ragged"
                raise self._stream.error(kind, line, width=width, found=len(cells))
        self._stream.changed["cells_beside_table"] += outside
        cells = (cells + [""] * width)[:width]
        return cells if _count_filled(cells) or not outside else []


def padded(grid: Sequence[Cells]) -> list[Cells]:
    """Give a sheet's rows one length, as a spreadsheet does when it saves them as CSV."""
    length = max(map(len, grid), default=0)
    return [cells and cells + [""] * (length - len(cells)) for cells in grid]


def _count_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_usual_column_name(cell: str) -> bool:
    return usual_role(cell.strip()) in ("text", "id", "label", "prediction") and not is_id(cell)


def _header(grid: Sequence[Cells], columns: Columns, may_have_title: bool) -> int | None:
    # pandas leaves its column of row numbers without a name.
    is_indexed = grid[1:] and grid[0][:1] == [""] and all(c[0].isdigit() for c in grid[1:] if c)
    if is_indexed and not any(has_arabic(cell) or is_label(cell) for cell in grid[0]):
        return 0
    named = named_header(grid, columns)
    widths = [_count_filled(cells) for cells in grid[: 2 * _TITLE_ROWS] if cells]
    if may_have_title and 2 * widths.count(1) > len(widths):
        named = _header_of_one_column(grid, named)
    # A title block may have a line such as "Content: posts" above a wider header.
    is_widest = named is not None and _count_filled(grid[named]) >= max(map(len, grid))
    other = None if is_widest else unusual_header(grid)
    if named is None or other is None:
        return other if named is None else named
    return (
        other
        if other > named and _count_filled(grid[other]) > _count_filled(grid[named])
        else named
    )


def _header_of_one_column(grid: Sequence[Cells], named: int | None) -> int | None:
    """Return the last of the first rows that is only a heading, as "Tweets" may be a title."""
    if named is not None and (_count_filled(grid[named]) > 1 or "".join(grid[named]).islower()):
        return named
    lines = {at: "".join(cells).strip() for at, cells in enumerate(grid) if cells}
    first = list(lines)[:_TITLE_ROWS_OF_ONE_COLUMN]
    usual = [at for at in first if usual_role(lines[at]) == "text" or _PLURAL.fullmatch(lines[at])]
    if usual or named is not None or not mostly(is_sentence, list(lines.values())):
        return usual[-1] if usual else named
    # Any other word may be a text, so it must not follow one directly.
    first = list(takewhile(lambda at: not is_sentence(lines.get(at - 1, "")), first))
    return next((at for at in reversed(first) if _LATIN_HEADING.fullmatch(lines[at])), None)


def named_header(grid: Sequence[Cells], columns: Columns) -> int | None:
    """Return the position of the first row that has usual or asked-for column names."""
    asked = {name.casefold() for name in (columns.text, columns.id, columns.label) if name}
    best, widest_above = None, 0
    for position, cells in enumerate(grid[:_TITLE_ROWS]):
        names = (cell for cell in cells if not is_id(cell))
        known = sum(
            _is_usual_column_name(name) or name.strip().casefold() in asked for name in names
        )
        filled = _count_filled(cells)
        # What lies above a header is dropped, so it must be narrower or be set apart.
        if known > 1 and (
            best is None or filled > _count_filled(grid[best]) or not grid[position - 1]
        ):
            return position
        if known and filled > widest_above and _is_heading(cells, grid[position + 1 :]):
            best = position
        widest_above = max(widest_above, filled)
    return best


def _is_heading(cells: Cells, below: Sequence[Cells]) -> bool:
    """False for a tweet that only has a word such as "نص" in it, or is one, beside its label."""
    if sum(map(is_key, cells)) == 1 and _count_filled(cells) <= 3 and any(map(has_arabic, cells)):
        return any(_is_usual_column_name(cell) and cell.isascii() for cell in cells)
    is_split = [len(row) > 1 for row in below if row]
    return len(cells) == 1 or 2 * sum(is_split) >= len(is_split)


def unusual_header(grid: Sequence[Cells]) -> int | None:
    """Return the position of a header of unknown names: a full row that is unlike those below.

    Each row above it is narrower, or else an empty row sets them apart and none holds a tweet.
    """
    found, widths = None, list(map(_count_filled, grid))
    for at, cells in enumerate(grid[:_TITLE_ROWS]):
        is_widest = widths[at] > max(widths[:at], default=0)
        if widths[at] < max(2, max(widths) - 1) or (not is_widest and grid[at - 1]):
            continue
        below = list(zip(*(row for row in grid[at + 1 :] if len(row) == len(cells)), strict=True))
        has_keys = any(mostly(is_key, column) for column in below)
        if not is_widest and not has_keys:
            continue
        if sum(map(is_label, cells)) > 1 and not any(map(is_label, chain(*below))):
            return at
        recurs = any(cell and cell in column for cell, column in zip(cells, below, strict=False))
        if not recurs and not any(is_key(cell) or is_sentence(cell) for cell in cells):
            found = at if has_keys or not any(map(has_arabic, cells)) else found
        elif any(map(is_sentence, cells)) and widths[at] == max(widths):
            break
    return found
