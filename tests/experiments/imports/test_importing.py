import io
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError

from experiments.facts.commit import FactStore
from experiments.imports import events, experiment
from experiments.models import Event, Experiment, Tally
from experiments.services.projects import edit_project

SAMPLES = Path(__file__).parents[2] / "data" / "imports"


def oddson(*words):
    out = io.StringIO()
    call_command(*map(str, words), stdout=out, stderr=io.StringIO())
    return out.getvalue()


@pytest.mark.parametrize("name", ["summary", "daily-semicolons", "units"])
def test_an_imported_experiment_shows_what_analyze_prints(api, name):
    path = SAMPLES / f"{name}.csv"
    oddson("import", path, "--project=shop")
    kept, printed = api.results(name), json.loads(oddson("analyze", path, "--json"))
    assert kept["final"]
    assert (kept["verdict"]["status"], kept["health"]) == (printed["verdict"]["status"], [])
    for stored, shown in zip(kept["variants"], printed["variants"], strict=True):
        for field in ("name", "units", "conversions", "prob_best"):
            assert stored[field] == pytest.approx(shown[field])
    assert api.send("GET", f"/experiments/{name}/export/units.csv").status_code == 409


def test_days_stay_the_files_days_in_any_zone(api, project):
    edit_project(project, {"time_zone": "Pacific/Kiritimati"}, actor="a test")
    oddson("import", SAMPLES / "daily-semicolons.csv", "--project=shop", "--key=news")
    lines = api.send("GET", "/experiments/news/export/daily.csv").text.splitlines()
    assert lines[2].startswith('2026-03-13,"Pacific/Kiritimati","Grosser",398,27')


def test_values_are_kept_and_any_name_gets_a_key(api, tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text("user,arm,revenue\n1,旧,10.5\n2,旧,0\n3,a b,2\n4,a-b,0", encoding="utf-8")
    oddson("import", path, "--project=shop")
    kept = [(each["key"], each["total"]) for each in api.results("orders")["variants"]]
    assert kept == [("variant-1", 10.5), ("a-b", 2), ("a-b-3", 0)]


def test_a_failed_import_leaves_nothing_and_replaces_nothing(api, monkeypatch):
    with pytest.raises(CommandError, match="line 3"):
        oddson("import", SAMPLES / "impossible.csv", "--project=shop")
    api.create("units")
    with pytest.raises(CommandError, match="has this key"):
        oddson("import", SAMPLES / "units.csv", "--project=shop")
    monkeypatch.setattr(experiment, "announce", fail)
    with pytest.raises(CommandError, match="disk is full"):
        oddson("import", SAMPLES / "summary.csv", "--project=shop")
    assert (Experiment.objects.count(), Tally.objects.count()) == (1, 0)


def fail(*_):
    raise OperationalError("the disk is full")


@pytest.fixture
def orders(api, tmp_path):
    api.create(goal={"event": "purchase", "kind": "value"})
    api.allocate_all(["007", "7", "8"])
    soon = (datetime.now(UTC) + timedelta(seconds=1)).isoformat()
    rows = [f"{unit},purchase,{soon},10.25" for unit in ("007", "007", "8", "stranger")]
    path = tmp_path / "orders.csv"
    path.write_text("\n".join(["unit,event,time,value", *rows]))
    return path


def revenue(api):
    return sum(variant["total"] for variant in api.results()["variants"])


def test_offline_conversions_count_once_however_often_they_are_imported(api, orders):
    reports = [oddson("import", orders, "--project=shop", "--events") for _ in range(2)]
    assert reports == ["New events: 4. Already there: 0.\n", "New events: 0. Already there: 4.\n"]
    assert (api.totals(), revenue(api)) == ((3, 2), 30.75)


def test_the_command_says_which_events_no_experiment_counts(api, orders):
    orders.write_text(orders.read_text().replace("purchase", "Purchase") + "\n7,call,2026-01-01,1")
    err = io.StringIO()
    call_command("import", str(orders), "--project=shop", "--events", stderr=err)
    assert err.getvalue().endswith("\nNo experiment measures 'call'.\n")
    assert revenue(api) == 30.75


def test_one_bad_event_keeps_the_whole_file_out(orders, monkeypatch):
    monkeypatch.setattr(events, "SLICE", 2)
    orders.write_text(orders.read_text() + "\n7,purchase,2199-01-01T10:00:00Z,1")
    with pytest.raises(CommandError, match="line 6, the timestamp is more than a day ahead"):
        oddson("import", orders, "--project=shop", "--events")
    assert not Event.objects.exists()


def test_slices_that_were_counted_before_a_failure_are_taken_back(api, orders, monkeypatch):
    class FailingStore(FactStore):
        def commit(self, **facts):
            if revenue(api) > 1:
                fail()
            return super().commit(**facts)

    api.track("007", value=1)
    monkeypatch.setattr(events, "SLICE", 2)
    monkeypatch.setattr(events, "FactStore", FailingStore)
    with pytest.raises(CommandError, match="disk is full"):
        oddson("import", orders, "--project=shop", "--events")
    assert (Event.objects.count(), revenue(api)) == (1, 1)
