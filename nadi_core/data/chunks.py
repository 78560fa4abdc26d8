"""What the reader of every format gives: a schema, and rows a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import pyarrow as pa

# The model's own batch size. Long texts end a chunk sooner, so that memory stays flat.
CHUNK_ROWS = 16_384
CHUNK_BYTES = 16_000_000
_CELL_BYTES = 16

_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Chunk:
    """Some rows, and the line (or row) of the file that each starts on."""

    rows: pa.RecordBatch
    lines: Sequence[int]


@dataclass
class Contents:
    schema: pa.Schema
    chunks: Iterator[Chunk]
    # False where the file has no header row, and the names are made up.
    named: bool = True
    # What a place in the file is called in a message.
    unit: str = "line"
    # Known only where the format records it.
    row_count: int | None = None
    share_read: Callable[[], float | None] = lambda: None
    # What was passed over, such as a title. It grows as the chunks are read.
    notes: list[str] = field(default_factory=list)


def runs(sized_rows: Iterable[tuple[_Row, int]], width: int) -> Iterator[list[_Row]]:
    """Runs of one chunk each, from rows of `width` cells and their lengths in characters."""
    run: list[_Row] = []
    total = 0
    for row, length in sized_rows:
        run.append(row)
        total += 2 * length + _CELL_BYTES * width
        if len(run) == CHUNK_ROWS or total > CHUNK_BYTES:
            yield run
            run, total = [], 0
    if run:
        yield run


def distinct_names(names: Iterable[str]) -> list[str]:
    """Column names, with blank ones filled in and repeated ones numbered."""
    taken: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = first = given or f"column_{position}"
        copy = 1
        while name in taken:
            copy += 1
            name = f"{first} ({copy})"
        taken[name] = None
    return list(taken)
