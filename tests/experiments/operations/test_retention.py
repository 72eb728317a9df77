from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from experiments.models import Assignment, Event, Experiment, Outcome
from experiments.operations import retention
from experiments.services.keys import create_key
from experiments.services.projects import create_project
from tests.support.inprocess import LocalApi


@pytest.fixture
def days_pass(api, monkeypatch):
    """Moves the clock, and runs the jobs to their end in slices of three rows."""
    monkeypatch.setattr(retention, "SLICE", 3)
    api.call("PATCH", "/project", {"retention_days": 30})
    with time_machine.travel(timezone.now()) as traveller:

        def wait(days):
            api.run_jobs()
            traveller.shift(timedelta(days=days))
            api.run_jobs()
            api.run_jobs()  # Thinning leaves the results due once more.
            while retention.apply_retention():
                pass

        yield wait


def finish(api, key="checkout", **fields):
    api.create(key, **fields)
    api.allocate_all(range(20), key)
    api.track_all(range(8))
    api.post(f"/experiments/{key}/stop")


def stored():
    return [model.objects.count() for model in (Assignment, Outcome, Event)]


def test_a_finished_experiment_loses_its_facts_and_keeps_its_results(api, days_pass):
    finish(api)
    days_pass(29)
    before = api.results()
    assert stored() == [20, 8, 8]

    days_pass(2)
    assert stored() == [0, 0, 0]
    assert api.results() == before
    assert Experiment.objects.get().audit.filter(action="sealed").count() == 1

    api.edit(conclusion="Analysed again, from the tallies.")
    assert api.results()["variants"] == before["variants"]
    assert api.results()["verdict"] == before["verdict"]


def test_a_shipped_variant_is_still_served(api, days_pass):
    finish(api)
    api.post("/experiments/checkout/ship", {"variant": "b"})
    days_pass(31)
    assert stored() == [0, 0, 0]
    assert api.allocate(1)["variant"] == "b"


def test_an_open_window_outlasts_the_retention(api, days_pass):
    finish(api, goal={"event": "purchase", "window_hours": 24 * 60})
    days_pass(40)
    api.track(19)
    assert api.totals() == (20, 9)
    days_pass(21)
    assert stored() == [0, 0, 1]


def test_a_running_experiment_keeps_every_event_that_a_new_metric_could_need(api, days_pass):
    api.track("u", "before")
    days_pass(2)
    api.create()
    api.allocate("u")
    api.track("u", "signup")
    days_pass(100)
    assert list(Event.objects.values_list("name", flat=True)) == ["signup"]
    api.edit(metrics=[{"event": "signup"}])
    assert sum(each["conversions"] for each in api.results()["metrics"][0]["variants"]) == 1


def test_an_event_stamped_ahead_of_its_arrival_is_kept_while_it_counts(api, days_pass):
    api.track("u", timestamp=(timezone.now() + timedelta(hours=20)).isoformat())
    days_pass(0.5)
    api.create()
    api.allocate("u")
    days_pass(100)
    assert (api.totals(), Event.objects.count()) == ((1, 1), 1)


@pytest.mark.parametrize("step", [1, -1], ids=["order first", "refund first"])
def test_an_event_and_its_reversal_go_together(api, days_pass, step):
    first, second = [{"unit": "cookie", "id": "order-7"}, {"unit": "u", "reverses": "order-7"}][
        ::step
    ]
    api.identify("u", "cookie")
    api.track(**first)
    days_pass(20)
    api.track(**second)
    days_pass(20)
    assert Event.objects.count() == 2
    days_pass(20)
    assert Event.objects.count() == 0


def test_other_projects_keep_everything(api, days_pass):
    other = create_project("other", actor="a test")
    finish(LocalApi(api.application, create_key(other, "admin", actor="a test")[1]))
    finish(api)
    days_pass(400)
    assert stored() == [20, 8, 8]
    assert set(Event.objects.values_list("project", flat=True)) == {other.id}
