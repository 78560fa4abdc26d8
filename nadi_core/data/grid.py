"""Rows of cells as a table: finding the header under a title, and passing over the gaps."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from nadi_core.data.chunks import SAMPLE_ROWS, Row, distinct_names
from nadi_core.data.columns import Columns, has_arabic, is_id, is_label, mostly, usual_role
from nadi_core.data.messages import Message
from nadi_core.data.stream import Stream

_TITLE_ROWS = 30


class Grid:
    """The table that starts in `rows`: its `header`, if any, its `names`, and the other `rows`."""

    def __init__(self, stream: Stream, rows: Iterator[Row]) -> None:
        # A sheet's rows end at their last value.
        self._stream, self._trimmed = stream, stream.unit == "row"
        sample = list(islice(rows, SAMPLE_ROWS))
        grid = [cells for _, cells in sample]
        at = None if stream.columns.lines else _header(grid, stream.columns)
        self.header, start = ([], 0) if at is None else (grid[at], at + 1)
        self.names, self.rows = self._names(grid[start:]), self.evened(chain(sample[start:], rows))
        stream.named = at is not None
        plain = len(self.names) > 1 and at == named_header(grid, stream.columns)
        if at is not None and (any(grid[:at]) or not plain):
            kind = "header_under_title" if any(grid[:at]) else "header"
            stream.note(kind, place=Message(stream.unit, number=sample[at][0]))

    def _names(self, body: Sequence[list[str]]) -> list[str]:
        widths = Counter(len(cells) for cells in body if cells) or Counter([1])
        names = [cell.strip() for cell in self.header]
        width = max(widths) if self._trimmed else len(names) or widths.most_common()[0][0]
        names += [""] * (width - len(names))
        # Spreadsheets pad their rows with empty columns.
        while names[1:] and not names[-1] and not any(_filled(c[len(names) - 1 :]) for c in body):
            names.pop()
        return ["text"] if names == [""] else distinct_names(names)

    def evened(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Rows with a cell for each name, less empty rows and repeats of the header."""
        width, counts = len(self.names), self._stream.counts
        for line, cells in rows:
            if not cells:
                counts["empty_rows" if width > 1 else "empty_lines"] += 1
            elif cells == self.header and width > 1:
                counts["repeated_headers"] += 1
            else:
                # In one column an empty line is an empty text, so that answers line up with lines.
                if "empty_lines" in counts:
                    yield from ((at, [""]) for at in range(line - counts.pop("empty_lines"), line))
                yield line, cells if len(cells) == width else self._fitted(line, cells, width)

    def _fitted(self, line: int, cells: list[str], width: int) -> list[str]:
        # An editor may trim empty last cells, but no piece of a broken row starts with an id.
        trimmed = self._trimmed or (is_id(cells[0]) and has_arabic("".join(cells)))
        if _filled(cells[width:]) or (len(cells) < width and not trimmed):
            kind = "backslash_quoting" if '\\"' in "".join(cells) else "ragged"
            raise self._stream.error(kind, line, width=width, found=len(cells))
        return (cells + [""] * width)[:width]


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def is_key(cell: str) -> bool:
    """True of an id or a label, which no header and no tweet is."""
    return is_id(cell) or is_label(cell)


def _is_sentence(cell: str) -> bool:
    return has_arabic(cell) and len(cell.split()) > 3


def _header(grid: Sequence[list[str]], columns: Columns) -> int | None:
    # pandas leaves its column of row numbers without a name.
    indexed = grid[1:] and grid[0][:1] == [""] and all(c[0].isdigit() for c in grid[1:] if c)
    if indexed and not any(has_arabic(cell) or is_label(cell) for cell in grid[0]):
        return 0
    named, other = named_header(grid, columns), unusual_header(grid)
    if named is None or other is None:
        return other if named is None else named
    # A title block may have a line such as "Content: posts" above a wider header.
    return other if other > named and _filled(grid[other]) > _filled(grid[named]) else named


def named_header(grid: Sequence[list[str]], columns: Columns) -> int | None:
    """The position of the first row that has the most usual or asked-for column names."""
    asked = {name.casefold() for name in (columns.text, columns.id, columns.label) if name}
    best, widest_above = None, 0
    for position, cells in enumerate(grid[:_TITLE_ROWS]):
        names = [cell.strip().casefold() for cell in cells if not is_id(cell)]
        known = sum(usual_role(name) is not None or name in asked for name in names)
        if known > 1:
            return position
        # What lies above a header is dropped, so one name counts only under a plain title.
        filled = _filled(cells)
        if known and filled > widest_above and _heads(cells, grid[position + 1 :]):
            best = position
        widest_above = max(widest_above, filled)
    return best


def _heads(cells: list[str], below: Sequence[list[str]]) -> bool:
    """False of a tweet that only has a word such as "text" in it, or is one, beside its label."""
    if sum(map(is_key, cells)) == 1 and _filled(cells) <= 3:
        return False
    split = [len(row) > 1 for row in below if row]
    return len(cells) == 1 or 2 * sum(split) >= len(split)


def unusual_header(grid: Sequence[list[str]]) -> int | None:
    """The position of a header of unknown names: a full row that is unlike those below it.

    Each row above it is narrower, or else an empty row sets them apart and none holds a tweet.
    """
    found, widths = None, list(map(_filled, grid))
    for at, cells in enumerate(grid[:_TITLE_ROWS]):
        widest = widths[at] > max(widths[:at], default=0)
        if widths[at] < max(2, max(widths) - 1) or (not widest and grid[at - 1]):
            continue
        below = list(zip(*(row for row in grid[at + 1 :] if len(row) == len(cells)), strict=True))
        keyed = any(mostly(is_key, column) for column in below)
        if not widest and not keyed:
            continue
        if sum(map(is_label, cells)) > 1 and not any(map(is_label, chain(*below))):
            return at
        recurs = any(cell and cell in column for cell, column in zip(cells, below, strict=False))
        if not recurs and not any(is_key(cell) or _is_sentence(cell) for cell in cells):
            found = at if keyed or not any(map(has_arabic, cells)) else found
        elif any(map(_is_sentence, cells)) and widths[at] == max(widths):
            break
    return found
