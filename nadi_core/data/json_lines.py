"""JSON Lines, whose rows need not agree on their keys or types."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from nadi_core.data.arrow import numbers, strings, to_json
from nadi_core.data.chunks import Chunk, Contents, runs
from nadi_core.data.columns import unused_prefix
from nadi_core.data.stream import BYTE_ORDER_MARK
from nadi_core.errors import InputError

_PLAIN_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
# Some exporters leave a tweet's tabs unescaped.
_decode = json.JSONDecoder(strict=False).decode


def read_json_lines(lines: Callable[[], Iterator[str]], file: str) -> Contents:
    """Read `lines` twice: first for the columns and their types, so that none is missed."""
    types: dict[str, set[type]] = {}
    row_count = 0
    for (_, row), _ in _rows(lines(), file):
        row_count += 1
        for key, value in row.items():
            fits = type(value) is not int or -(2**63) <= value < 2**63
            types.setdefault(key, set()).add(type(value) if fits else object)
    types = types or {"text": set()}
    schema = pa.schema([(key, _arrow_type(found)) for key, found in types.items()])

    def chunks() -> Iterator[Chunk]:
        for run in runs(_rows(lines(), file), len(schema)):
            arrays = [_array([row.get(f.name) for _, row in run], f.type) for f in schema]
            yield Chunk(pa.RecordBatch.from_arrays(arrays, schema=schema), [at for at, _ in run])

    return Contents(schema, chunks(), row_count=row_count)


def _rows(lines: Iterator[str], file: str) -> Iterator[tuple[tuple[int, dict[str, Any]], int]]:
    for number, line in enumerate(lines, 1):
        line = line.removeprefix(BYTE_ORDER_MARK)
        if not line.strip():
            continue
        try:
            row = _decode(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise InputError(
                f"{file}, line {number}: not a JSON object. JSON Lines has one on each line."
            )
        yield (number, _flattened(row) if "input" in row else row), len(line)


def _flattened(row: dict[str, Any]) -> dict[str, Any]:
    """nadi's own output with the input's columns on top, as they are in its tables."""
    if not isinstance(row["input"], dict) or "probabilities" not in row:
        return row
    prefix = unused_prefix(row["input"])
    return row["input"] | {prefix + key: value for key, value in row.items() if key != "input"}


def _arrow_type(types: set[type]) -> pa.DataType:
    first, *others = types - {type(None)} or {str}
    # Nested and mixed values stay JSON, which keeps every one of them exact.
    return pa.json_() if others else _PLAIN_TYPES.get(first, pa.json_())


def _array(values: Sequence[Any], type_: pa.DataType) -> pa.Array:
    if type_ == pa.string():
        return strings(values)
    if type_ == pa.json_():
        texts = strings([None if value is None else to_json(value) for value in values])
        return pa.ExtensionArray.from_storage(type_, texts)
    present = np.array([value is not None for value in values])
    dtype = np.float64 if type_ == pa.float64() else np.int64
    filled = np.array([0 if value is None else value for value in values], dtype)
    return numbers(filled, present).cast(type_)
