"""What a view gives the page: its template's values, and its figures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ParamSpec

from nadi_core.errors import NadiError
from nadi_core.reports.figures import Figure
from nadi_core.support.arrays import Ints
from nadi_core.ui.tab import attempt

P = ParamSpec("P")


@dataclass(frozen=True)
class Panel:
    values: Mapping[str, Any] = field(default_factory=dict)
    figures: Mapping[str, Figure] = field(default_factory=dict)
    # The parts that are missing, each with its refusal, or with None if it waits for a job.
    unready: Mapping[str, NadiError | None] = field(default_factory=dict)

    def __or__(self, other: "Panel") -> "Panel":
        return Panel(*({**own, **vars(other)[name]} for name, own in vars(self).items()))


def part(name: str, make: Callable[P, Panel], *arguments: P.args, **named: P.kwargs) -> Panel:
    """Make a panel that the rest of the page need not wait for. `ui.part(name)` draws it."""
    panel, refusal = attempt(make, *arguments, **named)
    return panel or Panel(unready={name: refusal})


@dataclass(frozen=True)
class Paging:
    """One page of a list: its number from 1, and the number of pages."""

    number: int
    count: int
    # The rows on this page.
    rows: list[int]

    @classmethod
    def of(cls, asked: int, rows: Ints, size: int = 10) -> "Paging":
        count = max(-(-len(rows) // size), 1)
        number = min(asked, count)
        return cls(number, count, rows[(number - 1) * size : number * size].tolist())
