"""Where a table lies among rows of cells, in a CSV file or a sheet: its header and its width."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from statistics import median_low

from nadi_core.data.chunks import Row, distinct_names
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

Cells = list[str]
_TITLE_ROWS, _TITLE_ROWS_OF_ONE_COLUMN = 30, 4
# These head a single column. In a wider table, a column such as "Comments" may only count them.
_HEADING = re.compile(
    "(?:ال)?(?:تعليقات|منشورات|مشاركات|ردود|رسائل|نصوص|جمل|عبارات)|الكلام|العبارة"
)
_LATIN_HEADING = re.compile("[A-Za-z_]{3,30}(?: [A-Za-z]+)?")
# A number, or a date that is written in numbers, with whatever follows it, such as a time zone.
_NUMERIC = re.compile(r"\d[\d/:.,TZ+ -]*(?:[AP]M|[صم])?(?: [A-Z]+[+\d-]*)?")


class Grid:
    """The table that begins in a `sample` of a file's first rows. Its body is from `start` on.

    A sheet's rows end at their last value, so they may be of any length.
    """

    def __init__(self, stream: Stream, sample: Sequence[Row], header_at: int | None) -> None:
        self._stream, self._is_sheet = stream, stream.unit == "row"
        self.named, self.start = header_at is not None, 0 if header_at is None else header_at + 1
        self.header: Row = (0, [], "") if header_at is None else sample[header_at]
        self.names = self._names([cells for _, cells, _ in sample[self.start :] if cells])
        if self.named:
            titles = sum(bool(cells) for _, cells, _ in sample[:header_at])
            stream.skipped["title_rows"] += titles
            if titles or len(self.names) == 1 or not count_names(self.names, Columns()):
                stream.note("header", place=Message(stream.unit, number=self.header[0]))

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
            filled = 0 if name and is_next else sum(_filled(cells[at : at + 1]) for cells in body)
            # A column is mostly filled, or has two of a name, a value and a column on its left.
            if 2 * filled > len(body) or bool(name) + bool(filled) + is_next > 1:
                width = at + 1
        self._stream.changed["cells_beside_table"] += _filled(names[width:])
        return distinct_names(names[:width]) if width > 1 or names[0] else ["text"]

    def fitted(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield rows with a cell for each name, and count the empty rows and repeated headers."""
        width, (_, header, header_line) = len(self.names), self.header
        for line, cells, original in rows:
            # nadi's writer quotes a row that only happens to equal its header.
            is_like_header = width > 1 and self.named and cells == header
            if is_like_header and (self._is_sheet or original.strip() == header_line.strip()):
                self._stream.skipped["repeated_headers"] += 1
                continue
            if cells and len(cells) != width:
                cells = self._fit_to_width(line, cells, width)
            # In one column an empty line is an empty text, so that the answers line up with lines.
            if cells or width == 1:
                yield line, cells or [""], original
            else:
                self._stream.skipped["empty_rows"] += 1

    def _fit_to_width(self, line: int, cells: Cells, width: int) -> Cells:
        outside = _filled(cells[width:])
        if not self._is_sheet and len(cells) != self._length:
            # An editor may trim empty last cells, but no piece of a broken row starts with an id.
            is_trimmed = is_id(cells[0]) and has_arabic("".join(cells))
            if outside or (len(cells) < width and not is_trimmed):
                kind = "backslash_quoting" if '\\"' in "".join(cells) else "ragged"
                raise self._stream.error(kind, line, width=width, found=len(cells))
        self._stream.changed["cells_beside_table"] += outside
        cells = (cells + [""] * width)[:width]
        return cells if _filled(cells) or not outside else []


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def count_names(cells: Cells, columns: Columns) -> int:
    """Return how many of a row's cells are usual names of columns, or names that were asked for."""
    asked = {name.casefold() for name in (columns.text, columns.id, columns.label) if name}
    names = [
        cell
        for cell in map(str.strip, cells)
        if cell.casefold() in asked or usual_role(cell) in ("text", "id", "label", "prediction")
        if not is_id(cell)
    ]
    # The word "نص" beside an id or a label is a tweet.
    is_tweet = len(names) == 1 and has_arabic(names[0]) and sum(map(is_key, cells)) == 1
    return 0 if is_tweet and _filled(cells) <= 3 else len(names)


def find_header(grid: Sequence[Cells], columns: Columns) -> int | None:
    """Return the position of the header among a table's first rows, or None if it has none.

    It is the first row with two known names, or else the widest row of names above the texts.
    """
    names, full_width = [], max(map(len, grid), default=0)
    for at, cells in enumerate(grid[:_TITLE_ROWS]):
        names.append(count_names(cells, columns))
        fills_the_top = at == 0 and all(grid[1:2]) and _filled(cells) == full_width > 1
        if names[at] > 1 or (names[at] and fills_the_top):
            return at
    # A row reaches as far as its last value.
    top = grid[: 2 * _TITLE_ROWS]
    widths = [max((n for n, c in enumerate(row, 1) if c.strip()), default=0) for row in top]
    # A margin on the left or a stray note on the right makes a row reach further than it is wide.
    usual_width = median_low([_filled(cells) for cells in top if cells] or [0])
    ranks: dict[int, tuple[int, ...]] = {}
    for at, cells in enumerate(grid[:_TITLE_ROWS]):
        # What lies above a header is a title, which is narrower or set apart, or names groups.
        rank = widths[at], names[at], _filled(cells)
        is_set_apart = at == 0 or not grid[at - 1] or rank > ranks.get(at - 1, rank)
        stands_out = is_set_apart or widths[at] > max(widths[:at])
        if stands_out and (names[at] or _is_unlike(cells, grid[at + 1 :], usual_width)):
            ranks[at] = (*rank, at * is_set_apart)
        if widths[at] == max(widths) > 1 and any(map(is_sentence, cells)):
            break
    found = max(ranks, key=ranks.__getitem__, default=None)
    is_one_column = 2 * widths.count(1) > sum(map(bool, widths))
    if is_one_column and not (found is not None and names[found] and widths[found] > 1):
        return next(iter(_headings_of_one_column(grid, columns)), found)
    return found


def _is_unlike(cells: Cells, below: Sequence[Cells], width: int) -> bool:
    """Whether a row of unknown names stands out from those below it as their header."""
    below = [row for row in below if row]
    if cells[:1] == [""] and below and all(row[0].isdigit() for row in below):
        # pandas leaves its column of row numbers without a name, and may number the others.
        return not any(has_arabic(cell) or is_label(cell) for cell in cells)
    if _filled(cells) < max(2, width - 1):
        return False
    if sum(map(is_label, cells)) > 1:
        # NADI 2024 has a column for each country.
        return not any(map(is_label, chain(*below)))
    pairs = [(cell, [row[at] for row in below if row[at:]]) for at, cell in enumerate(cells)]
    if any(is_key(cell) or (cell and cell in rest) for cell, rest in pairs):
        return False
    # Words over every column of numbers or dates are a header, even beside a survey's question.
    over_numbers = [cell for cell, rest in pairs if rest and all(map(_NUMERIC.fullmatch, rest))]
    if over_numbers and all(cell.strip() and not _NUMERIC.match(cell) for cell in over_numbers):
        return True
    if any(map(is_sentence, cells)):
        return False
    return not any(map(has_arabic, cells)) or any(mostly(is_key, rest) for _, rest in pairs)


def _headings_of_one_column(grid: Sequence[Cells], columns: Columns) -> list[int]:
    """Return the first rows that may head one column, likeliest first. "Tweets" may be a title."""
    lines = {at: "".join(cells).strip() for at, cells in enumerate(grid) if cells}
    first = list(lines)[:_TITLE_ROWS_OF_ONE_COLUMN]
    known = [at for at in first if count_names(grid[at], columns) or _HEADING.fullmatch(lines[at])]
    if known:
        return known if lines[known[0]].islower() else known[::-1]
    # Any other word may be a text, so it must stand among sentences and follow none directly.
    words = [at for at in reversed(first) if _LATIN_HEADING.fullmatch(lines[at])]
    words = [at for at in words if not any(map(is_sentence, grid[max(at - 1, 0)]))]
    return words if words and mostly(is_sentence, list(lines.values())) else []
