"""Reading a column of dates, in the forms that exports and spreadsheets write."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nadi_core.errors import InputError

_DIGITS = str.maketrans("٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "0123456789" * 2, "\u200e\u200f")
_DAY_AND_MONTH = r"(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\b.*"
_UNIX_TIME = r"1\d{9}(\d{3})?(\.\d+)?$"
_TIME_COLUMN = re.compile(r"(?i)date|time|created|posted|published|تاريخ|وقت")
# What a column must look like, and a format to try on it. The first that fits is taken.
_FORMATS = (
    (r"\w{3} \w{3} \d\d [\d:]{8} [+-]", "%a %b %d %H:%M:%S %z %Y"),
    (r"\d{4}[/.-]\d\d?[/.-]\d|(19|20)\d{6}$", "ISO8601"),
    (r"\d\d?/\d{4}$", "%m/%Y"),
    (r"\d{4}[/.-]\d\d?[/.-]\d|(\d\d?[ -])?[A-Za-z]{3}.*\b\d{4}\b", "mixed"),
)

_to_dates = partial(pd.to_datetime, errors="coerce", utc=True)


@dataclass(frozen=True)
class DateReader:
    """Reads all of a column's dates in the one way that its first cells show."""

    column: str
    parse: Callable[[pd.Series], pd.Series]
    # True if dates such as 01/02/2024 could be read either way, and are read day first.
    guessed_order: bool = False

    @classmethod
    def of(cls, column: str, cells: Sequence[str]) -> "DateReader | None":
        """None if the cells are not dates."""
        filled = pd.Series([cell for cell in cells if cell]).str.translate(_DIGITS)
        first = filled.head(200)

        def mostly(pattern: str) -> bool:
            return bool(first.str.match(pattern).mean() > 0.9)

        if mostly(_DAY_AND_MONTH):
            one, two = filled.str.extract(_DAY_AND_MONTH)[[0, 1]].astype(float).max()
            order = r"\3-\1-\2" if two > 12 else r"\3-\2-\1"
            return cls(column, partial(_reordered, order=order), bool(max(one, two) <= 12))
        if mostly(_UNIX_TIME) and _TIME_COLUMN.search(column):
            unit = "ms" if pd.to_numeric(filled, errors="coerce").median() > 1e11 else "s"
            return cls(column, lambda c: _to_dates(pd.to_numeric(c, errors="coerce"), unit=unit))
        for pattern, format_ in _FORMATS:
            if mostly(pattern) and _to_dates(first, format=format_).notna().mean() > 0.9:
                return cls(column, partial(_to_dates, format=format_))
        return None

    def hours(self, cells: Sequence[str]) -> Any:
        """Each cell's hour since 1970, in UTC where it names a zone.

        A few may be empty or no dates, and get the least integer, as NumPy holds an absent time.
        """
        places, distinct = pd.factorize(pd.Series(cells, dtype=str))
        dates = self.parse(pd.Series(distinct).str.translate(_DIGITS))
        unread = (dates.isna() & (distinct != "")).to_numpy()
        if unread[places].sum() > max(len(cells) / 10, 5):
            raise InputError(
                f"The column {self.column} starts with dates, but {distinct[unread][0]!r} and "
                "others are not dates of that form. Write them all as 2024-01-31."
            )
        hours = dates.dt.tz_localize(None).to_numpy().astype("datetime64[h]")
        return hours.astype(np.int64)[places]


def _reordered(cells: pd.Series, order: str) -> pd.Series:
    days = cells.str.replace(_DAY_AND_MONTH, order, regex=True)
    return _to_dates(days.str.replace(r"^(\d\d-)", r"20\1", regex=True), format="%Y-%m-%d")
