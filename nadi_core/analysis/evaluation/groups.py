"""A system's scores for each value of a column, such as a source, a month or an author."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.evaluation.multi_label import MultiLabelEvaluation
from nadi_core.analysis.metrics import Interval, wilson_interval
from nadi_core.data.dates import DateColumn, DateOrder
from nadi_core.data.messages import Message
from nadi_core.errors import InputError
from nadi_core.support.arrays import Ints, Objects
from nadi_core.support.arrow import cell_texts

Period = Literal["day", "month", "year"]

# Each group takes a bootstrap of its own, of a millisecond or two.
MAX_GROUPS = 20_000
# Among many groups, the worst scores are mostly those of a row or two.
_MAX_SHOWN, _MIN_ROWS = 40, 10
BLANK = "(blank)"
_NUMPY_UNITS = {"day": "datetime64[D]", "month": "datetime64[M]", "year": "datetime64[Y]"}


@dataclass(frozen=True)
class Grouping:
    """A column to group the rows by. Dates are grouped by `period`."""

    column: str
    period: Period = "month"
    date_order: DateOrder | None = None

    def assign(self, cells: pa.Array) -> "RowGroups":
        """Put each cell in a group."""
        texts = [cell.strip() for cell in cell_texts(cells)]
        if dates := DateColumn.of(self.column, texts, self.date_order):
            keys = dates.add(texts)
            periods = dates.hours().astype("datetime64[h]").astype(_NUMPY_UNITS[self.period])
            # A cell that is not a date keeps its text, so that it is seen.
            names = zip(periods.astype(str)[keys].tolist(), texts, strict=True)
            texts = [text if name == "NaT" else name for name, text in names]
        if (count := len(set(texts))) > MAX_GROUPS:
            values = {"column": self.column, "count": count, "limit": MAX_GROUPS}
            raise InputError(Message("too_many_score_groups", **values))
        return RowGroups(np.array([text or BLANK for text in texts], object), dates is not None)


@dataclass(frozen=True, eq=False)
class RowGroups:
    """The name of each row's group, and whether the groups are periods of time."""

    names: Objects
    by_date: bool = False

    def take(self, rows: Ints) -> "RowGroups":
        return RowGroups(self.names[rows], self.by_date)


@dataclass(frozen=True)
class GroupScore:
    """The scores of one group's rows. Its macro-F1 is over the gold labels that the group has."""

    value: str
    rows: int
    errors: int
    macro_f1: float
    macro_f1_interval: Interval
    accuracy: float
    accuracy_interval: Interval

    def to_dict(self) -> dict[str, Any]:
        figures = {name: figure for name, figure in vars(self).items() if name != "value"}
        return {name: list(f) if isinstance(f, tuple) else f for name, f in figures.items()}


def score_groups(
    evaluation: Evaluation | MultiLabelEvaluation, groups: RowGroups
) -> list[GroupScore]:
    """Score the rows of each group, and return the groups with the worst macro-F1 first."""
    names, group_of_row, sizes = np.unique(groups.names, return_inverse=True, return_counts=True)
    by_group = np.split(np.argsort(group_of_row, kind="stable"), sizes.cumsum()[:-1])
    wrong, scored = ~evaluation.correct, []
    for name, rows in zip(names, by_group, strict=True):
        indicators, accuracy = evaluation.indicators.take(rows), evaluation.accuracy_of(rows)
        scored.append(
            GroupScore(
                value=name,
                rows=len(rows),
                errors=int(wrong[rows].sum()),
                macro_f1=indicators.macro_f1,
                macro_f1_interval=indicators.interval,
                accuracy=accuracy,
                accuracy_interval=wilson_interval(accuracy, len(rows)),
            )
        )
    return sorted(scored, key=lambda group: (group.macro_f1, -group.rows))


def groups_to_show(groups: Sequence[GroupScore]) -> Sequence[GroupScore]:
    """Return all of a few groups. Of many, return the worst of those that are not tiny."""
    if len(groups) <= _MAX_SHOWN:
        return groups
    return ([group for group in groups if group.rows >= _MIN_ROWS] or groups)[:_MAX_SHOWN]
