"""Building Arrow arrays from Python and NumPy values, and turning Arrow arrays into text.

`pyarrow.array` imports pandas, which would be a large part of a short run, so the arrays here are
built from their buffers. `pyarrow.compute` is slow to import too, and is left until it is needed.
"""

import base64
import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date, time
from functools import reduce
from itertools import chain, count
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nadi_core.support.arrays import Ints, Mask

# This metadata marks a field whose values are float32 probabilities.
PROBABILITY = {b"nadi": b"probability"}
# JSON allows these inside a string, but many readers of JSON Lines would split a line at them.
_OTHER_LINE_BREAKS = "\x85\u2028\u2029"
_NEEDS_ESCAPES = rf'["\\\x00-\x1f{_OTHER_LINE_BREAKS}]'


def _validity(present: Mask | None) -> pa.Buffer | None:
    return None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))


def _offsets(lengths: Ints) -> pa.Buffer:
    return pa.py_buffer(np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32))


def numbers(values: NDArray[Any], present: Mask | None = None) -> pa.Array:
    """Return a column of numbers, which is null wherever `present` is false."""
    buffers = [_validity(present), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def strings(values: Sequence[str | None]) -> pa.Array:
    """Return a column of strings. Half of a surrogate pair, as a cut emoji leaves, becomes `?`."""
    if not any(values) and "" not in values:
        return pa.nulls(len(values), pa.string())
    present = None if all(values) else np.array([value is not None for value in values])
    texts: Sequence[Any] = values if present is None else [value or "" for value in values]
    if (whole := "".join(texts)).isascii():
        data = whole.encode()
    else:
        data = b"".join(texts := [text.encode("utf-8", "replace") for text in texts])
    buffers = [_validity(present), _offsets(np.fromiter(map(len, texts), int)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def lookup(names: Sequence[str | None], positions: Ints) -> pa.Array:
    """Return the column of `names[position]`, without making a Python string for each row."""
    encoded = [(name or "").encode() for name in names]
    lengths = np.array([len(name) for name in encoded])[positions]
    padded = np.array(encoded)[positions[lengths > 0]].view(np.uint8)
    present = np.array([name is not None for name in names])[positions]
    buffers = [_validity(present), _offsets(lengths), pa.py_buffer(padded[padded != 0])]
    return pa.Array.from_buffers(pa.string(), len(positions), buffers)


def lists(items: pa.Array, lengths: Ints) -> pa.Array:
    """Return a column of lists, by cutting `items` into consecutive runs of these `lengths`."""
    buffers = [None, _offsets(lengths)]
    return pa.Array.from_buffers(pa.list_(items.type), len(lengths), buffers, children=[items])


def _jsonable(value: object) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date | time) else str(value)


to_json = json.JSONEncoder(ensure_ascii=False, default=_jsonable).encode


def cell_text(value: object) -> str:
    """Return a cell's value as text. A whole number has no `.0`, and a missing value is empty."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return to_json(value) if isinstance(value, list | dict | bool) else _jsonable(value)


def python_values(column: pa.Array) -> list[Any]:
    """Return a column's values as Python objects. Those of a JSON column are parsed."""
    values: list[Any] = column.to_pylist()
    if isinstance(column.type, pa.JsonType):
        return [None if value is None else json.loads(value) for value in values]
    return values


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def utf8(column: pa.Array) -> tuple[memoryview, Ints]:
    """Return the UTF-8 bytes of a column of strings, and the n + 1 offsets of its n strings."""
    _, offsets, data = column.buffers()
    dtype = np.int64 if pa.types.is_large_string(column.type) else np.int32
    ends = np.frombuffer(offsets, dtype)[column.offset : column.offset + len(column) + 1]
    return memoryview(data or b"")[ends[0] : ends[-1]], ends - ends[0]


def has_any(column: pa.Array, wanted: bytes) -> Mask:
    """Return which strings contain any of the `wanted` bytes."""
    data, offsets = utf8(column)
    marks = reduce(np.logical_or, (np.frombuffer(data, np.uint8) == byte for byte in wanted))
    found = np.zeros(len(column), bool)
    found[np.searchsorted(offsets, np.flatnonzero(marks), "right") - 1] = True
    return found


def cell_texts(column: pa.Array) -> list[str]:
    """Return the `cell_text` of each value."""
    values = python_values(column)
    if is_text(column) and not column.null_count:
        return values
    plain = pa.types.is_integer(column.type) and not column.null_count
    return list(map(str, values) if plain else map(cell_text, values))


def scalar(text: str) -> pa.Scalar:
    return strings([text])[0]


def joined(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    """Join columns of strings and fixed strings, row by row. A null counts as empty."""
    import pyarrow.compute as pc

    pieces = (scalar(part) if isinstance(part, str) else part for part in (*parts, separator))
    return pc.binary_join_element_wise(*pieces, null_handling="replace")


def items_joined(column: pa.Array, separator: str) -> pa.Array:
    """Join each list of strings into one string."""
    import pyarrow.compute as pc

    return pc.binary_join(column, scalar(separator))


def json_values(column: pa.Array) -> pa.Array:
    """Return each value as JSON text on one line. NaN, which JSON cannot hold, becomes null."""
    import pyarrow.compute as pc

    if pa.types.is_floating(column.type):
        floats = column.cast(pa.float64())
        # Arrow prints 1.0 as 1, which would be read back as an integer.
        is_whole_or_nan = pc.or_(pc.equal(pc.floor(floats), floats), pc.is_nan(floats))
        texts = _redone_in_python(floats.cast(pa.string()), floats, is_whole_or_nan)
    elif pa.types.is_integer(column.type):
        texts = column.cast(pa.string())
    elif is_text(column):
        quoted = joined('"', column.cast(pa.string()), '"')
        texts = _redone_in_python(quoted, column, pc.match_substring_regex(column, _NEEDS_ESCAPES))
    elif column.type == pa.list_(pa.string()) and not column.null_count:
        items = pa.ListArray.from_arrays(column.offsets, json_values(column.values))
        texts = joined("[", items_joined(items, ", "), "]")
    else:
        texts = strings(list(map(_one_line_json, python_values(column))))
    return texts.fill_null(scalar("null"))


def _redone_in_python(texts: pa.Array, column: pa.Array, wrong: pa.Array) -> pa.Array:
    """Write the JSON of the `wrong` rows afresh. Where that mask is null, so is the row."""
    import pyarrow.compute as pc

    if wrong.false_count == len(wrong):
        return texts
    values = column.filter(wrong).dictionary_encode()
    right = strings(list(map(_one_line_json, values.dictionary.to_pylist())))
    return pc.replace_with_mask(texts, wrong, right.take(values.indices))


def _one_line_json(value: object) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return "null"
    text = to_json(value)
    for line_break in filter(text.__contains__, _OTHER_LINE_BREAKS):
        text = text.replace(line_break, f"\\u{ord(line_break):04x}")
    return text


def json_objects(values: Mapping[str, pa.Array]) -> pa.Array:
    """Return a JSON object for each row, given a column of JSON text for each key."""
    keys = (f"{', ' * bool(at)}{_one_line_json(name)}: " for at, name in enumerate(values))
    return joined("{", *chain.from_iterable(zip(keys, values.values(), strict=True)), "}")


def unused_prefix(names: Collection[str]) -> str:
    """Return the prefix for added columns: `nadi_`, or `nadi_2_` and so on if that is taken."""
    prefixes = ("nadi_" if run == 1 else f"nadi_{run}_" for run in count(1))
    return next(p for p in prefixes if not any(re.match(rf"{p}\D", name) for name in names))
