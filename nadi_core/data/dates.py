"""Reading a column of dates, with one order of day, month and year for the whole column.

A cell is split into its day, its clock and its time zone. A column has few distinct days and
clocks, so dateutil parses each of them only once.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Literal, Self, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from nadi_core.data.messages import FileError, Message
from nadi_core.support.arrays import Ints
from nadi_core.support.arrow import cell_texts, is_text, strings

DateOrder = Literal["dmy", "mdy", "ymd"]
# The hour of a row that has no date. NumPy holds an absent time as this number too.
NO_DATE = int(np.iinfo(np.int64).min)

_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
# A cell's day or hour since 1970 under each of the orders.
_Readings = tuple[int, ...]
_NO_READINGS: _Readings = (NO_DATE,) * len(_ORDERS)
_EPOCH = datetime(1970, 1, 1)
_EXCEL_DAYS_AT_EPOCH = 25_569

_PLAIN_LETTERS = str.maketrans(
    "٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹أإآ،\xa0\u202f", "0123456789" * 2 + "ااا,  ", "\u200e\u200f\u061c\u064b"
)
# Each month as it is called in Egypt and the Gulf, in the Levant and Iraq, and in the Maghreb.
_ENGLISH_OF_ARABIC = {
    "Jan": "يناير|كانون الثاني|جانفي",
    "Feb": "فبراير|شباط|فيفري",
    "Mar": "مارس|اذار",
    "Apr": "ابريل|نيسان|افريل",
    "May": "مايو|ايار|ماي",
    "Jun": "يوني[وةه]|حزيران|جوان",
    "Jul": "يولي[وةه]|تموز|يوليوز|جويلي[ةه]",
    "Aug": "اغسطس|اب|غشت|اوت",
    "Sep": "سبتمبر|ايلول|شتنبر",
    "Oct": "اكتوبر|تشرين الاول",
    "Nov": "نوفمبر|تشرين الثاني|نونبر",
    "Dec": "ديسمبر|كانون الاول|دجنبر",
    "": "السبت|الاحد|الاثنين|الثلاثاء|الاربعاء|الخميس|الجمعة|الساعة|في|م",
}
_CLOCK = re.compile(
    # A dot stands for the colon only after the day, as a day may be written with dots too.
    r"(?:(?:^|[T\s,])(?=\d\d?:)|(?<=\d),?\s+)(\d\d?)[:.](\d\d)(?:[:.]\d\d)?(?![\d.])"
    r"\s*(?:([AP])\.?\s?M\b\.?|(ص|صباحا|م|مساءا?)\b)?"
    r"\s*(?:Z\b|(?:GMT|UTC)?\s?([+-])(\d\d?)(?::?(\d\d))?\b|[A-Z]{1,3}T\b|UTC)?(?:\s*\(.*\))?",
    re.IGNORECASE,
)
# Eight digits are a date without its separators.
_NUMBER = re.compile(r"(?:\d{5}|\d{9,19})(?:[.,]\d+)?")
# Under another name, such a number may be an id or a count.
_NAME_OF_TIMES = re.compile(
    r"(?i)date|time|day|when|created|posted|published|utc|_at$|^ts$|تاريخ|وقت|يوم"
)
# Two orders both fit unless one reads this many times more of the cells that the other cannot.
_CLEAR_MAJORITY = 10


class DateOrderError(FileError):
    """A column whose dates, such as 01/02/2025, can be read in more than one order."""

    @property
    def orders(self) -> list[str]:
        return self.choices


class DateColumn:
    """A column of dates that is read a chunk at a time, and whose order is settled at the end.

    `add` gives each row a key, and `hours` gives each key its hour. Memory grows only with the
    number of distinct hours.

    Example:
        >>> dates = DateColumn("date")
        >>> keys = dates.add(["01/02/2025 08:30", "01/13/2025"])
        >>> dates.hours()[keys].astype("datetime64[h]").astype(str).tolist()
        ['2025-01-02T08', '2025-01-13T00']
    """

    def __init__(self, name: str, order: DateOrder | None = None, *, expected: bool = False):
        """Plain numbers are Unix times or Excel's days if the name says so, or if `expected`."""
        self.name, self._order = name, order
        self._numbers = expected or order is not None or bool(_NAME_OF_TIMES.search(name))
        self._keys: dict[_Readings, int] = {_NO_READINGS: 0}
        # For each key, the number of filled cells that have it, and the first of those.
        self._counts = Counter[int]()
        self._examples: dict[int, str] = {}

    @classmethod
    def of(
        cls,
        name: str,
        first_cells: Sequence[str] | pa.Array,
        order: DateOrder | None = None,
        *,
        expected: bool = False,
    ) -> Self | None:
        """Return a new column if most of the filled `first_cells` are dates, or else None."""
        trial = cls(name, order, expected=expected)
        trial.add(first_cells)
        are_dates = 2 * trial._counts[0] < trial._counts.total()
        return cls(name, order, expected=expected) if are_dates else None

    def add(self, cells: Sequence[str] | pa.Array) -> Ints:
        """Return a key for each cell. Cells with one key have one hour, whatever the order."""
        if not isinstance(cells, pa.Array):
            cells = strings(cells)
        elif pa.types.is_timestamp(cells.type):
            cells = cells.cast(pa.timestamp(cells.type.unit)).cast(pa.string())
        elif not is_text(cells) or cells.null_count:
            cells = strings(cell_texts(cells))
        coded = _on_the_hour(cells).dictionary_encode(null_encoding="encode")
        positions = np.from_dlpack(coded.indices).astype(np.intp)
        keys = []
        _, firsts, counts = np.unique(positions, return_index=True, return_counts=True)
        for cell, first, count in zip(cell_texts(coded.dictionary), firsts, counts, strict=True):
            keys.append(key := self._keys.setdefault(self._hours_of(cell), len(self._keys)))
            if cell.strip():
                self._counts[key] += int(count)
                if key not in self._examples:
                    self._examples[key] = cells[first].as_py()
        return np.array(keys, np.int64)[positions]

    def hours(self, *, provisional: bool = False) -> Ints:
        """Return each key's hour since 1970, in UTC where a zone is named, or else `NO_DATE`.

        Raises:
            DateOrderError: More than one order fits. With `provisional`, the first is taken.
        """
        readings, orders = self._readings(), self._fitting_orders()
        if len(orders) > 1 and not provisional:
            first, second = (readings[order] for order in orders[:2])
            example = self._examples[int((first != second).argmax())]
            raise DateOrderError(
                "which_date_order", "date_order", orders, column=self.name, value=example
            )
        return readings[orders[0]]

    @property
    def unreadable(self) -> int:
        """The number of filled cells that are no date in the column's order."""
        return sum(self._counts[key] for key in self._unreadable_keys())

    def notes(self) -> list[Message]:
        """Return what the user should know: the order that was found, and what was unreadable."""
        notes = []
        if self._order is None and any(len(set(readings)) > 1 for readings in self._keys):
            order = Message(self._fitting_orders()[0])
            notes.append(Message("date_order", column=self.name, order=order))
        if keys := self._unreadable_keys():
            values = {"value": self._examples[keys[0]][:60], "count": self.unreadable}
            notes.append(Message("unreadable_dates", column=self.name, **values))
        return notes

    def _unreadable_keys(self) -> list[int]:
        hours = self.hours(provisional=True)
        return [key for key in self._examples if hours[key] == NO_DATE]

    def _readings(self) -> dict[DateOrder, Ints]:
        return dict(zip(_ORDERS, np.array(list(self._keys), np.int64).T, strict=True))

    def _fitting_orders(self) -> list[DateOrder]:
        """Return the order that reads the most cells, and then any real rival that it has."""
        if self._order:
            return [self._order]
        hours, counts = self._readings(), np.array([self._counts[k] for k in self._keys.values()])
        is_read = {order: hours[order] != NO_DATE for order in _ORDERS}
        best = max(_ORDERS, key=lambda order: counts[is_read[order]].sum())

        def is_rival(order: DateOrder) -> bool:
            ours = counts[is_read[best] & ~is_read[order]].sum()
            theirs = counts[is_read[order] & ~is_read[best]].sum()
            if ours > _CLEAR_MAJORITY * theirs or (hours[order] == hours[best]).all():
                return False
            # Almost any dd/mm/yy is a valid yy/mm/dd too, but then its days pass for years.
            spans = [np.ptp(hours[each][is_read[each]]) for each in (order, best)]
            return order != "ymd" or bool(spans[0] < spans[1])

        return [best, *filter(is_rival, _ORDERS)]

    def _hours_of(self, cell: str) -> _Readings:
        cell = (cell if cell.isascii() else cell.translate(_PLAIN_LETTERS)).strip()
        if self._numbers and _NUMBER.fullmatch(cell):
            return (_hour_of_number(float(cell.replace(",", "."))),) * len(_ORDERS)
        hour: int | None = 0
        if len(cell) < 100 and (clock := _CLOCK.search(cell)):
            cell, hour = f"{cell[: clock.start()]} {cell[clock.end() :]}", _hour(*clock.groups())
        if hour is None or len(cell) >= 100:
            return _NO_READINGS
        return tuple(day if day == NO_DATE else 24 * day + hour for day in _days(cell))


def _on_the_hour(cells: pa.Array) -> pa.Array:
    """Drop the parts of clocks that cannot change their hour, so that far fewer cells differ."""
    # Minutes matter only in a zone such as +05:30.
    if pc.any(pc.match_substring_regex(cells, r"[+-]\d\d?:?(?:30|45)")).as_py():
        return pc.replace_substring_regex(cells, r"(\d:\d\d):\d\d(?:[.,]\d+)?", r"\1")
    return pc.replace_substring_regex(cells, r":[0-5]\d(?::\d\d(?:[.,]\d+)?)?", ":00")


def _hour_of_number(number: float) -> int:
    """Read Excel's count of days, or a Unix time in seconds or in any thousandth part of one."""
    if 20_000 < number < 80_000:
        return round((number - _EXCEL_DAYS_AT_EPOCH) * 86_400) // 3600
    while number > 1e11:
        number /= 1000
    return int(number // 3600) if 1e8 < number < 4e9 else NO_DATE


@lru_cache(maxsize=8192)
def _hour(*parts: str | None) -> int | None:
    """Return the hours from midnight to a clock, less its zone. None if there is no such time."""
    hours, minutes, half, arabic_half, sign, zone_hours, zone_minutes = parts
    half = half or (arabic_half and ("A" if arabic_half.startswith("ص") else "P"))
    try:
        clock = parser.parse(f"{hours}:{minutes} {half or ''}")
    except ValueError:
        return None
    # dateutil would read the zone of `GMT+0300` with its sign reversed.
    ahead = (60 * int(zone_hours or 0) + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return (60 * clock.hour + clock.minute - ahead) // 60


@lru_cache(maxsize=8192)
def _days(text: str) -> _Readings:
    """Return the days from 1970 to a date, under each order."""
    for english, arabic in () if text.isascii() else _ENGLISH_OF_ARABIC.items():
        text = re.sub(rf"(?<![^\W\d])(?:{arabic})(?![^\W\d])", f" {english} ", text)
    text = re.sub(r"(?i)\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at)\b|[·,]", " ", text)
    text = text.strip(" -")
    if re.fullmatch(r"\d\d?[/.-]\d{4}", text):
        return (_day("1/" + re.sub(r"\D", "/", text), "dmy"),) * len(_ORDERS)
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1/\2/\3", text)
    if numbers := re.fullmatch(r"(\d{1,4}) ?[/.-] ?(\d\d?) ?[/.-] ?(\d{1,4})\.?", text):
        orders = ("ymd",) * len(_ORDERS) if len(numbers[1]) == 4 else _ORDERS
        return tuple(_day("/".join(numbers.groups()), order) for order in orders)
    if any(map(parser.parserinfo().month, re.findall("[A-Za-z]+", text))):
        # A date with no year gets the year 4, a leap year that is then out of range.
        with suppress(ValueError, OverflowError):
            day = parser.parse(text, default=datetime(4, 1, 1), ignoretz=True)
            return (_days_since_epoch(day),) * len(_ORDERS)
    return _NO_READINGS


def _day(numbers: str, order: str) -> int:
    """Read three numbers in exactly this order. dateutil would swap those that do not fit it."""
    format_ = "/".join(f"%{part}" for part in order)
    for year in ("y", "Y"):
        with suppress(ValueError):
            return _days_since_epoch(datetime.strptime(numbers, format_.replace("y", year)))
    return NO_DATE


def _days_since_epoch(day: datetime) -> int:
    # This also keeps a year of the Hijri calendar from passing as one of the Middle Ages.
    return (day - _EPOCH).days if 1900 <= day.year < 2100 else NO_DATE
