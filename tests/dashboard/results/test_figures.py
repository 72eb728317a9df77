from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from dashboard.results import figures
from dashboard.results.charts import ticks
from dashboard.results.figures import Format


@given(st.floats(0, 1))
def test_a_probability_is_never_shown_as_certain(probability):
    assert figures.chance(probability) not in ("0%", "100%")


@pytest.mark.parametrize(
    ("fraction", "text"), [(0, "0%"), (0.004, "<1%"), (0.5, "50%"), (0.996, ">99%"), (1, "100%")]
)
def test_only_a_whole_share_is_shown_as_whole(fraction, text):
    assert figures.share(fraction) == text


@pytest.mark.parametrize(
    ("interval", "text"),
    [
        ((0.01, 0.21), "5%"),
        ((0.045, 0.058), "5.1%"),
        ((0.0505, 0.0519), "5.12%"),
        ((0.05123, 0.05124), "5.1235%"),
        ((0.05, 0.05), "5%"),
    ],
)
def test_more_data_earns_more_digits(interval, text):
    assert Format.fitting([interval], percent=True)(0.05123456) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [(-0.2, "0"), (0.2, "0"), (7.4, "+7"), (-1234, "−1,200"), (98_765, "+99,000")],
)
def test_a_rough_figure_has_two_digits_and_no_signed_zero(value, text):
    assert figures.rough(value, signed=True) == text


@pytest.mark.parametrize(
    ("hours", "text"),
    [(72, "3 days"), (24, "1 day"), (36, "36 hours"), (0.5, "30 minutes"), (1 / 720, "5 seconds")],
)
def test_a_window_is_written_in_its_natural_unit(hours, text):
    assert figures.span(hours) == text


def test_ticks_stay_on_local_midnights_across_a_change_of_clocks():
    zone = ZoneInfo("America/Los_Angeles")
    with timezone.override(zone):
        found = ticks(datetime(2026, 3, 6, tzinfo=UTC), datetime(2026, 3, 11, tzinfo=UTC))
    assert [label for _, label in found] == [f"{day} Mar" for day in range(6, 11)]
    assert {datetime.fromtimestamp(at, zone).hour for at, _ in found} == {0}


@given(st.timedeltas(timedelta(0), timedelta(days=4000)))
def test_an_axis_has_a_few_ticks_within_its_range(length):
    first = datetime(2026, 3, 6, 13, 14, 15, tzinfo=UTC)
    found = ticks(first, first + length)
    assert len(found) <= 7
    assert len(found) >= 1 or length < timedelta(seconds=1)
    assert all(first.timestamp() <= at <= (first + length).timestamp() for at, _ in found)
