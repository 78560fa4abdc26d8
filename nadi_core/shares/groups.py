"""Splitting a set's rows by the values of one column, or by period if those are dates."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from nadi_core.data.dates import NO_DATE, DateColumn, DateOrder
from nadi_core.data.messages import FileError, Message
from nadi_core.ensemble.adaptation import MIN_ROWS, ShareEstimate, ShareEstimator
from nadi_core.ensemble.intervals import Share
from nadi_core.scores import Scores
from nadi_core.support.arrays import Ints

MAX_GROUPS = 500
MIN_GROUP_ROWS = 50
# A smaller share than this is not worth a column, or a mention in the finding.
TRACE = 0.05
# The groups share this many sampled rows equally, so memory does not grow with the file.
SAMPLE_ROWS = 200_000

Period = Literal["hour", "day", "week", "month", "quarter", "year"]
PERIODS: dict[Period, str] = {
    "hour": "h",
    "day": "D",
    "week": "W",
    "month": "M",
    "quarter": "Q",
    "year": "Y",
}
_MAX_PERIODS = 40
# The number that stands for no group, on a row whose cell is empty or is an unreadable date.
_NO_GROUP = NO_DATE

_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")


@dataclass(frozen=True)
class Grouping:
    """How to group rows. The last two fields are for dates, and are chosen if they are None."""

    column: str
    period: Period | None = None
    date_order: DateOrder | None = None


@dataclass(frozen=True, eq=False)
class Groups:
    """Each group's shares: in the order of time or of their numbers, or else the largest first."""

    column: str
    estimates: dict[str, ShareEstimate]
    # The period that dates were grouped by.
    period: Period | None
    # For groups of time, each one's distance from the first, in periods.
    times: list[int] | None
    # How many rows are in no group, and how many of those have a date that could not be read.
    ungrouped: int
    unreadable: int
    notes: Sequence[str]

    def series(self, name: str) -> list[tuple[int, str, Share]]:
        """Return the time, the group and the share of `name`, for each period that has one."""
        points = zip(self.times or range(len(self.estimates)), self.estimates.items(), strict=True)
        shares = ((time, group, estimate.share_of(name)) for time, (group, estimate) in points)
        return [(time, group, share) for time, group, share in shares if share]

    def found(self, *, countries: bool = False) -> list[str]:
        """Return the regions, or else the countries, that are worth showing, largest first.

        Those are the ones that are found in any group, or are more than a trace of all the groups.
        """
        rows: Counter[str] = Counter()
        found = set()
        for estimate in self.estimates.values():
            for name, each, is_country in estimate.outline():
                if is_country == countries:
                    rows[name] += round(each.share * estimate.answered)
                    found |= {name} if each.status == "found" else set()
        trace = TRACE * sum(estimate.answered for estimate in self.estimates.values())
        return [name for name, count in rows.most_common() if name in found or count > trace]


class GroupSample:
    """Counts each group's rows and keeps a random sample of them, a batch at a time.

    A row gets a key as it is added. Which group a key belongs to is settled only at the end,
    because the order of a date's parts and the period both depend on the whole column.
    """

    def __init__(self, grouping: Grouping) -> None:
        self._grouping = grouping
        self._dates: DateColumn | None = None
        # The key of each value, if the column does not hold dates. An empty cell's key is 0.
        self._values: dict[str, int] = {"": 0}
        # For each key, its number of rows and of answered rows.
        self._counts = np.zeros((1, 2), np.int64)
        # Batches of answered rows: their keys, a random number for each, and their probabilities.
        self._kept: list[tuple[Any, ...]] = []
        self._unsampled, self._quota = 0, SAMPLE_ROWS / _MAX_PERIODS
        self._random = np.random.default_rng(0)

    def add(self, scores: Scores, cells: Sequence[str]) -> Ints:
        """Count a batch of rows, and return their keys."""
        keys, answered = self._keys([cell.strip() for cell in cells]), scores.answered
        new_keys = max(int(keys.max(initial=0)) + 1 - len(self._counts), 0)
        self._counts = np.pad(self._counts, ((0, new_keys), (0, 0)))
        for column, counted in enumerate((keys, keys[answered])):
            self._counts[:, column] += np.bincount(counted, minlength=len(self._counts))
        kept = answered & (keys != 0)
        self._kept.append((keys[kept], self._random.random(kept.sum()), scores.probabilities[kept]))
        self._unsampled += len(keys)
        if self._unsampled > SAMPLE_ROWS / 4:
            self._thin(self._groups_of_keys(self._choose_period(0)))
        return keys

    def groups(self, estimator: ShareEstimator, shift: float) -> tuple[Groups, list[str]]:
        """Return the groups' shares, given the whole set's `shift`, and each key's group.

        Raises:
            FileError: If the column makes no groups or too many, or its dates fit two orders.
        """
        column = self._grouping.column
        if self._dates is None and len(self._values) == 1:
            raise FileError("groups_empty", column=column)
        if self._dates is not None:
            # This raises if the dates fit two orders.
            self._dates.hours()
        period = self._choose_period(MIN_ROWS)
        of_key = self._groups_of_keys(period)
        counts = self._counts_by_group(of_key)
        self._thin(of_key)
        ((keys, _, probabilities),) = self._kept

        values, of_row = list(self._values), of_key[keys]
        names = {
            group: str(pd.Period(ordinal=group, freq=PERIODS[period])) if period else values[group]
            for group in counts.index
        }
        estimates = {
            names[group]: estimator(
                probabilities[of_row == group],
                rows,
                rows - answered,
                least_shift=shift,
                fewest_rows=MIN_GROUP_ROWS,
            )
            for group, rows, answered in counts.itertuples()
        }
        order, times = _in_order(estimates, counts.index.tolist() if period else None)
        ungrouped = int(self._counts[of_key == _NO_GROUP, 0].sum())
        unreadable = self._dates.unreadable if self._dates else 0
        notes: list[str] = [*self._dates.notes()] if self._dates else []
        if ungrouped > unreadable:
            notes.append(Message("groups_no_value", column=column, count=ungrouped - unreadable))
        estimates = {name: estimates[name] for name in order}
        groups = Groups(column, estimates, period, times, ungrouped, unreadable, notes)
        return groups, [names.get(group, "") for group in of_key.tolist()]

    def _keys(self, cells: list[str]) -> Ints:
        column, period, order = astuple(self._grouping)
        if self._dates is None and len(self._values) == 1 and any(cells):
            self._dates = DateColumn.of(column, cells, order, expected=period is not None)
            if self._dates is None and (period or order):
                raise FileError("groups_no_dates", column=column)
        if self._dates is not None:
            return self._dates.add(cells)
        keys = [self._values.setdefault(cell, len(self._values)) for cell in cells]
        if len(self._values) - 1 > MAX_GROUPS:
            raise FileError("groups_too_many", column=column, most=MAX_GROUPS)
        return np.array(keys, np.int64)

    def _groups_of_keys(self, period: Period | None) -> Ints:
        """Return each key's group: the number of its period, or else the key itself."""
        if self._dates is None or period is None:
            return np.array([_NO_GROUP, *range(1, len(self._counts))])
        hours = self._dates.hours(provisional=True).astype("datetime64[h]")
        return np.asarray(pd.DatetimeIndex(hours).to_period(PERIODS[period]).asi8)

    def _counts_by_group(self, of_key: Ints) -> pd.DataFrame:
        counts = pd.DataFrame(self._counts, columns=["rows", "answered"]).groupby(of_key).sum()
        return counts.drop(_NO_GROUP)

    def _choose_period(self, typical_rows: int) -> Period | None:
        """Return the shortest period that makes few groups.

        It is lengthened while the groups have fewer than `typical_rows`, and three of them remain.
        """
        if self._dates is None or self._grouping.period:
            return self._grouping.period
        sizes = {p: self._counts_by_group(self._groups_of_keys(p))["answered"] for p in PERIODS}
        # Dates that name only a day, or only a month, are not grouped by anything shorter.
        if len(sizes["hour"]) == len(sizes["day"]):
            del sizes["hour"]
        if 2 < len(sizes["day"]) == len(sizes["month"]) and "hour" not in sizes:
            del sizes["day"], sizes["week"]
        few = [period for period in sizes if len(sizes[period]) <= _MAX_PERIODS] or ["year"]
        fitting = [few[0], *(period for period in few[1:] if len(sizes[period]) >= 3)]
        return next((p for p in fitting if sizes[p].median() >= typical_rows), fitting[-1])

    def _thin(self, of_key: Ints) -> None:
        """Thin each group's kept rows to about its quota.

        A row's chance to stay is the quota over its group's count. That only ever falls, so the
        rows that stay are a fair sample.
        """
        answered = self._counts_by_group(of_key)["answered"]
        if len(answered) > MAX_GROUPS:
            raise FileError(
                "groups_too_many_periods", column=self._grouping.column, most=MAX_GROUPS
            )
        self._quota = min(self._quota, SAMPLE_ROWS / max(len(answered), 1))
        keys, numbers, probabilities = map(np.concatenate, zip(*self._kept, strict=True))
        kept = numbers * answered.reindex(of_key[keys], fill_value=0).to_numpy() < self._quota
        self._kept, self._unsampled = [(keys[kept], numbers[kept], probabilities[kept])], 0


def _in_order(
    estimates: dict[str, ShareEstimate], periods: list[int] | None
) -> tuple[list[str], list[int] | None]:
    """Return the groups' names in the order to show them, and their times if they have any."""
    names = list(estimates)
    if periods is None and all(map(_YEAR_OR_MONTH.fullmatch, names)):
        names.sort()
        periods = [12 * int(name[:4]) + int(name[5:] or 1) for name in names]
    if periods is not None:
        return names, [period - periods[0] for period in periods]
    if all(map(str.isdecimal, names)):
        return sorted(names, key=float), None
    return sorted(names, key=lambda name: -estimates[name].rows), None
