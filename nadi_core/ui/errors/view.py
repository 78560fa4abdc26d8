"""What the address bar asks for. Anyone can type in it, so what makes no sense is ignored."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from nadi_core.analysis.projection import Method
from nadi_core.analysis.selection import Outcome, Selection

T = TypeVar("T", bound=str)

VIEWS = ("matrix", "pair", "why", "trust", "compare", "verdicts", "leaks", "files")
METHODS: tuple[Method, ...] = ("umap", "tsne")
COLOURINGS = ("gold", "predicted", "correct")
OUTCOMES: tuple[Outcome, ...] = ("all", "errors", "correct")

_MOST_CORNERS = 200
_LONGEST_SEARCH = 200


@dataclass(frozen=True)
class View:
    name: str
    corpus: str
    system: str
    against: str
    selection: Selection
    # The map that the lasso was drawn on: a method, or the two labels of a pair.
    lasso_on: str
    shares: bool
    regions: bool
    pair: tuple[str, ...]
    word: str
    method: Method
    colouring: str
    # The position of the tweet that is open.
    row: int | None
    page: int

    @classmethod
    def of(cls, tab: str, query: Mapping[str, Any]) -> "View":
        def text(key: str) -> str:
            return str(query.get(key) or "")

        def one_of(key: str, choices: tuple[T, ...]) -> T:
            return cast(T, text(key)) if text(key) in choices else choices[0]

        def whole(key: str) -> int | None:
            return int(text(key)) if text(key).isdecimal() and len(text(key)) < 10 else None

        limits, corners = _numbers(text("conf")), _numbers(text("lasso"))[: 2 * _MOST_CORNERS]
        selection = Selection(
            gold=text("gold"),
            predicted=text("pred"),
            outcome=one_of("show", OUTCOMES),
            tags=tuple(dict.fromkeys(filter(None, text("tags").split(",")))),
            confidence=(min(limits), max(limits)) if len(limits) == 2 else (0.0, 1.0),
            search=text("q")[:_LONGEST_SEARCH],
            lasso=tuple(zip(corners[::2], corners[1::2], strict=False)) if corners[5:] else (),
        )
        return cls(
            name="map" if tab == "map" else one_of("view", VIEWS),
            corpus=text("set"),
            system=text("system"),
            against=text("against"),
            selection=selection,
            lasso_on=text("lasso_on"),
            shares=text("cells") == "shares",
            regions=text("level") == "regions",
            pair=tuple(text("pair").split(",")),
            word=text("word")[:_LONGEST_SEARCH],
            method=one_of("map", METHODS),
            colouring=one_of("colour", COLOURINGS),
            row=whole("row"),
            page=whole("page") or 1,
        )


def _numbers(text: str) -> list[float]:
    try:
        numbers = [float(number) for number in text.split(",")]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []
