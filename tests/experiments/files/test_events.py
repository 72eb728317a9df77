from datetime import UTC, datetime

import pytest

from experiments.clock import to_micros
from experiments.files.errors import FileError
from experiments.files.events import read_conversions
from experiments.files.options import Options
from experiments.files.reading import read_table

HEADER = "unit,event,time,value\n"
ORDER = "007,purchase,2026-03-13T10:00:00Z,19.90\n"


@pytest.fixture
def rows(save):
    def rows(text, measured=("purchase",), **given):
        options = Options(**given)
        return read_conversions(read_table(save(text), options), options, measured).rows

    return rows


def test_an_event_takes_the_spelling_of_the_one_metric_that_it_can_mean(rows):
    shouted = HEADER + ORDER.replace("purchase", "PURCHASE")
    assert rows(shouted) == rows(HEADER + ORDER)
    assert rows(shouted, measured=["purchase", "Purchase"])[0].event == "PURCHASE"


def test_an_event_keeps_its_id_however_the_file_is_saved(rows):
    [clean] = rows(HEADER + ORDER)
    saved = "Amount;Date;User;Event\n;13.03.2026 9:00;8;call\n19,9;13.03.2026 11:00;007;purchase"
    call, order = rows(saved, timezone="Europe/Berlin")
    assert (order.unit, order.value, order.id) == ("007", 19.9, clean.id)
    assert call.value is None


def test_equal_rows_are_separate_events_unless_they_share_an_id(rows):
    assert len({row.id for row in rows(HEADER + ORDER * 2)}) == 2
    assert {row.id for row in rows("order id," + HEADER + f"A1,{ORDER}" * 2)} == {"A1"}


def test_a_day_without_a_time_ends_after_that_days_exposures(rows):
    [row] = rows(HEADER + "7,call,2026-03-13,", timezone="America/Los_Angeles")
    assert row.at == to_micros(datetime(2026, 3, 14, 7, tzinfo=UTC)) - 1


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("7,,2026-03-13,1", "'event' is empty"),
        ("7,call,,1", "'time' is not a date"),
        ("7,call,2026-03-13,1e13", "beyond the limit"),
        ("7" * 256 + ",call,2026-03-13,1", "over 255 characters"),
        ("7\0,call,2026-03-13,1", "NUL"),
    ],
)
def test_a_bad_row_is_named(rows, row, cause):
    with pytest.raises(FileError, match=f"line 3.*{cause}"):
        rows(HEADER + ORDER + row)


def test_a_refund_does_not_pass_for_a_purchase(rows):
    with pytest.raises(FileError, match=r"line 3.*reversal"):
        rows(f"reverses,{HEADER},{ORDER}order-7,{ORDER}")
