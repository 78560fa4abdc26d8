"""What the address bar asks for. Anyone can type in it, so what makes no sense is ignored."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar, get_args

from nadi_core.analysis.evaluation.groups import Grouping, Period
from nadi_core.analysis.projection import Method
from nadi_core.analysis.selection import Outcome, Selection
from nadi_core.data.dates import DateOrder

T = TypeVar("T", bound=str)

# A group's other views show only once it is open, which keeps the first row short.
VIEW_GROUPS = {
    "view_matrix": ("matrix",),
    "view_pair": ("pair",),
    "diagnose": ("why", "groups", "probes", "trust", "leaks"),
    "view_compare": ("compare",),
    "view_audit": ("audit",),
    "view_verdicts": ("verdicts",),
    "view_files": ("files",),
}
VIEWS = tuple(view for views in VIEW_GROUPS.values() for view in views)
METHODS: tuple[Method, ...] = get_args(Method)
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

# The keys that narrow the list. It is narrowed by no others, so `Address.only` drops them all.
CONDITIONS = ("gold", "pred", "between", "show", "tags", "conf", "q", "lasso", "lasso_on", "group")
PERIODS: tuple[Period, ...] = ("month", "day", "year")
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

_MAX_CORNERS = 200
_LONGEST_SEARCH = 200
_LONGEST_CHOICE = 2000


@dataclass(frozen=True)
class Address:
    """The query string of the Errors and Map tabs, parsed."""

    view: str
    # The keys of a set and of two systems; see `tweet_sets` and `systems`.
    corpus: str
    system: str
    against: str
    # The user's choice of labels, written as for `--labels`. It applies to every figure.
    labels: str
    # Those of `CONDITIONS` that are set, as they are written, and the selection that they make.
    conditions: Mapping[str, str]
    selection: Selection
    # The column that the scores are split by, and the one value of it that is listed.
    grouping: Grouping | None
    group: str
    # The map that the lasso was drawn on: a method, or the two labels of a pair.
    lasso_on: str
    shares: bool
    pair: tuple[str, ...]
    word: str
    method: Method
    colouring: str
    # What is open: a tweet by its `TweetSet.key_of`, a probe by name, and one of its pairs.
    tweet: str
    probe: str
    case: int | None
    page: int

    @property
    def cell(self) -> tuple[str, str]:
        """The selected gold and predicted labels, where "" is any."""
        return self.selection.gold, self.selection.predicted

    def only(self, **change: str) -> dict[str, str]:
        """Return the change of address that lists the tweets which `change` names, and all of them.

        The page counts over the whole set, so every count is opened through this. A condition that
        was left over from an earlier click would make the list shorter than the count.
        """
        # Only the matrix counts by region, where Gulf stands for KW too even if it is a label.
        by_label = self.view != "matrix" and ("gold" in change or "pred" in change)
        return dict.fromkeys(CONDITIONS + ("level",) * by_label, "") | change

    @classmethod
    def of(cls, query: Mapping[str, str], view: str = "") -> "Address":
        def text(key: str) -> str:
            return query.get(key, "")

        def one_of(key: str, choices: tuple[T, ...]) -> T:
            return next((choice for choice in choices if choice == text(key)), choices[0])

        conditions = {key: text(key) for key in CONDITIONS}
        date_order = one_of("dates", DATE_ORDERS) if text("dates") else None
        return cls(
            view=view or one_of("view", VIEWS),
            corpus=text("set"),
            system=text("system"),
            against=text("against"),
            labels=text("labels")[:_LONGEST_CHOICE],
            conditions={key: value for key, value in conditions.items() if value},
            selection=_selection(conditions, by_region=text("level") == "regions"),
            grouping=Grouping(text("by"), one_of("period", PERIODS), date_order)
            if text("by")
            else None,
            group=conditions["group"],
            lasso_on=conditions["lasso_on"],
            shares=text("cells") == "shares",
            pair=tuple(text("pair").split(",")),
            word=text("word")[:_LONGEST_SEARCH],
            method=one_of("map", METHODS),
            colouring=one_of("colour", ("gold", "predicted", "correct")),
            tweet=text("tweet"),
            probe=text("probe"),
            case=whole_number(text("case")),
            page=whole_number(text("page")) or 1,
        )


def _selection(conditions: Mapping[str, str], by_region: bool) -> Selection:
    limits = _numbers(conditions["conf"])
    corners = _numbers(conditions["lasso"])[: 2 * _MAX_CORNERS]
    return Selection(
        gold=conditions["gold"],
        predicted=conditions["pred"],
        outcome=next((each for each in OUTCOMES if each == conditions["show"]), "all"),
        tags=tuple(dict.fromkeys(filter(None, conditions["tags"].split(",")))),
        confidence=(min(limits), max(limits)) if len(limits) == 2 else (0.0, 1.0),
        search=conditions["q"][:_LONGEST_SEARCH],
        lasso=tuple(zip(corners[::2], corners[1::2], strict=False)) if corners[5:] else (),
        between=tuple(filter(None, conditions["between"].split(",")))[:2],
        by_region=by_region,
    )


def whole_number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _numbers(text: str) -> list[float]:
    try:
        numbers = [float(number) for number in text.split(",")]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []
