"""A set's rows by the values of one column, or by period if those are dates."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from nadi_core.data.dates import DateReader
from nadi_core.ensemble.adaptation import MIN_ROWS, Share, ShareEstimate, ShareEstimator
from nadi_core.errors import InputError
from nadi_core.scores import Scores

MAX_GROUPS = 500
MIN_GROUP_ROWS = 50
# The groups share this many sampled rows equally, so memory does not grow with the file.
SAMPLE_ROWS = 200_000

Period = Literal["hour", "day", "week", "month", "quarter", "year"]
_FREQUENCIES: dict[Period, str] = {
    "hour": "h",
    "day": "D",
    "week": "W",
    "month": "M",
    "quarter": "Q",
    "year": "Y",
}
_MOST_PERIODS = 40
# The key of a row with no value. The others are hours since 1970, or places among the values.
_NONE = np.iinfo(np.int64).min

_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")


@dataclass(frozen=True, eq=False)
class Groups:
    """Each group's shares: in the order of time or of their numbers, or else the largest first."""

    column: str
    estimates: dict[str, ShareEstimate]
    # The period that dates were grouped by.
    period: Period | None
    # For groups of time, each one's distance from the first, in periods.
    times: list[int] | None
    # The rows with no value, which count for the whole set alone.
    ungrouped: int
    # True if dates such as 01/02/2024 could be read either way, and were read day first.
    guessed_order: bool

    def series(self, region: str) -> list[tuple[int, str, Share]]:
        """For groups of time: each one's time, name and share, but for those that are too small."""
        points = zip(self.times or (), self.estimates.items(), strict=False)
        return [(time, name, e.by_region[region]) for time, (name, e) in points if e.judged]

    def found(self) -> list[str]:
        """The regions that are found in any group, largest first."""
        rows: Counter[str] = Counter()
        for estimate in self.estimates.values():
            for region, each in estimate.by_region.items():
                rows[region] += round(each.share * estimate.answered) * (each.status == "found")
        return [region for region, _ in (+rows).most_common()]


class GroupSample:
    """Counts each group's rows and keeps a random sample of them, a batch at a time."""

    def __init__(self, column: str, period: Period | None = None) -> None:
        self._column, self._period = column, period
        self._dates: DateReader | None = None
        self._values: dict[str, int] = {}
        self._counts = pd.DataFrame({"rows": 0, "answered": 0}, index=[_NONE])
        # Runs of answered rows: their keys, a random number for each, and their probabilities.
        self._kept: list[tuple[Any, ...]] = []
        self._unsampled, self._quota = 0, SAMPLE_ROWS / _MOST_PERIODS
        self._random = np.random.default_rng(0)

    def add(self, scores: Scores, cells: Sequence[str]) -> None:
        keys, answered = self._keys([cell.strip() for cell in cells]), scores.answered
        counts = pd.DataFrame({"rows": 1, "answered": answered.astype(np.int64)}, keys)
        self._counts = pd.concat([self._counts, counts]).groupby(level=0).sum()
        kept = answered & (keys != _NONE)
        self._kept.append((keys[kept], self._random.random(kept.sum()), scores.probabilities[kept]))
        self._unsampled += len(keys)
        if self._unsampled > SAMPLE_ROWS / 4:
            self._sample(self._choose_period(0))

    def groups(self, estimator: ShareEstimator, shift: float) -> Groups:
        """The groups' shares, given the whole set's `shift`."""
        if self._dates is None and not self._values:
            raise InputError(f"The column {self._column} is empty, so it makes no groups.")
        period = self._choose_period(MIN_ROWS)
        counts = self._sample(period)
        ((keys, _, probabilities),) = self._kept
        of_row, values = _grouped(keys, period), list(self._values)
        by_time = period is not None or all(map(_YEAR_OR_MONTH.fullmatch, values))
        estimates = {
            str(pd.Period(ordinal=group, freq=_FREQUENCIES[period])) if period else values[group]: (
                estimator(
                    probabilities[of_row == group],
                    rows,
                    rows - answered,
                    shift=shift,
                    fewest_rows=MIN_GROUP_ROWS,
                )
            )
            for group, rows, answered in counts.itertuples()
        }
        names = sorted(estimates, key=lambda name: name if by_time else -estimates[name].rows)
        if not by_time and all(map(str.isdecimal, names)):
            names.sort(key=float)
        times = None
        if by_time:
            steps = counts.index if period else np.array(names, "datetime64").astype(np.int64)
            times = (steps - steps[0]).tolist()
        return Groups(
            self._column,
            {name: estimates[name] for name in names},
            period,
            times,
            ungrouped=int(self._counts["rows"][_NONE]),
            guessed_order=self._dates is not None and self._dates.guessed_order,
        )

    def _keys(self, cells: list[str]) -> Any:
        if self._dates is None and not self._values and any(cells):
            self._dates = DateReader.of(self._column, cells)
            if self._period and self._dates is None:
                raise InputError(f"{self._column} holds no dates, so it has no {self._period}s.")
        if self._dates is not None:
            return self._dates.hours(cells)
        values = self._values
        keys = [values.setdefault(cell, len(values)) if cell else _NONE for cell in cells]
        self._require_few(len(values))
        return np.array(keys, np.int64)

    def _require_few(self, groups: int) -> None:
        if groups > MAX_GROUPS:
            raise InputError(
                f"The column {self._column} makes more than {MAX_GROUPS} groups, too many to "
                f"estimate shares for. Choose {'a longer period' if self._dates else 'another'}."
            )

    def _counted(self, period: Period | None) -> pd.DataFrame:
        counts = self._counts.drop(_NONE)
        return counts.groupby(_grouped(counts.index.to_numpy(), period)).sum()

    def _choose_period(self, typical_rows: int) -> Period | None:
        """The shortest that makes few groups, lengthened while they are small and three remain."""
        if self._dates is None or self._period:
            return self._period
        sizes = {period: self._counted(period)["answered"] for period in _FREQUENCIES}
        # Dates that name only a day, or only a month, are not grouped by anything shorter.
        if len(sizes["hour"]) == len(sizes["day"]):
            del sizes["hour"]
        if 2 < len(sizes["day"]) == len(sizes["month"]) and "hour" not in sizes:
            del sizes["day"], sizes["week"]
        few = [period for period in sizes if len(sizes[period]) <= _MOST_PERIODS] or ["year"]
        fitting = [few[0], *(period for period in few[1:] if len(sizes[period]) >= 3)]
        return next((p for p in fitting if sizes[p].median() >= typical_rows), fitting[-1])

    def _sample(self, period: Period | None) -> pd.DataFrame:
        """Thin each group to about its quota, and give the groups' counts.

        A row's chance to stay, quota / count, only ever falls, so what stays is a fair sample.
        """
        counts = self._counted(period)
        self._require_few(len(counts))
        self._quota = min(self._quota, SAMPLE_ROWS / max(len(counts), 1))
        keys, draws, probabilities = map(np.concatenate, zip(*self._kept, strict=True))
        kept = draws * counts["answered"][_grouped(keys, period)].to_numpy() < self._quota
        self._kept, self._unsampled = [(keys[kept], draws[kept], probabilities[kept])], 0
        return counts


def _grouped(keys: Any, period: Period | None) -> Any:
    if period is None:
        return keys
    return pd.DatetimeIndex(keys.astype("datetime64[h]")).to_period(_FREQUENCIES[period]).asi8
