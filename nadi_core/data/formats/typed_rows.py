"""Records of Python values, which need not agree on their keys or their types, as Arrow columns."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from nadi_core.data.chunks import ORIGINAL, Chunk
from nadi_core.data.stream import Stream
from nadi_core.data.temporary import temporary_file
from nadi_core.support.arrow import python_values, strings, to_json
from nadi_core.support.limits import MAX_JSON_KEYS

# Past this, a float rounds an integer.
_LARGEST_EXACT_FLOAT = 2**53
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


class TypedRows:
    """Rows that wait in a temporary file until every column's type is known."""

    def __init__(self, stream: Stream, example: Mapping[str, Any]) -> None:
        """Start with the keys of `example` as the columns, and its values as a guide to types."""
        self.stream, self._file = stream, stream.enter_context(temporary_file())
        self._kinds = {key: _kinds([value]) for key, value in example.items()}
        self._most_keys, self._rows = max(MAX_JSON_KEYS, len(self._kinds)), 0
        # The latest part stays in memory, so a small file is never written out.
        self._latest: list[tuple[dict[str, pa.Array], Sequence[int]]] = []

    @property
    def schema(self) -> pa.Schema:
        """The columns of the records so far."""
        return pa.schema([(key, _arrow_type(kinds)) for key, kinds in self._kinds.items()])

    def add_records(
        self, lines: Sequence[int], records: Sequence[Mapping[str, Any]], originals: Sequence[Any]
    ) -> None:
        keys, columns = dict.fromkeys(chain.from_iterable(records)), {}
        if len(self._kinds | keys) > self._most_keys:
            raise self.stream.error("too_many_keys", limit=self._most_keys)
        for key in keys:
            values = [record.get(key) for record in records]
            self._kinds.setdefault(key, set()).update(kinds := _kinds(values))
            columns[key] = _array(values, _arrow_type(kinds))
        self._add(lines, columns, strings(originals if self.stream.keeps_originals else ()))

    def add_batch(self, lines: Sequence[int], batch: pa.RecordBatch, originals: pa.Array) -> bool:
        """Add rows that Arrow parsed with `schema`, unless it may have rounded a number."""
        columns = dict(zip(self._kinds, batch.columns, strict=True))
        for key, column in columns.items():
            if column.type == pa.string() and column.null_count < len(column):
                self._kinds[key].add(str)
            elif column.type in (pa.int64(), pa.float64()) and "long" not in self._kinds[key]:
                values = np.frombuffer(column.buffers()[1], str(column.type), len(column))
                if (np.abs(values.astype(float)) >= _LARGEST_EXACT_FLOAT).any():
                    return False
        self._add(lines, columns, originals)
        return True

    def _add(self, lines: Sequence[int], columns: dict[str, pa.Array], originals: pa.Array) -> None:
        self._rows += len(lines)
        self.stream.check(rows=self._rows, columns=len(self._kinds))
        if self.stream.keeps_originals:
            columns[ORIGINAL] = originals
        if self._latest:
            pickle.dump(self._latest.pop(), self._file, pickle.HIGHEST_PROTOCOL)
        self._latest.append((columns, lines))

    def finish(self) -> tuple[pa.Schema, Iterator[Chunk]]:
        self.stream.row_count = self._rows
        schema = self.schema if self._kinds else pa.schema([("text", pa.string())])
        if self.stream.keeps_originals:
            schema = schema.append(pa.field(ORIGINAL, pa.string()))
        return schema, self._chunks(schema)

    def _chunks(self, schema: pa.Schema) -> Iterator[Chunk]:
        end = self._file.tell()
        self._file.seek(0)
        stored = iter(lambda: pickle.load(self._file) if self._file.tell() < end else None, None)
        for columns, lines in chain(stored, self._latest):
            arrays = [_as_type(columns.get(f.name), f.type, len(lines)) for f in schema]
            yield Chunk(pa.record_batch(arrays, schema=schema), lines)


def _kinds(values: Sequence[Any]) -> set[object]:
    kinds = set[object](map(type, values)) - {type(None)}
    integers = [value for value in values if type(value) is int] if int in kinds else [0]
    low, high = min(integers), max(integers)
    if max(-low, high) >= _LARGEST_EXACT_FLOAT:
        kinds.add("long" if low >= -(2**63) and high < 2**63 else object)
    return kinds


def _arrow_type(kinds: set[object]) -> pa.DataType:
    return next((type_ for type_, held in _ARROW_TYPES.items() if kinds <= held), pa.json_())


def _as_type(column: pa.Array | None, type_: pa.DataType, length: int) -> pa.Array:
    if column is None:
        return pa.nulls(length, type_)
    return column if column.type == type_ else _array(python_values(column), type_)


def _array(values: Sequence[Any], type_: pa.DataType) -> pa.Array:
    """Build a column without `pyarrow.array`, which imports pandas, where that can be done."""
    if type_ == pa.string():
        return strings(values)
    if type_ == pa.json_():
        return type_.wrap_array(strings([None if v is None else to_json(v) for v in values]))
    if pa.types.is_time(type_) or pa.types.is_duration(type_):
        return pa.array(values, type_)
    return strings([None if value is None else str(value) for value in values]).cast(type_)
