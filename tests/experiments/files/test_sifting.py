"""Reports from spreadsheets and analytics tools hold more than one test's own counts."""

import pytest

from experiments.files.errors import AmbiguousFileError, FileError

RIGHT = {"A": (11, 200), "B": (15, 300)}
SUMS = "variant,visitors,conversions\n"
REPORTS = {
    "total first": SUMS + "All,500,26\nA,200,11\nB,300,15",
    "total of distinct users": SUMS + "A,200,11\nB,300,15\nTotal (all users),490,25",
    "average": SUMS + "A,200,11\nB,300,15\nAverage,250,13",
    "no variant": SUMS + "A,200,11\nB,300,15\n(not set),30,1\nNULL,3,0",
    "two files joined": SUMS + "A,100,5\nB,300,15\n" + SUMS + "A,100,6",
    "subtotals by device": (
        "variant,device,visitors,conversions\nA,phone,150,8\nA,desktop,50,3\nA,All,200,11\n"
        "B,phone,100,5\nB,desktop,200,10\nB,Total,300,15"
    ),
    "one variant not split": (
        "variant,device,visitors,conversions\nA,phone,150,8\nA,desktop,50,3\nB,All,300,15"
    ),
    "pivot table": (
        "Variant,Date,Visitors,Conversions\nA,2026-03-01,100,5\n,2026-03-02,100,6\n"
        "A Total,,200,11\nB,2026-03-01,100,7\n,2026-03-02,200,8\nB Total,,300,15\n"
        "Grand Total,,500,26"
    ),
    "days of nobody's": (
        "day,variant,visitors,conversions\nDay 1,A,100,5\nDay 1,B,300,15\nDay 1,,9,1\n"
        "Day 2,A,100,6\nDay 2,,9,1"
    ),
    "analytics export": (
        "# Free form 1\n# Start date: 20260301\n\nDate,Experiment variant,Total users,Purchases\n"
        ",,500,26,Grand total\n20260301,A,200,11\n20260301,B,300,15"
    ),
}
TWO_TESTS = "{},variant,visitors,conversions\nx,A,200,11\nx,B,300,15\ny,A,1000,500\ny,B,100,40"


@pytest.mark.parametrize("form", REPORTS)
def test_only_the_variants_own_rows_count(totals, form):
    assert totals(REPORTS[form]) == RIGHT


def test_a_variant_may_sound_like_a_total(totals):
    text = SUMS + "All,200,11\nOrder total,300,15\nNone,100,3"
    assert list(totals(text)) == ["All", "Order total", "None"]


@pytest.mark.parametrize(("column", "option"), [("Test ID", "experiment"), ("metric", "metric")])
def test_several_tests_in_one_file_are_not_added_up_unasked(totals, column, option):
    text = TWO_TESTS.format(column)
    for given in ({}, {option: "z"}):
        with pytest.raises(AmbiguousFileError, match=f"--{option}: 'none' or 'x' or 'y'"):
            totals(text, **given)
    assert totals(text, **{option: "x"}) == RIGHT
    assert totals(text, **{option: "none"}) == {"A": (511, 1200), "B": (55, 400)}
    with pytest.raises(FileError, match=f"No column names the {option}"):
        totals(TWO_TESTS.format("shop"), **{option: "x"})


@pytest.mark.parametrize(("other", "control"), [("New", "Original"), ("B", "A"), ("1", "0")])
def test_a_usual_name_makes_the_control_wherever_it_stands(read, other, control):
    counts = read(f"user,arm,converted\nx,{other},1\ny,{control},0")
    assert counts.variants == [control, other]
    assert counts.notes == [f"The control is {control!r}, going by its name."]


def test_rows_without_an_id_are_not_one_unit(totals):
    text = "user,arm,converted\nx,a,0\nNULL,a,1\nNULL,a,0\ny,b,1"
    assert totals(text) == {"a": (0, 1), "b": (1, 1)}


def test_ids_that_a_spreadsheet_rounded_are_refused(read):
    with pytest.raises(FileError, match=r"line 2, '1.23457E\+15'.*rounded"):
        read("user,arm,converted\n1.23457E+15,a,1\n1.23457E+15,a,0\n7,b,0")


def test_the_time_of_conversion_can_be_the_outcome(totals):
    text = "user,arm,paid_at\nx,a,2026-03-01 11:00\ny,a,\nz,b,NULL"
    assert totals(text, conversions="paid_at") == {"a": (1, 2), "b": (0, 1)}
    with pytest.raises(FileError, match="line 4, 'never'"):
        totals(text.replace("NULL", "never"), conversions="paid_at")
