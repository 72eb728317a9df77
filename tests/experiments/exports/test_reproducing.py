"""The page's numbers come back from the export: by `analyze`, by the notebook and by SQL."""

import io
import json
import shlex

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from experiments import clock
from experiments.exports.notebook import analyze_command
from experiments.results.reading import current_results
from experiments.services.definitions import find_experiment

GOALS = {
    "conversion": {"prior": {"alpha": 4, "beta": 30}},
    "value": {"goal": {"event": "purchase", "kind": "value", "direction": "down"}},
}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def oddson(*words):
    out = io.StringIO()
    call_command(*words, stdout=out, stderr=io.StringIO())
    return out.getvalue()


def assert_round_trip(api, project, extension):
    shown = {variant["key"]: variant for variant in api.results()["variants"]}
    oddson("export", "--project=shop", "checkout", f"units.{extension}")
    experiment = find_experiment(project, "checkout")
    command = analyze_command(experiment, current_results(experiment))
    again = json.loads(oddson(*shlex.split(command.replace("parquet", extension))[1:], "--json"))
    assert again["notes"] == []
    assert {variant["key"] for variant in again["variants"]} == set(shown)
    for variant in again["variants"]:
        for name in ("units", "conversions", "total", "mean", "prob_best"):
            assert variant[name] == pytest.approx(shown[variant["key"]][name], abs=1e-9)


def notebook_agrees():
    with open("checkout-notebook.ipynb") as file:  # noqa: PTH123
        cells = json.load(file)["cells"]
    names = {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec(cell["source"], names)
    return names["agrees"]


@pytest.mark.parametrize("kind", GOALS)
def test_the_units_give_the_pages_numbers(api, project, run_bandit, kind):
    run_bandit(**GOALS[kind])
    api.allocate_all(["=1", "'=1", "7", "007", " 7", "Total"])
    api.post("/experiments/checkout/variants/c/retire")
    api.run_jobs()
    oddson("export", "--project=shop", "checkout", "notebook.ipynb")
    assert notebook_agrees()  # From the stored sums, since there is no export yet.
    for extension in ("csv", "xlsx", "parquet"):
        assert_round_trip(api, project, extension)
    assert notebook_agrees()

    api.track_all(f"u0-{number}" for number in range(30))
    api.allocate_all(range(30))
    api.run_jobs()
    oddson("export", "--project=shop", "checkout", "units.parquet")
    assert not notebook_agrees()


def test_so_they_do_when_only_closed_windows_count(api, project, monkeypatch):
    api.create(mode="fixed", goal={"event": "purchase", "window_hours": 1})
    start = clock.now()

    def at(minutes):
        monkeypatch.setattr(clock, "now", lambda: start + int(minutes * clock.MINUTE))

    served = api.allocate_all(range(1000))
    for variant, minutes in (("b", 1), ("b", 3), ("control", 50), ("control", 55)):
        at(minutes)
        api.track_all([u for u in served if served[u]["variant"] == variant][minutes % 4 :: 8])
    at(120)
    api.track_all(api.allocate_all(range(1000, 1100)))
    assert "speed_differs" in {finding["code"] for finding in api.results()["health"]}
    assert_round_trip(api, project, "parquet")
    oddson("export", "--project=shop", "checkout", "notebook.ipynb")
    assert notebook_agrees()


def test_a_failed_export_leaves_no_file(api, tmp_path):
    api.create()
    with pytest.raises(CommandError, match="no table 'visitors'"):
        oddson("export", "--project=shop", "checkout", "visitors.csv")
    with pytest.raises(CommandError, match="could not be written"):
        oddson("export", "--project=shop", "checkout", "-o", "missing/units.csv")
    assert not list(tmp_path.iterdir())


def test_the_sql_views_add_up_to_the_results(api, run_bandit):
    run_bandit(goal={"event": "purchase", "kind": "value"})
    shown = sorted(api.results()["variants"], key=lambda variant: variant["key"])

    def query(sql):
        with connection.cursor() as cursor:
            cursor.execute(sql)
            return [float(figure) for row in cursor.fetchall() for figure in row]

    expected = [each[name] for each in shown for name in ("units", "conversions", "total")]
    grouped = "WHERE experiment = 'checkout' AND role = 'goal' GROUP BY variant ORDER BY variant"
    for sums in (
        "sum(units), sum(conversions), sum(total) FROM oddson_tallies",
        "count(propensity), count(converted_at), sum(value) FROM oddson_outcomes",
    ):
        assert query(f"SELECT {sums} {grouped}") == pytest.approx(expected)
    recent = "occurred_at > (SELECT started_at FROM oddson_experiments)"
    assert query(f"SELECT sum(value) FROM oddson_events WHERE {recent}") == pytest.approx(
        [sum(each["total"] for each in shown)]
    )
    assert query("SELECT units FROM oddson_experiments WHERE project = 'shop'") == [1200]
