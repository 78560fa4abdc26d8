"""Every date falls in its own hour, under one order for the whole column."""

import datetime
import pickle

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadi_core.data.dates import DateColumn, DateOrderError
from nadi_core.data.messages import translated


def hours(cells, order=None, name="date"):
    dates = DateColumn.of(name, cells, order)
    keys = dates.add(cells)
    return dates.hours()[keys].astype("datetime64[h]").astype(str).tolist()


@pytest.mark.parametrize(
    ("cell", "hour"),
    [
        ("2025-05-21T08:30:00.000Z", 8),
        ("2025-05-21 08:30:15+03:00", 5),
        ("2025-05-21 08:15+05:30", 2),
        ("2025-05-21 08:30:00 UTC", 8),
        ("2025-05-21 08:30:00-04", 12),
        ("21.05.2025 08:30", 8),
        ("21.05.2025, 8.30.15", 8),
        ("21.05.25", 0),
        ("5/21/25, 8:30\u202fPM", 20),
        ("5/21/2025 12:05 a.m.", 0),
        ("08:30, 21.5.2025", 8),
        ("Wed May 21 2025 08:30:00 GMT+0300", 5),
        ("Wed May 21 2025 08:30:00 GMT+0300 (Arabian Standard Time)", 5),
        ("Wed May 21 08:30:00 +0000 2025", 8),
        ("Wed, 21 May 2025 08:30:00 GMT", 8),
        ("Wednesday, May 21st, 2025 at 8:30 PM", 20),
        ("8:30 PM · May 21, 2025", 20),
        ("21-May-25", 0),
        ("21 مايو 2025", 0),
        ("٢١ أيار ٢٠٢٥", 0),
        ("الأربعاء، ۲۱ ماي ۲۰۲۵ الساعة 8:30 مساءً", 20),
        ("٢١\u200f/٥\u200f/٢٠٢٥، ٩:٠٥ ص", 9),
        ("20250521", 0),
        ("45798", 0),
        ("45798.375", 9),
        ("1747816200", 8),
        ("1747816200000", 8),
    ],
)
def test_a_date_in_any_usual_form(cell, hour):
    assert hours([cell]) == [f"2025-05-21T{hour:02}"]


def test_levantine_months_of_two_words_and_years_of_two_digits():
    cells = ["3 كانون الثاني 2025", "3 تشرين الأول 2025", "3 آب 2025", "21/05/99"]
    assert hours(cells) == ["2025-01-03T00", "2025-10-03T00", "2025-08-03T00", "1999-05-21T00"]


def test_a_late_row_settles_the_order_of_the_early_ones():
    dates = DateColumn("date")
    early = dates.add([f"01/{day:02}/2025" for day in range(1, 13)] * 50)
    with pytest.raises(DateOrderError, match=r"01/02/2025.*dmy, mdy.*--date-order") as refusal:
        dates.hours()
    assert pickle.loads(pickle.dumps(refusal.value)).orders == ["dmy", "mdy"]
    assert "ترتيب" in translated(refusal.value, "ar")
    dates.add(["01/13/2025"])
    assert set(dates.hours()[early].astype("datetime64[h]").astype("datetime64[M]").tolist()) == {
        datetime.date(2025, 1, 1)
    }
    assert dates.notes() == ["Read the dates of the column 'date' as month/day/year."]


@pytest.mark.parametrize("cells", [["25/05/21", "25/05/22"], ["13/01/2025", "01/13/2025"]])
def test_a_column_that_fits_two_orders_is_not_guessed_at(cells):
    with pytest.raises(DateOrderError):
        hours(cells)


@given(
    times=st.lists(
        st.datetimes(datetime.datetime(1970, 1, 1), datetime.datetime(2068, 1, 1)), min_size=1
    ),
    order=st.sampled_from(["dmy", "mdy", "ymd"]),
    mark=st.sampled_from("/.-"),
    year=st.sampled_from("yY"),
)
def test_a_given_order_reads_every_date(times, order, mark, year):
    format_ = mark.join(f"%{part}" for part in order.replace("y", year)) + " %H:%M:%S"
    cells = [time.strftime(format_) for time in times]
    assert hours(cells, order) == [f"{time:%Y-%m-%dT%H}" for time in times]


def test_what_cannot_be_read_is_counted_and_shown():
    dates = DateColumn("date")
    keys = dates.add(["2025-05-21", "soon", "", "2025-02-30", "2025-05-21 25:00", "1446/11/23"])
    assert (dates.hours()[keys] > 0).tolist() == [True] + [False] * 5
    assert dates.unreadable == 4
    assert "such as 'soon': 4." in dates.notes()[0]


@pytest.mark.parametrize("cells", [["45798"], ["1747816200"], ["May", "April"], ["1.2.3"], [""]])
def test_ids_and_names_are_not_dates(cells):
    assert DateColumn.of("user", cells) is None


def test_typed_columns_are_read_too():
    noon = datetime.datetime(2025, 5, 21, 12, tzinfo=datetime.UTC)
    zoned = pa.array([noon, None], pa.timestamp("us", "Asia/Riyadh"))
    assert hours(zoned) == hours(pa.array([int(noon.timestamp()), None]))
    assert hours(zoned) == ["2025-05-21T12", "NaT"]
