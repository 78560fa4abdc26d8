"""What the reader of every format gives: a schema, and rows a chunk at a time."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from typing import Any, TypeVar

import pyarrow as pa

from nadi_core.data.stream import Stream
from nadi_core.support.arrow import strings, to_json
from nadi_core.text.normalising import BATCH_ROWS

# Long texts end a chunk sooner, so that memory stays flat.
CHUNK_ROWS = BATCH_ROWS
CHUNK_BYTES = 16_000_000
# The first rows, from which a file's layout and columns are told.
SAMPLE_ROWS = 200

# A line number and the cells of the row that starts there. An empty row has no cells.
Row = tuple[int, list[str]]
_Item = TypeVar("_Item")

# The types of values that each type of column holds exactly. The first that fits is taken. A
# "long" is an integer that a float would round. Any other mixture, and nested values, stay JSON.
_ARROW_TYPES: dict[pa.DataType, set[object]] = {
    pa.string(): {str},
    pa.bool_(): {bool},
    pa.int64(): {int, "long"},
    pa.float64(): {int, float},
    pa.date32(): {date},
    pa.timestamp("us"): {date, datetime},
    pa.time64("us"): {time},
    pa.duration("us"): {timedelta},
}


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


Contents = tuple[pa.Schema, Iterator[Chunk]]


def resized(parts: Iterable[Chunk]) -> Iterator[Chunk]:
    """Small chunks joined and large ones cut, so that each is about half full or more."""
    remaining = iter(parts)
    for first in remaining:
        held, rows, size = [first], len(first.rows), first.rows.nbytes
        while 2 * rows < CHUNK_ROWS and 2 * size < CHUNK_BYTES and (part := next(remaining, None)):
            held.append(part)
            rows, size = rows + len(part.rows), size + part.rows.nbytes
        whole, step = Chunk.join(held), rows // (1 + rows // (CHUNK_ROWS + 1)) + 1
        for start in range(0, rows, step):
            yield Chunk(whole.rows[start : start + step], whole.lines[start : start + step])


def _runs(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, SAMPLE_ROWS)), [])


def text_contents(names: Sequence[str], rows: Iterable[Row]) -> Contents:
    """Rows that have a string for each name."""
    schema = pa.schema([(name, pa.string()) for name in names])

    def chunk(run: list[Row]) -> Chunk:
        lines, cells = zip(*run, strict=True)
        columns = list(map(strings, zip(*cells, strict=True)))
        return Chunk(pa.record_batch(columns, schema=schema), lines)

    return schema, map(chunk, _runs(rows))


def typed_contents(
    stream: Stream, records: Iterable[tuple[int, Mapping[str, Any]]], names: Sequence[str] = ()
) -> Contents:
    """Numbered records of Python values, which need not agree on their keys or their types.

    They wait in a nameless temporary file while every column's type is found.
    """
    waiting = stream.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    kinds: dict[str, set[object]] = {name: set() for name in names}
    stream.row_count = 0
    for run in _runs(records):
        for key, value in chain.from_iterable(record.items() for _, record in run):
            kinds.setdefault(key, set()).add(_kind(value))
        stream.row_count += len(run)
        stream.check(rows=stream.row_count, columns=len(kinds))
        pickle.dump(run, waiting)
    pickle.dump([], waiting)
    waiting.seek(0)
    fields = [(key, _arrow_type(found - {type(None)})) for key, found in kinds.items()]
    schema = pa.schema(fields or [("text", pa.string())])

    def chunk(run: list[tuple[int, Mapping[str, Any]]]) -> Chunk:
        columns = [_array([record.get(f.name) for _, record in run], f.type) for f in schema]
        return Chunk(pa.record_batch(columns, schema=schema), [line for line, _ in run])

    return schema, map(chunk, iter(lambda: pickle.load(waiting), []))


def _kind(value: object) -> object:
    if type(value) is int and abs(value) > 2**53:
        return "long" if -(2**63) <= value < 2**63 else object
    return type(value)


def _arrow_type(kinds: set[object]) -> pa.DataType:
    return next((type_ for type_, held in _ARROW_TYPES.items() if kinds <= held), pa.json_())


def _array(values: Sequence[Any], type_: pa.DataType) -> pa.Array:
    if pa.types.is_time(type_) or pa.types.is_duration(type_):
        return pa.array(values, type_)
    as_text = to_json if type_ == pa.json_() else str
    return strings([None if value is None else as_text(value) for value in values]).cast(type_)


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
