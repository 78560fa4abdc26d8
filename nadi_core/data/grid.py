"""Rows of cells as a table: finding the header under a title, and passing over the gaps."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import pyarrow as pa

from nadi_core.data.arrow import strings
from nadi_core.data.chunks import Chunk, Contents, distinct_names, runs
from nadi_core.data.columns import Columns, has_arabic, is_id, is_label, mostly, usual_role
from nadi_core.errors import InputError

# A line number and the cells of the row that starts there. A gap has no cells.
Row = tuple[int, list[str]]

SAMPLE_ROWS = 200
_TITLE_ROWS = 20


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_key(cell: str) -> bool:
    return is_id(cell) or is_label(cell)


def named_header(rows: Sequence[list[str]], columns: Columns) -> int | None:
    """The position of the row that has the most usual or asked-for column names."""
    asked = {name.casefold() for name in (columns.text, columns.id, columns.label) if name}

    def known_names(cells: list[str]) -> int:
        names = [cell.strip().casefold() for cell in cells if not is_id(cell)]
        return sum(usual_role(name) is not None or name in asked for name in names)

    best, best_rank, widest_above = None, (0, 0), 0
    for position, cells in enumerate(rows[:_TITLE_ROWS]):
        rank = (known_names(cells), _filled(cells))
        # What lies above a header is dropped, so it must be plainly a title and not data.
        under_title = rank[0] > 1 or rank[1] > widest_above
        is_data = rank[0] == 1 and not _names_columns(cells)
        if rank[0] and under_title and not is_data and rank > best_rank:
            best, best_rank = position, rank
        widest_above = max(widest_above, rank[1])
        if rank[0] > 1:
            break
    return best


def _names_columns(cells: list[str]) -> bool:
    # One tweet that reads "text" is no header, but `sentence` with 18 countries is.
    keys = sum(map(_is_key, cells))
    return not (keys == 1 and _filled(cells) <= 3)


def _unusual_header(rows: Sequence[list[str]]) -> int | None:
    """The position of a header of unknown names: a full row unlike the rows below it."""
    width = max(map(_filled, rows), default=0)
    first = next((at for at, cells in enumerate(rows) if _filled(cells) > 1), None)
    if first is None or first >= _TITLE_ROWS or _filled(rows[first]) < width - 1:
        return None
    cells, below = rows[first], [row for row in rows[first + 1 :] if len(row) == len(rows[first])]
    if sum(map(is_label, cells)) > 1 and not any(is_label(c) for row in below for c in row):
        return first
    if any(map(_is_key, cells)) or any(has_arabic(c) and len(c.split()) > 3 for c in cells):
        return None
    keyed = any(mostly(_is_key, column) for column in zip(*below, strict=True))
    return first if keyed or not any(map(has_arabic, cells)) else None


def read_grid(rows: Iterator[Row], columns: Columns, file: str, unit: str = "line") -> Contents:
    """The table in `rows`, with every cell a string."""
    sample = list(islice(rows, SAMPLE_ROWS))
    grid = [cells for _, cells in sample]
    header = None if columns.lines else named_header(grid, columns)
    if header is None:
        header = _unusual_header(grid)
    notes = []
    if header is None:
        given = [""] * len(next((cells for cells in grid if cells), [""]))
        body = sample
    else:
        given, body = [cell.strip() for cell in grid[header]], sample[header + 1 :]
        if any(map(_filled, grid[:header])):
            notes.append(f"Skipped the title above the header on {unit} {sample[header][0]}.")
    width = len(given)
    if unit == "row":
        # A sheet's row ends at its last filled cell.
        width = max([width, *(len(cells) for _, cells in body)])
        given += [""] * (width - len(given))
    # Spreadsheets pad their rows with empty columns.
    while width > 1 and not given[width - 1] and not any(_filled(c[width - 1 :]) for _, c in body):
        width -= 1
    names = distinct_names(given[:width]) if header is not None or width > 1 else ["text"]
    schema = pa.schema([(name, pa.string()) for name in names])
    header_cells = None if header is None else grid[header]
    table_rows = _even_rows(chain(body, rows), width, header_cells, f"{file}, {unit}", notes)
    chunks = (_chunk(run, schema) for run in runs(table_rows))
    return Contents(schema, chunks, named=header is not None, unit=unit, notes=notes)


def _even_rows(
    rows: Iterable[Row], width: int, header: list[str] | None, place: str, notes: list[str]
) -> Iterator[tuple[Row, int]]:
    gaps = 0
    for line, cells in rows:
        # With one column, an empty line is an empty text, so that answers line up with lines.
        if width > 1 and (not cells or cells == header):
            gaps += 1
            continue
        if len(cells) != width:
            if _filled(cells[width:]) or not (len(cells) > width or _may_pad(cells, place)):
                raise InputError(
                    f"{place} {line}: {len(cells)} cells where the table has {width}. A text that "
                    "holds the separator or a line break must be in double quotes."
                )
            cells = (cells + [""] * width)[:width]
        yield (line, cells), sum(map(len, cells))
    if gaps:
        notes.append(f"Skipped {gaps:,} empty or repeated header row{'s' * (gaps > 1)}.")


def _may_pad(cells: list[str], place: str) -> bool:
    """Whether a short row has only lost its empty last cells, and is no piece of a broken one."""
    return not cells or place.endswith("row") or (is_id(cells[0]) and has_arabic("".join(cells)))


def _chunk(run: list[Row], schema: pa.Schema) -> Chunk:
    lines, rows = zip(*run, strict=True)
    arrays = [strings(column) for column in zip(*rows, strict=True)]
    return Chunk(pa.RecordBatch.from_arrays(arrays, schema=schema), lines)
