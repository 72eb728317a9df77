import csv
import io
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from experiments.files.errors import AmbiguousFileError, FileError

SAMPLES = Path(__file__).parents[2] / "data" / "imports"


def test_the_summary_sample(read, totals):
    assert totals(SAMPLES / "summary.csv") == {
        "Control": (611, 12480),
        "Green button": (702, 12395),
    }
    assert read(SAMPLES / "summary.csv").notes == ["Left out line 4: a total, not a variant."]


def test_the_daily_sample(read, totals):
    path = SAMPLES / "daily-semicolons.csv"
    assert totals(path) == {"Kontrolle": (35, 787), "Größer": (58, 800)}
    assert "Left out lines 6 and 7: no counts." in read(path).notes
    assert [cell.period for cell in read(path).cells] == [0, 0, 1, 1]


def test_the_units_sample(read, totals):
    assert totals(SAMPLES / "units.csv") == {"a": (1, 2), "b": (2, 3)}
    assert read(SAMPLES / "units.csv").notes[1:] == [
        "Counted each unit once, though some come again on line 6.",
        "Left out lines 7 and 8: unit '10' is in more than one variant.",
    ]


def test_the_impossible_sample(read):
    with pytest.raises(FileError, match=r"line 3 has more conversions \(120\) than visitors"):
        read(SAMPLES / "impossible.csv")


@pytest.mark.parametrize(
    ("text", "option", "choices"),
    [
        ("arm,users,clicks,orders\na,9,3,1\nb,9,4,2", "conversions", ["clicks", "orders"]),
        ("arm,users,leads,rate\na,9,3,.3\nb,9,4,.4", "conversions", ["leads", "rate"]),
        ("arm,users,sessions,orders\na,9,12,1\nb,9,14,2", "units", ["users", "sessions"]),
        ("arm,sent,orders\na,9,1\nb,9,0", "units", ["sent"]),
        ("user,arm,sessions,orders\nx,a,3,1\ny,b,2,0", "units", ["none", "sessions"]),
        ("arm,visitor,orders\na,90,7\nb,80,9", "units", ["visitor", "none"]),
        ("arm,sent,orders\na,9,3\nb,9,4\na,9,2", "units", ["sent", "none"]),
        ("subject,users,orders\na,9,1\nb,9,2", "variant", ["subject"]),
        ("arm,users,orders,orders\na,9,1,2\nb,9,2,2", "conversions", ["orders", "orders'"]),
        ("wann,arm,users,orders\n2026-01-01,a,9,1\n2026-01-01,b,9,2", "date", ["wann", "none"]),
        ("day,arm,users,orders\n01/02/2026,a,9,1\n01/02/2026,b,9,2", "date_order", ["dmy", "mdy"]),
        ("arm;users;orders\na;12.000;1.000\nb;13.000;2.000", "decimal", ["point", "comma"]),
        ("user;arm;revenue\nx;a;1.234\ny;b;0", "decimal", ["point", "comma"]),
    ],
)
def test_an_ambiguous_file_asks_and_an_answer_settles_it(read, text, option, choices):
    with pytest.raises(AmbiguousFileError, match="--" + option.replace("_", "-")) as asked:
        read(text)
    assert (asked.value.option, asked.value.choices) == (option, choices)
    assert read(text, **{option: choices[0]}).variants == ["a", "b"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,90,", "line 3, '' in column 'conversions' is not a count"),
        ("b,-90,1", "line 3, '-90' in column 'visitors' is not a whole number"),
        ("b,90,1.5", "'1.5' in column 'conversions' is not a whole number"),
        ("b,90,4%", "'4%'"),
        ("b,inf,1", "'inf'"),
        ("b,1e99,1", "'1e99'"),
        ("a,90,1", "one variant"),
    ],
)
def test_a_bad_cell_is_named(read, row, cause):
    with pytest.raises(FileError, match=cause):
        read(f"variant,visitors,conversions\na,100,7\n{row}\n")


def test_a_column_that_is_not_there_lists_those_that_are(read):
    with pytest.raises(FileError, match=r"no column 'sales'.*Variant, Visitors, Conversions"):
        read(SAMPLES / "summary.csv", conversions="sales")


def test_a_named_outcome_is_not_taken_for_the_units(totals):
    text = "arm,impressions,visits\na,90,3\nb,80,4"
    assert totals(text, conversions="visits") == {"a": (3, 90), "b": (4, 80)}


def test_ways_to_say_yes_and_no(totals):
    answers = ["TRUE", "yes", "1", "Y", "1.0", "WAHR", "False", "NO", "0"]
    rows = [f"{number},a,{answer}" for number, answer in enumerate(answers)]
    assert totals("\n".join(["user,arm,converted", *rows, "x,b,0"]))["a"] == (6, 9)
    with pytest.raises(FileError, match=r"line 2, 'maybe'.*neither yes nor no"):
        totals("user,arm,converted\n1,a,maybe\n2,b,no")


def test_an_empty_outcome_is_no_only_where_nothing_else_says_no(totals):
    text = "user,arm,converted\n1,a,x\n2,a,\n3,b,x\n"
    assert totals(text) == {"a": (1, 2), "b": (1, 1)}
    assert totals(text + "4,b,no\n") == {"a": (1, 1), "b": (1, 2)}


def test_spellings_of_a_variant_are_one_and_the_control_comes_first(read):
    text = "day,arm,users,orders\n1,B,9,1\n1,Control,9,2\n2,b ,9,3\n2,CONTROL,9,4"
    assert read(text).variants == ["Control", "B"]
    assert "Counted 'b' as 'B'." in read(text).notes
    assert read(text, control="b").variants == ["B", "Control"]


def test_numbered_periods_are_ordered_as_numbers(read):
    cells = read("period,arm,users,orders\n10,a,9,1\n9,b,9,2").cells
    assert [(cell.period, cell.variant) for cell in cells] == [(0, 1), (1, 0)]


def test_running_totals_draw_a_warning(read):
    rows = [f"{day},{arm},{day}00,{day}" for day in range(1, 6) for arm in ("control", "b")]
    assert "running totals" in read("\n".join(["day,arm,users,orders", *rows])).notes[0]
    assert not read("\n".join(["day,arm,users,orders", *rows, "6,b,90,9"])).notes


def test_amounts_are_read_only_when_they_are_the_goal(read):
    text = "user,arm,converted,revenue\nx,a,1,about 5\ny,b,0,0"
    assert read(text).kind == "conversion"
    with pytest.raises(FileError, match="'about 5'"):
        read(text, kind="value")


CELLS = ["", "a", "b", "0", "1", "12,5", "-3", "Total", "1/2/26", "2026-01-02", '"', "é", "\0", "²"]
NAMES = ["arm", "users", "user", "orders", "revenue", "date", "period", "window_closed", "other"]


@settings(max_examples=100, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_any_table_is_counted_or_refused_and_nothing_else(read, data):
    names = ["arm", *data.draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4))]
    row = st.lists(st.sampled_from(CELLS), min_size=len(names), max_size=len(names))
    with suppress(FileError):
        counts = read("\n".join(map(";".join, [names, *data.draw(st.lists(row, max_size=4))])))
        assert counts.cells
        assert all(0 <= cell.conversions <= cell.units for cell in counts.cells)


def test_values_add_up_per_unit_before_they_are_squared(read):
    text = "user;arm;revenue\nx;a;1.000,50\nx;a;2,5 €\nx;a;2,5 €\ny;a;\nz;b;-3"
    first, second = read(text).cells
    assert (first.units, first.conversions, first.total, first.squares) == (2, 1, 1003, 1003**2)
    assert second.total == -3
    assert "Took the missing value on line 5 as 0." in read(text).notes


@settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["7", "007", "NA", "é", 'a"b', "x,y", "null"]),
            st.sampled_from("ab"),
            st.booleans(),
        )
    )
)
def test_a_unit_counts_once_whatever_its_rows(totals, rows):
    rows = [("first", "a", True), ("second", "b", False), *rows]
    seen = defaultdict(list)
    for unit, variant, converted in rows:
        seen[unit].append((variant, converted))
    expected = {"a": [0, 0], "b": [0, 0]}
    for own in seen.values():
        if len({variant for variant, _ in own}) == 1:
            expected[own[0][0]][0] += any(converted for _, converted in own)
            expected[own[0][0]][1] += 1
    text = io.StringIO()
    csv.writer(text).writerows([("unit", "variant", "converted"), *rows])
    assert totals(text.getvalue()) == {key: tuple(pair) for key, pair in expected.items()}
