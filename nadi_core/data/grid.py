"""Rows of cells as a table: finding the header under a title, and passing over the gaps."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import pyarrow as pa

from nadi_core.data.arrow import strings
from nadi_core.data.chunks import Chunk, Contents, distinct_names, runs
from nadi_core.data.columns import Columns, has_arabic, is_id, is_label, mostly, usual_role
from nadi_core.errors import InputError

# A line number and the cells of the row that starts there. An empty row has no cells.
Row = tuple[int, list[str]]

SAMPLE_ROWS = 200
_TITLE_ROWS = 20


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def is_key(cell: str) -> bool:
    """True of an id or a label, which no header and no tweet is."""
    return is_id(cell) or is_label(cell)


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


def _unusual_header(grid: Sequence[list[str]]) -> int | None:
    """The position of a header of unknown names: the first full row, if unlike those below it."""
    first = next((at for at, cells in enumerate(grid[:_TITLE_ROWS]) if _filled(cells) > 1), None)
    if first is None or _filled(grid[first]) < max(map(_filled, grid)) - 1:
        return None
    cells = grid[first]
    below = list(zip(*(row for row in grid[first + 1 :] if len(row) == len(cells)), strict=True))
    if sum(map(is_label, cells)) > 1 and not any(map(is_label, chain(*below))):
        return first
    recurs = any(cell and cell in column for cell, column in zip(cells, below, strict=False))
    if recurs or any(is_key(c) or (has_arabic(c) and len(c.split()) > 3) for c in cells):
        return None
    keyed = any(mostly(is_key, column) for column in below)
    return first if keyed or not any(map(has_arabic, cells)) else None


def read_grid(rows: Iterator[Row], columns: Columns, file: str, *, sheet: bool = False) -> Contents:
    """The table in `rows`, with every cell a string. A sheet's rows end at their last value."""
    unit = "row" if sheet else "line"
    sample = list(islice(rows, SAMPLE_ROWS))
    grid = [cells for _, cells in sample]
    named = None if columns.lines else named_header(grid, columns)
    at = _unusual_header(grid) if named is None else named
    header, start = ([], 0) if at is None else (grid[at], at + 1)
    names = _names(header, grid[start:], sheet=sheet)
    notes = []
    if at is not None and (named is None or len(names) == 1 or any(grid[:at])):
        title = ", and skipped the title above it" if any(grid[:at]) else ""
        notes.append(f"Took {unit} {sample[at][0]} as the header{title}.")
    body = chain(sample[start:], rows)
    kept = _without_gaps(body, header, notes) if len(names) > 1 else _up_to_last_text(body, notes)
    even = _evened(kept, len(names), f"{file}, {unit}", pad=sheet)
    schema = pa.schema([(name, pa.string()) for name in names])
    chunks = (_chunk(run, schema) for run in runs(even, len(names)))
    return Contents(schema, chunks, named=at is not None, unit=unit, notes=notes)


def _names(header: list[str], body: Sequence[list[str]], *, sheet: bool) -> list[str]:
    widths = Counter(len(cells) for cells in body if cells) or Counter([1])
    width = max(len(header), *widths) if sheet else len(header) or widths.most_common()[0][0]
    names = [cell.strip() for cell in header] + [""] * (width - len(header))
    # Spreadsheets pad their rows with empty columns.
    while len(names) > 1 and not names[-1] and not any(_filled(c[len(names) - 1 :]) for c in body):
        names.pop()
    return ["text"] if names == [""] else distinct_names(names)


def _without_gaps(rows: Iterable[Row], header: list[str], notes: list[str]) -> Iterator[Row]:
    skipped: Counter[str] = Counter()
    for row in rows:
        if row[1] and row[1] != header:
            yield row
        else:
            skipped["Repeated headers" if row[1] else "Empty rows"] += 1
    notes += [f"{what} skipped: {count:,}." for what, count in skipped.items()]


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
        notes.append(f"Empty lines skipped at the end: {blanks:,}.")


def _evened(rows: Iterable[Row], width: int, place: str, *, pad: bool) -> Iterator[tuple[Row, int]]:
    """Rows of `width` cells, and their lengths."""
    for line, cells in rows:
        if len(cells) != width:
            # An editor may trim empty last cells, but no piece of a broken row starts with an id.
            trimmed = pad or (is_id(cells[0]) and has_arabic("".join(cells)))
            if _filled(cells[width:]) or (len(cells) < width and not trimmed):
                raise InputError(
                    f"{place} {line}: expected {width} cells and found {len(cells)}. "
                    "A text that holds the separator or a line break must be in double quotes."
                )
            cells = (cells + [""] * width)[:width]
        yield (line, cells), sum(map(len, cells))


def _chunk(run: list[Row], schema: pa.Schema) -> Chunk:
    lines, rows = zip(*run, strict=True)
    arrays = [strings(column) for column in zip(*rows, strict=True)]
    return Chunk(pa.RecordBatch.from_arrays(arrays, schema=schema), lines)
