"""`oddson analyze`. These tests have no database, so using one would fail them."""

import io
import json
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from scipy import integrate, stats

SAMPLES = Path(__file__).parents[2] / "data" / "imports"


def analyze(*words):
    out, err = io.StringIO(), io.StringIO()
    call_command("analyze", *map(str, words), stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


def test_json_is_the_results_object():
    control, green = json.loads(analyze(SAMPLES / "summary.csv", "--json")[0])["variants"]
    assert (control["key"], control["alpha"], control["beta"]) == ("Control", 612, 11870)
    first, second = stats.beta(612, 11870), stats.beta(703, 11694)
    chance = integrate.quad(lambda x: second.pdf(x) * first.cdf(x), 0.03, 0.08)[0]
    assert (green["key"], green["prob_best"]) == ("Green button", pytest.approx(chance))


def test_text_goes_to_standard_output_and_notes_to_standard_error():
    out, err = analyze(SAMPLES / "daily-semicolons.csv")
    assert out.splitlines()[-1].split()[:3] == ["Größer", "800", "58"]
    assert "Left out lines 6 and 7: no counts." in err


def test_dated_rows_are_compared_within_their_day(tmp_path):
    """b is worse on both days, but got most of its traffic on the good one."""
    path = tmp_path / "sale.csv"
    path.write_text(
        "date,variant,visitors,conversions\n"
        "2026-03-01,a,9000,450\n2026-03-01,b,1000,30\n2026-03-02,a,1000,200\n2026-03-02,b,9000,1350"
    )
    by_day, pooled = (
        json.loads(analyze(path, "--json", *words)[0])["variants"][1]["prob_best"]
        for words in ([], ["--date", "none"])
    )
    assert by_day < 0.01 < 0.99 < pooled


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["impossible.csv"], "line 3 has more conversions"),
        (["nowhere.csv"], "No such file"),
        (["summary.csv", "--kind", "value"], "needs a row per unit"),
        (["summary.csv", "--prior", "0", "1"], "--prior"),
        (["summary.csv", "--retired", "Blue"], "'Blue' cannot be retired"),
        (["daily-semicolons.csv", "--timezone", "Mars"], "not a time zone"),
    ],
)
def test_a_refusal_names_its_cause(words, cause):
    with pytest.raises(CommandError, match=cause):
        analyze(SAMPLES / words[0], *words[1:])
