from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa
import pytest

from experiments.clock import to_datetime
from experiments.files.dates import read_times
from experiments.files.errors import AmbiguousFileError, FileError
from experiments.files.options import Options
from experiments.files.table import Column


def times(*texts, **options):
    column = Column("when", pa.array(texts), np.arange(2, len(texts) + 2))
    return read_times(column, Options(**options), [])


def days(*texts, **options):
    return times(*texts, **options).days.astype("datetime64[D]").tolist()


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-13",
        "2026/3/13",
        "13.03.2026",
        "13/03/26",
        "3/13/2026",
        "13-Mar-2026",
        "March 13, 2026",
        "Fri, 13 Mar 2026",
        "20260313",
        "46094",
        date(2026, 3, 13),
    ],
)
def test_spellings_of_a_day(text):
    assert days(text) == [date(2026, 3, 13)]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-13T14:30:00Z",
        "2026-03-13 20:00:00+05:30",
        "2026-03-13 14:30:00.000000000 UTC",
        "1773412200.0",
        "46094,6458333333",
        "2026-03-13 15:30",
        "13.03.2026, 15:30",
        "3/13/2026 3:30 PM",
        "13 Mar 2026 06:30:00 -0800",
        "1773412200",
        "1773412200000",
        datetime(2026, 3, 13, 15, 30),
        datetime(2026, 3, 13, 14, 30, tzinfo=UTC),
    ],
)
def test_spellings_of_a_moment(text):
    moment = to_datetime(int(times(text, timezone="Europe/Berlin").utc[0]))
    assert moment == datetime(2026, 3, 13, 14, 30, tzinfo=UTC)


def test_a_moment_falls_on_the_day_of_the_chosen_zone():
    assert days("2026-03-13T02:00:00Z", timezone="America/Los_Angeles") == [date(2026, 3, 12)]
    assert days("2026-03-13T20:00:00Z", timezone="Asia/Kolkata") == [date(2026, 3, 14)]


def test_one_plain_date_settles_the_order_for_the_column():
    assert days("01/02/2026", "13/02/2026")[0] == date(2026, 2, 1)
    assert days("01/02/2026", "01/13/2026")[0] == date(2026, 1, 2)
    assert days("01/02/2026", date_order="mdy") == [date(2026, 1, 2)]
    with pytest.raises(AmbiguousFileError, match="2026-02-01 or 2026-01-02"):
        days("01/01/2026", "01/02/2026")


@pytest.mark.parametrize(
    "text", ["02/13/2026", "31/02/2026", "March 2026", "soon", "1/1/1900", "13/02/2026 25:00"]
)
def test_what_is_no_date_is_named(text):
    with pytest.raises(FileError, match=f"line 3, '{text}'"):
        days("13/02/2026", text)
