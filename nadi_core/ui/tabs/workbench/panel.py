"""What a view gives the page: its template's values, its figures, and its tables to download."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ParamSpec

from nadi_core.errors import NadiError
from nadi_core.reports.figures import Figure
from nadi_core.support.arrays import Ints
from nadi_core.ui.tab import attempt

P = ParamSpec("P")
# Rows, as dicts or dataclasses, or else a function that gives columns. Generators and functions
# cost nothing until the table is downloaded.
Download = Iterable[Any] | Callable[[], Mapping[str, Sequence[Any]]]


@dataclass(frozen=True)
class Panel:
    values: Mapping[str, Any] = field(default_factory=dict)
    figures: Mapping[str, Figure] = field(default_factory=dict)
    tables: Mapping[str, Download] = field(default_factory=dict)
    # The parts that are missing, each with its refusal, or with None if it waits for a job.
    unready: Mapping[str, NadiError | None] = field(default_factory=dict)

    def __or__(self, other: "Panel") -> "Panel":
        return Panel(*({**own, **vars(other)[name]} for name, own in vars(self).items()))

    def columns(self, table: str) -> Mapping[str, Sequence[Any]]:
        download = self.tables.get(table, ())
        if callable(download):
            return download()
        rows = [row if isinstance(row, dict) else vars(row) for row in download]
        return {name: [row[name] for row in rows] for name in rows[0]} if rows else {}


def part(name: str, make: Callable[P, Panel], *arguments: P.args, **named: P.kwargs) -> Panel:
    """A panel that the rest of the page need not wait for. Templates draw it in `ui.part(name)`."""
    panel, refusal = attempt(make, *arguments, **named)
    return panel or Panel(unready={name: refusal})


@dataclass(frozen=True)
class Paging:
    number: int
    count: int
    # The rows on this page.
    rows: list[int]

    @classmethod
    def of(cls, asked: int, rows: Ints, size: int = 10) -> "Paging":
        count = max(-(-len(rows) // size), 1)
        number = min(asked, count)
        return cls(number, count, rows[(number - 1) * size : number * size].tolist())
