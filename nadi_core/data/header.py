"""Which of a table's columns holds the text, the id, the label, and so on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from nadi_core.data.columns import (
    NO_COLUMN,
    Role,
    has_arabic,
    is_id,
    is_label,
    is_mark,
    mostly,
    name_key,
    usual_names,
    usual_role,
)
from nadi_core.data.mending import mended
from nadi_core.data.messages import FileError, Message
from nadi_core.labels import known_code
from nadi_core.support.arrow import cell_texts, python_values


@dataclass
class Header:
    """A table's column names, with its first `rows` as evidence of what they hold."""

    file: str
    rows: pa.RecordBatch
    # False if the file has no header, so that the names are made up.
    named: bool = True
    # The path of the records in their file, with which a dotted path may start.
    under: str | None = None
    # The columns that the file's layout names.
    known: Mapping[Role, str] = field(default_factory=dict)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.rows.schema.names)

    @cached_property
    def sample(self) -> dict[str, list[str]]:
        """Each column's first cells, as text."""
        return {name: list(map(mended, cell_texts(self.rows[name]))) for name in self.names}

    @cached_property
    def flat(self) -> list[str]:
        """The columns of plain values, as against objects, lists and bytes."""
        return [name for name in self.names if not _is_nested(self.rows[name])]

    @cached_property
    def choices(self) -> list[str]:
        """Every column and dotted path that holds plain values."""
        nested = (name for name in self.names if name not in self.flat)
        inner = (path for name in nested for path in _paths(python_values(self.rows[name]), name))
        return list(dict.fromkeys([*self.flat, *inner]))

    @cached_property
    def own_prefix(self) -> str:
        """In nadi's own output, what the latest run's columns start with; otherwise empty."""
        runs = [name for name in self.names if re.fullmatch(r"nadi_(\d+_)?dialect", name)]
        return runs[-1].removesuffix("dialect") if runs else ""

    @cached_property
    def country_columns(self) -> dict[str, str]:
        """Each country's column of yes or no, in NADI 2024's layout; none in any other."""
        names = {name: code for name in self.names if (code := known_code(name))}
        marked = [name for name in names if mostly(is_mark, self.sample[name])]
        # A country may be left unjudged in all the first rows.
        found = {names[n]: n for n in names if n in marked or not "".join(self.sample[n]).strip()}
        return found if len(found) > 1 and marked else {}

    def column(self, asked: str, role: Role | None = None) -> str:
        """Return the column of this name, in any case, or the one at this position."""
        asked = asked if asked in self.names else self.relative(asked)
        found = [name for name in self.names if name == asked]
        found += [name for name in self.names if name_key(name) == name_key(asked) != ""]
        found += [name for position, name in enumerate(self.names, 1) if str(position) == asked]
        found += [column for known, column in self.known.items() if known == asked]
        if not found:
            raise self.refusal("unknown_column", role, asked=asked)
        return found[0]

    def relative(self, path: str) -> str:
        return path.removeprefix(f"{self.under}.") if self.under else path

    def find(self, role: Role, asked: str | None = None) -> str | None:
        """Return the column that was asked for, or else the one that the file shows to be meant.

        That is the layout's column, or the one with a usual name, or the one whose cells fit.

        Raises:
            FileError: The column that was asked for is absent, or several fit equally.
        """
        if asked is not None:
            is_none = asked == NO_COLUMN and asked not in self.names
            return None if is_none else self.column(asked, role)
        if role in self.known:
            return self.known[role]
        own = {"id": "id", "prediction": "dialect"}.get(role)
        if own and self.own_prefix and self.own_prefix + own in self.names:
            return self.own_prefix + own
        found = self._by_name(role) or self._by_cells(role)
        if len(found) < 2 or role in ("id", "time", "author"):
            return found[0] if found else None
        fitting = [name for name in found if fits(role, self.sample[name])]
        if len(fitting) == 1 or all(self.sample[name] == self.sample[found[0]] for name in found):
            return (fitting or found)[0]
        raise self.refusal("which_column", role, candidates=" or ".join(found))

    def _by_name(self, role: Role) -> list[str]:
        ranks = {
            name: rank
            for name, rank in usual_names(role, self.names).items()
            # Annotation tools save even a single label as a list.
            if (name in self.choices if role == "label" else not _is_nested(self.rows[name]))
        }
        return [name for name, rank in ranks.items() if rank == min(ranks.values())]

    def _by_cells(self, role: Role) -> list[str]:
        """Return the columns that have no usual name, but whose cells fit the role."""
        if role == "text" and len(self.names) == 1:
            return self.flat
        # Under another name, numbers may be likes, and countries may be predictions. MADAR's
        # `lang` is a label, though Twitter's is not.
        if role == "text" or (not self.named and role in ("id", "label")):
            names = [name for name in self.flat if usual_role(name) in (None, "prediction")]
        else:
            names = ["lang"] if role == "label" and "lang" in self.flat else []
        found = [
            name for name in names[: 1 if role == "id" else None] if fits(role, self.sample[name])
        ]
        if role == "label" and not found and len(names) > 1:
            # With no header, a last column that is neither texts nor ids has the user's own labels.
            last = self.sample[names[-1]]
            return [] if fits("text", last) or fits("id", last) else names[-1:]
        return found

    def refusal(self, kind: str, role: Any, **values: str) -> FileError:
        return FileError(
            kind, role, self.choices, file=self.file, role=role and Message(role), **values
        )


def fits(role: Role, cells: Sequence[str]) -> bool:
    """Whether cells look like texts, like ids or like labels."""
    if role == "text":
        return any(map(has_arabic, cells)) and not mostly(is_label, cells)
    return mostly(is_id if role == "id" else is_label, cells)


def _is_nested(column: pa.Array) -> bool:
    if isinstance(column.type, pa.JsonType):
        return any(isinstance(value, list | dict) for value in python_values(column))
    return bool(pa.types.is_nested(column.type)) or "binary" in str(column.type)


def _paths(value: Any, path: str) -> Iterator[str]:
    """Yield the dotted path of each plain value inside objects and lists."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, path)
    elif not isinstance(value, bytes | None):
        yield path
