"""Shares by group and by period."""

import numpy as np
import pandas as pd
import pytest

from nadi_core.data.dates import DateOrderError
from nadi_core.ensemble.adaptation import ShareEstimator
from nadi_core.errors import InputError
from nadi_core.shares.groups import MAX_GROUPS, Grouping, GroupSample


def grouped(world, scores, cells, column="created_at", period=None, order=None, batch=500):
    sample = GroupSample(Grouping(column, period, order))
    for start in range(0, len(cells), batch):
        rows = range(start, min(start + batch, len(cells)))
        sample.add(scores.take(rows), cells[start : start + batch])
    return sample.groups(ShareEstimator(world.dev), 0.0)[0]


def test_each_group_has_its_own_shares_and_a_small_one_has_none(world):
    scores, _ = world.draw({"EG": 300, "MA": 400, "KW": 30})
    groups = grouped(world, scores, ["a"] * 400 + ["b "] * 300 + ["c"] * 20 + [""] * 10)
    a, b, c = groups.estimates.values()
    assert a.intervals["EG"][0] < 0.75 < a.intervals["EG"][1] < 0.9
    assert b.by_region["Maghreb"].share > 0.9
    assert (c.judged, c.rows, groups.ungrouped, groups.times) == (False, 20, 10, None)
    assert {"Maghreb", "Nile"} <= set(groups.found())


def test_a_long_file_is_sampled_fairly_and_its_small_groups_are_kept_whole(world, monkeypatch):
    monkeypatch.setattr("nadi_core.shares.groups.SAMPLE_ROWS", 20_000)
    scores, _ = world.draw({"IQ": 100, "EG": 15_000, "MA": 5_000})
    large, small = grouped(world, scores, ["small"] * 100 + ["large"] * 20_000).estimates.values()
    assert (large.rows, large.shares["MA"]) == (20_000, pytest.approx(0.25, abs=0.07))
    assert (small.rows, small.shares["IQ"]) == (100, pytest.approx(1, abs=0.15))


DATES = pd.date_range("2023-11-01", "2024-02-29 23:00", periods=1000, tz="UTC").floor("s")
ARABIC_DIGITS = str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")


@pytest.mark.parametrize(
    "write",
    [
        lambda date: date.isoformat(),
        lambda date: f"{date:%Y-%m-%d}",
        lambda date: f"{date:%Y/%m/%d}".translate(ARABIC_DIGITS),
        lambda date: f"{date:%a %b %d %H:%M:%S %z %Y}",
        lambda date: f"{date:%d/%m/%Y %H:%M}",
        lambda date: f"{date.month}/{date.day}/{date:%y}",
        lambda date: f"{date:%d %B %Y}",
        lambda date: str(int(date.timestamp())),
        lambda date: str(int(date.timestamp() * 1000)),
        lambda date: f"{date:%Y-%m}",
        lambda date: f"{date:%Y%m%d}",
        lambda date: f"{date:%m/%Y}",
        lambda date: f"{date:%b %Y}",
    ],
)
def test_dates_in_any_usual_form_give_the_same_months(world, write):
    groups = grouped(world, world.draw({"EG": 1000})[0], list(map(write, DATES)))
    rows = {name: estimate.rows for name, estimate in groups.estimates.items()}
    assert rows == DATES.strftime("%Y-%m").value_counts().sort_index().to_dict()
    assert groups.times == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("days", "asked", "period"),
    [
        (0.3, None, "hour"),
        (6, None, "day"),
        (40, None, "week"),
        (2500, None, "year"),
        (40, "month", "month"),
    ],
)
def test_the_period_fits_the_dates_unless_one_is_asked_for(world, days, asked, period):
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.linspace(0, days, 2000), "D")
    cells = list(dates.strftime("%Y-%m-%d %H:%M"))
    assert grouped(world, world.draw({"EG": 2000})[0], cells, period=asked).period == period


def test_dates_that_fit_two_orders_need_one_to_be_named(world):
    scores, cells = world.draw({"EG": 2})[0], ["01/02/2024", "01/03/2024"]
    with pytest.raises(DateOrderError):
        grouped(world, scores, cells)
    assert list(grouped(world, scores, cells, order="dmy").estimates) == [
        "2024-02-01",
        "2024-03-01",
    ]
    assert list(grouped(world, scores, cells, order="mdy").estimates) == [
        "2024-01-02",
        "2024-01-03",
    ]


def test_the_order_is_settled_by_the_end_of_a_sorted_file_that_is_being_thinned(world, monkeypatch):
    monkeypatch.setattr("nadi_core.shares.groups.SAMPLE_ROWS", 8_000)
    cells = [f"01/{day:02}/2025" for day in range(1, 14) for _ in range(300)]
    groups = grouped(world, world.draw({"EG": 3600, "MA": 300})[0], cells)
    assert list(groups.estimates) == [f"2025-01-{day:02}" for day in range(1, 14)]
    assert {each.rows for each in groups.estimates.values()} == {300}
    assert groups.estimates["2025-01-13"].by_region["Maghreb"].share > 0.9


def test_unreadable_dates_and_empty_cells_are_counted_and_shown(world):
    cells = ["2024-01-01"] * 500 + ["soon"] * 300 + [""] * 200
    groups = grouped(world, world.draw({"EG": 1000})[0], cells)
    assert (groups.ungrouped, groups.unreadable) == (500, 300)
    unreadable, empty = groups.notes
    assert ("300" in unreadable, "soon" in unreadable, "200" in empty) == (True, True, True)


def test_numbered_groups_come_in_the_order_of_their_numbers(world):
    groups = grouped(world, world.draw({"EG": 4})[0], ["10", "10", "9", "1"], "month")
    assert list(groups.estimates) == ["1", "9", "10"]


def test_numbers_are_dates_only_in_a_column_of_times(world):
    groups = grouped(world, world.draw({"EG": 2})[0], ["1700000000", "1700000001"], "user")
    assert (groups.period, len(groups.estimates)) == (None, 2)


@pytest.mark.parametrize(
    ("cells", "period", "cause"),
    [
        ([f"user{n}" for n in range(1000)], None, f"more than {MAX_GROUPS} groups"),
        ([""] * 1000, None, "is empty"),
        (["north"] * 1000, "month", "holds no dates"),
        (list(pd.date_range("2020", periods=1000).strftime("%F")), "day", "a longer period"),
    ],
)
def test_a_column_that_makes_no_groups_is_refused(world, cells, period, cause):
    with pytest.raises(InputError, match=cause):
        grouped(world, world.draw({"EG": 1000})[0], cells, period=period)
