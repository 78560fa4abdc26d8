"""What the reader of every format gives: a schema, and rows a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

import pyarrow as pa

from nadi_core.support.arrow import strings

CHUNK_ROWS = 16_384
# Long texts end a chunk sooner, so that memory stays flat.
CHUNK_BYTES = 4_000_000
# The first rows, from which a file's header and columns are told.
SAMPLE_ROWS = 200
# The name of a last column that holds each record as the file had it, if that was asked for.
ORIGINAL = "\0original"

# The line on which a row starts, its cells, and the row as the file had it. An empty row has no
# cells.
Row = tuple[int, list[str], Any]
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Chunk:
    """Some rows, and the line (or row) of the file that each starts on."""

    rows: pa.RecordBatch
    lines: Sequence[int]

    @classmethod
    def join(cls, parts: Sequence["Chunk"]) -> "Chunk":
        if len(parts) == 1:
            return parts[0]
        lines = list(chain.from_iterable(part.lines for part in parts))
        return cls(pa.concat_batches([part.rows for part in parts]), lines)


@dataclass
class Contents:
    """A file's rows, and what its format knows about them."""

    # csv, lines, chat, subtitles, json, jsonl, xlsx or parquet.
    format: str
    schema: pa.Schema
    chunks: Iterator[Chunk]
    # False if the file has no header, so that the names of the columns are made up.
    named: bool = True
    # For writing records as they were: a text file's encoding, and what precedes its records.
    encoding: str = "utf_8"
    preamble: str = ""
    # What a workbook's cells look like, as an `xlsx.Looks`.
    looks: Any = None
    # The keys under which JSON records had their texts, best first.
    text_keys: Sequence[str] = ()


def resized(parts: Iterable[Chunk]) -> Iterator[Chunk]:
    """Join small chunks and cut large ones, so that each is about half full or more."""
    remaining = iter(parts)
    for first in remaining:
        held, rows, size = [first], len(first.rows), first.rows.get_total_buffer_size()
        while 2 * rows < CHUNK_ROWS and 2 * size < CHUNK_BYTES and (part := next(remaining, None)):
            held.append(part)
            rows, size = rows + len(part.rows), size + part.rows.get_total_buffer_size()
        pieces = 1 + max(rows // (CHUNK_ROWS + 1), size // (2 * CHUNK_BYTES))
        whole, step = Chunk.join(held), rows // pieces + 1
        for start in range(0, rows, step):
            yield Chunk(whole.rows[start : start + step], whole.lines[start : start + step])


def batched(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def text_schema(names: Sequence[str], *, originals: bool) -> pa.Schema:
    return pa.schema([(name, pa.string()) for name in [*names, *[ORIGINAL] * originals]])


def text_chunks(schema: pa.Schema, rows: Iterable[Row]) -> Iterator[Chunk]:
    """Turn rows that have a string for each column into chunks."""
    for run in batched(rows, SAMPLE_ROWS):
        lines, cells, originals = zip(*run, strict=True)
        columns = [*zip(*cells, strict=True), originals][: len(schema)]
        yield Chunk(pa.record_batch(list(map(strings, columns)), schema=schema), lines)


def distinct_names(names: Iterable[str]) -> list[str]:
    """Return column names with the blank ones filled in and the repeated ones numbered."""
    taken: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = first = given or f"column_{position}"
        copy = 1
        while name in taken or name == ORIGINAL:
            copy += 1
            name = f"{first} ({copy})"
        taken[name] = None
    return list(taken)
