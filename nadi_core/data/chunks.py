"""What the reader of every format gives: a schema, and rows a chunk at a time."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from nadi_core.data.arrow import numbers, strings, to_json
from nadi_core.data.stream import Stream

# The model's own batch size. Long texts end a chunk sooner, so that memory stays flat.
CHUNK_ROWS = 16_384
CHUNK_BYTES = 16_000_000
# The first rows, from which a file's layout and columns are told.
SAMPLE_ROWS = 200

_Row = TypeVar("_Row")
# The types of a column's values, and the column that holds them all. Any other mixture, and nested
# values, stay JSON, which keeps every one of them exact.
_ARROW_TYPES = {
    frozenset(): pa.string(),
    frozenset([str]): pa.string(),
    frozenset([bool]): pa.bool_(),
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
    frozenset([date]): pa.date32(),
    frozenset([datetime]): pa.timestamp("us"),
    frozenset([date, datetime]): pa.timestamp("us"),
    frozenset([time]): pa.time64("us"),
    frozenset([timedelta]): pa.duration("us"),
}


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
    # What a place in the file is called in a message: line, row or record.
    unit: str = "line"
    # Known only where the format records it, or has been read through.
    row_count: int | None = None
    # What was passed over, such as a title. It grows as the chunks are read.
    notes: list[str] = field(default_factory=list)
    # The tables that the file holds, and which this is: sheets, zipped files or lists of records.
    sheets: Sequence[str] = ()
    sheet: str | None = None


def runs(sized_rows: Iterable[tuple[_Row, int]]) -> Iterator[list[_Row]]:
    """Runs of one chunk each, from rows and their lengths in characters."""
    run: list[_Row] = []
    total = 0
    for row, length in sized_rows:
        run.append(row)
        total += 2 * length
        if len(run) == CHUNK_ROWS or total > CHUNK_BYTES:
            yield run
            run, total = [], 0
    if run:
        yield run


def full_chunks(parts: Iterable[Chunk]) -> Iterator[Chunk]:
    """Small chunks joined, until each is at least half full."""
    remaining = iter(parts)
    for first in remaining:
        held, lines, size = [first.rows], list(first.lines), first.rows.nbytes
        while 2 * len(lines) < CHUNK_ROWS and 2 * size < CHUNK_BYTES:
            if (part := next(remaining, None)) is None:
                break
            held.append(part.rows)
            lines += part.lines
            size += part.rows.nbytes
        yield Chunk(pa.concat_batches(held), lines) if len(held) > 1 else first


def typed_contents(
    stream: Stream, records: Iterable[tuple[int, Mapping[str, Any]]], names: Sequence[str] = ()
) -> Contents:
    """Numbered records of Python values, which need not agree on their keys or their types.

    They wait in a nameless temporary file while every column's type is found.
    """
    waiting = stream.closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    types: dict[str, set[type]] = {name: set() for name in names}
    widest: dict[str, int] = {}
    row_count = 0
    for row_count, (line, record) in enumerate(records, 1):
        for key, value in record.items():
            types.setdefault(key, set()).add(type(value))
            if type(value) is int and abs(value) > 2**53:
                widest[key] = max(widest.get(key, 0), value, -value - 1)
        stream.check_shape(row_count, len(types))
        waiting.write(pickle.dumps((line, record)))
    fields = [(key, _arrow_type(found, widest.get(key, 0))) for key, found in types.items()]
    schema = pa.schema(fields or [("text", pa.string())])

    def sized() -> Iterator[tuple[tuple[int, Mapping[str, Any]], int]]:
        end = waiting.seek(0)
        for _ in range(row_count):
            start, row, end = end, pickle.load(waiting), waiting.tell()
            yield row, (end - start) // 2 + 8 * len(schema)

    def chunk(run: list[tuple[int, Mapping[str, Any]]]) -> Chunk:
        arrays = [_array([row.get(f.name) for _, row in run], f.type) for f in schema]
        return Chunk(pa.RecordBatch.from_arrays(arrays, schema=schema), [at for at, _ in run])

    return Contents(schema, map(chunk, runs(sized())), row_count=row_count)


def _arrow_type(types: set[type], widest: int) -> pa.DataType:
    exact = widest < 2**63 and not (widest and float in types)
    return _ARROW_TYPES.get(frozenset(types - {type(None)}), pa.json_()) if exact else pa.json_()


def _array(values: Sequence[Any], type_: pa.DataType) -> pa.Array:
    if type_ == pa.string():
        return strings(values)
    if type_ == pa.json_():
        texts = strings([None if value is None else to_json(value) for value in values])
        return pa.ExtensionArray.from_storage(type_, texts)
    if pa.types.is_timestamp(type_):
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    if pa.types.is_temporal(type_):
        return pa.array(values, type_)
    present = np.array([value is not None for value in values])
    dtype = np.float64 if type_ == pa.float64() else np.int64
    filled = np.array([0 if value is None else value for value in values], dtype)
    return numbers(filled, present).cast(type_)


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
