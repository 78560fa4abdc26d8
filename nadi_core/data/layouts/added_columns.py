"""Columns that are filled from paths into a table's other columns, as a layout or a user asks."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import pyarrow as pa

from nadi_core.data.columns import Role, is_label, is_sentence
from nadi_core.data.layouts.exports import layout_of, may_have_roles, values_at
from nadi_core.support.arrow import cell_text, python_values, strings


def layout_paths(rows: pa.RecordBatch, text_keys: Sequence[str]) -> dict[Role, list[str]]:
    """Return each role's paths in a table whose first rows are these, if it has a known layout.

    `text_keys` are the keys under which its records of no known layout had their texts.
    """
    names, found = rows.schema.names, {}
    if may_have_roles(names):
        values = zip(*map(python_values, rows.columns), strict=True)
        layouts = (layout_of(dict(zip(names, row, strict=True))) for row in values)
        roles = next((layout.roles for layout in layouts if layout and layout.roles), {})
        found = {role: [p for p in roles[role].split() if _steps(p, rows)] for role in roles}
    if len(text_keys) > 1 or found.get("text"):
        keys = [key for key in text_keys if key in names]
        found["text"] = list(dict.fromkeys([*found.get("text", []), *keys]))
    return {role: paths for role, paths in found.items() if paths}


def _steps(path: str, rows: pa.RecordBatch) -> list[str]:
    """Return a path's column and then its keys, or nothing if the table cannot have the path."""
    names, (name, *keys) = rows.schema.names, path.partition("+")[0].split(".")
    if path in names:
        return [path]
    if name not in names:
        return []
    type_ = rows.schema.field(name).type
    is_nested = pa.types.is_nested(type_) or isinstance(type_, pa.JsonType)
    return [name, *keys] if is_nested or not keys else []


def added_column(rows: pa.RecordBatch, paths: Sequence[str]) -> pa.Array:
    """Return each row's value at the first of the paths that has one. `a+b` is both, in turn."""
    found, values_of = [""] * len(rows), cache(lambda name: python_values(rows[name]))
    for path in paths:
        unfilled = [row for row, text in enumerate(found) if not text]
        parts = [path] if path in rows.schema.names else path.split("+")
        for name, *keys in filter(None, (_steps(part, rows) for part in parts)):
            values = values_of(name) if unfilled else []
            for row in unfilled:
                if values[row] is not None and (text := one_cell(values[row], keys)):
                    found[row] = f"{found[row]}\n{text}" if found[row] else text
    return strings(found)


def one_cell(value: Any, keys: Sequence[str] = ()) -> str:
    """Return the plain values at a path as one text. Of several tags, keep the known labels."""
    # Most paths lead through objects alone, or nowhere.
    while keys and type(value) is dict:
        value, keys = value.get(keys[0]), keys[1:]
    if type(value) is not list:
        return "" if keys or type(value) is dict else cell_text(value)
    values = (each for each in values_at(value, keys) if not isinstance(each, dict))
    texts = list(dict.fromkeys(filter(None, map(cell_text, values))))
    if len(texts) < 2 or any(map(is_sentence, texts)):
        return "\n".join(texts)
    return ", ".join(list(filter(is_label, texts)) or texts)
