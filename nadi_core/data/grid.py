"""Rows of cells as a table: finding the header under a title, and passing over the gaps."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from nadi_core.data.chunks import SAMPLE_ROWS, distinct_names
from nadi_core.data.columns import Columns, has_arabic, is_id, is_label, mostly, usual_role
from nadi_core.data.messages import FileError, Message

# A line number and the cells of the row that starts there. An empty row has no cells.
Row = tuple[int, list[str]]

_TITLE_ROWS = 30


@dataclass(frozen=True)
class Grid:
    """`rows` have a cell for each name. `header` is empty if the file has none."""

    names: list[str]
    header: list[str]
    rows: Iterator[Row]


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def is_key(cell: str) -> bool:
    """True of an id or a label, which no header and no tweet is."""
    return is_id(cell) or is_label(cell)


def _is_sentence(cell: str) -> bool:
    return has_arabic(cell) and len(cell.split()) > 3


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
        if widths[at] < max(2, max(widths) - 1):
            continue
        below = list(zip(*(row for row in grid[at + 1 :] if len(row) == len(cells)), strict=True))
        keyed = any(mostly(is_key, column) for column in below)
        widest = widths[at] > max(widths[:at], default=0)
        if not widest and not (keyed and not grid[at - 1]):
            continue
        if sum(map(is_label, cells)) > 1 and not any(map(is_label, chain(*below))):
            return at
        recurs = any(cell and cell in column for cell, column in zip(cells, below, strict=False))
        if not recurs and not any(is_key(cell) or _is_sentence(cell) for cell in cells):
            found = at if keyed or not any(map(has_arabic, cells)) else found
        elif any(map(_is_sentence, cells)) and widths[at] == max(widths):
            break
    return found


def read_grid(
    rows: Iterator[Row], columns: Columns, file: str, notes: list[str], *, sheet: bool = False
) -> Grid:
    """The table in `rows`. A sheet's rows end at their last value."""
    unit = "row" if sheet else "line"
    sample = list(islice(rows, SAMPLE_ROWS))
    grid = [cells for _, cells in sample]
    named = None if columns.lines else named_header(grid, columns)
    at = unusual_header(grid)
    # A title block may have a line such as "Content: posts" above a wider header.
    if named is not None and not (at and at > named and _filled(grid[at]) > _filled(grid[named])):
        at = named
    header, start = ([], 0) if at is None else (grid[at], at + 1)
    names = _names(header, grid[start:], sheet=sheet)
    if at is not None and (named is None or len(names) == 1 or any(grid[:at])):
        kind = "header_under_title" if any(grid[:at]) else "header"
        notes.append(Message(kind, place=Message(unit, number=sample[at][0])))
    body = chain(sample[start:], rows)
    kept = body if len(names) > 1 else _up_to_last_text(body, notes)
    return Grid(names, header, _evened(kept, header, len(names), file, unit, notes))


def _names(header: list[str], body: Sequence[list[str]], *, sheet: bool) -> list[str]:
    widths = Counter(len(cells) for cells in body if cells) or Counter([1])
    width = max(len(header), *widths) if sheet else len(header) or widths.most_common()[0][0]
    names = [cell.strip() for cell in header] + [""] * (width - len(header))
    # Spreadsheets pad their rows with empty columns.
    while len(names) > 1 and not names[-1] and not any(_filled(c[len(names) - 1 :]) for c in body):
        names.pop()
    return ["text"] if names == [""] else distinct_names(names)


def _up_to_last_text(rows: Iterable[Row], notes: list[str]) -> Iterator[Row]:
    """In a single column an empty line is an empty text, so that answers line up with lines."""
    blanks, started = 0, False
    for line, cells in rows:
        if started and not cells:
            blanks += 1
            continue
        yield from ((blank, [""]) for blank in range(line - blanks, line))
        yield line, cells or [""]
        blanks, started = 0, started or bool(cells)
    if blanks:
        notes.append(Message("empty_lines", count=blanks))


def _evened(
    rows: Iterable[Row], header: list[str], width: int, file: str, unit: str, notes: list[str]
) -> Iterator[Row]:
    """Rows of `width` cells, without empty rows and repeats of the header."""
    skipped: Counter[str] = Counter()
    for row in rows:
        line, cells = row
        if not cells or (cells == header and width > 1):
            skipped["repeated_headers" if cells else "empty_rows"] += 1
        elif len(cells) == width:
            yield row
        else:
            # An editor may trim empty last cells, but no piece of a broken row starts with an id.
            trimmed = unit == "row" or (is_id(cells[0]) and has_arabic("".join(cells)))
            if _filled(cells[width:]) or (len(cells) < width and not trimmed):
                kind = "backslash_quoting" if '\\"' in "".join(cells) else "ragged"
                place = Message(unit, number=line)
                raise FileError(kind, file=file, place=place, width=width, found=len(cells))
            yield line, (cells + [""] * width)[:width]
    notes += [Message(kind, count=count) for kind, count in skipped.items()]
