from datetime import UTC, date, datetime

import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError
from django.db.models import F

from experiments import clock, jobs, limits
from experiments.counting import inbox, recount, thinning
from experiments.fastpath.cache import UnitCache
from experiments.models import UNITS, Assignment, Event, Experiment, Inbox, Outcome, Segment, Tally
from experiments.results import refresh
from experiments.results.reading import daily
from tests.support.inprocess import refusing_writes


def travel(monkeypatch, moment):
    monkeypatch.setattr(clock, "now", lambda: moment)


def test_traffic_follows_the_evidence(api):
    api.create()
    answers = api.allocate_all(range(600))
    api.track_all(
        unit for unit, answer in answers.items() if answer["variant"] == "b" and unit % 3 == 0
    )
    control, b = api.results()["variants"]
    assert (control["prob_best"] < 1e-6, b["weight"] > 0.98) == (True, True)
    assert [each["variant"] for each in api.allocate_all(range(600, 800)).values()].count("b") > 190


def test_a_tick_with_nothing_to_do_writes_nothing(api):
    api.create()
    api.allocate("u")
    api.run_jobs()
    with refusing_writes():
        jobs.tick()

    api.allocate("v")
    with refusing_writes(), pytest.raises(DatabaseError, match=r"read.?only"):
        jobs.tick()


def test_experiments_analysed_together_keep_their_own_figures(api):
    for number in range(1, 31):
        api.create(f"e{number}")
    requests = [{"experiment": f"e{n}", "unit": unit} for n in range(1, 31) for unit in range(n)]
    api.post("/allocate/batch", {"requests": requests})
    api.track_all(range(0, 30, 2))
    assert [api.totals(f"e{n}") for n in range(1, 31)] == [(n, (n + 1) // 2) for n in range(1, 31)]


def test_an_experiment_that_cannot_be_analysed_holds_up_no_other(api, caplog):
    for key in ("first", "broken", "last"):
        api.create(key)
        api.allocate("u", key)
    Experiment.objects.filter(key="broken").update(prior={"alpha": -1})
    assert [api.totals(key)[0] for key in ("first", "broken", "last")] == [1, 0, 1]
    assert caplog.text.count("could not be analysed") == 1


def test_facts_counted_during_an_analysis_are_analysed_next(api, monkeypatch):
    api.create()
    api.run_jobs()
    columns = refresh._columns

    def count_meanwhile(analysed):
        monkeypatch.undo()
        api.allocate("u")
        inbox.count_waiting()
        return columns(analysed)

    monkeypatch.setattr(refresh, "_columns", count_meanwhile)
    refresh.refresh([Experiment.objects.get().id])
    assert api.totals() == (1, 0)


@pytest.mark.parametrize(
    "damage",
    [
        lambda: Tally.objects.filter(metric_id=UNITS).update(count=F("count") + 1),
        lambda: Tally.objects.all().delete(),
        lambda: Outcome.objects.all().delete(),
        lambda: Outcome.objects.update(value=5),
        lambda: Assignment.objects.filter(unit="19").update(exposed_at=None),
    ],
)
def test_recount_finds_and_repairs_damage(api, damage, monkeypatch):
    monkeypatch.setattr(recount, "_CHUNK", 7)
    api.create(segments=["country"])
    api.allocate_all(range(20), attributes={"country": "DE"})
    api.track_all(range(5))
    counts = api.counts()
    damage()
    with pytest.raises(CommandError, match="differ"):
        call_command("recount", "--check")
    call_command("recount")
    call_command("recount", "--check")
    assert api.counts() == counts


@pytest.mark.parametrize(
    ("options", "change", "totals"),
    [
        ({}, lambda api: api.track(1, "purchase"), (4, 2)),
        ({}, lambda api: api.identify(1, 2), (3, 1)),
        ({}, lambda api: (api.track("device", "purchase"), api.identify(1, "device")), (4, 2)),
        ({}, lambda api: (api.track("user", "purchase"), api.identify("user", 1)), (4, 2)),
        ({}, lambda api: Event.objects.all().delete(), (4, 0)),
        ({}, lambda api: Experiment.objects.update(pins={"1": "b"}), (3, 1)),
        ({"activation_event": "saw"}, lambda api: api.track(1, "saw"), (1, 0)),
    ],
)
def test_recount_finds_facts_that_were_never_counted(api, options, change, totals):
    api.create(**options)
    api.allocate_all(range(4))
    api.track(0, "purchase")
    api.run_jobs()
    change(api)
    Inbox.objects.all().delete()
    call_command("recount")
    assert api.totals() == totals


def test_facts_that_still_wait_are_no_difference(api):
    api.create()
    api.allocate_all(range(5))
    api.run_jobs()
    api.allocate_all(range(10))
    api.track_all(range(10))
    api.identify(1, 7)
    call_command("recount", "--check")


@pytest.mark.parametrize("at_once", [1, 1000])
def test_old_buckets_merge_into_local_days_and_follow_the_zone(api, monkeypatch, at_once):
    api.call("PATCH", "/project", {"time_zone": "Asia/Kolkata"})
    api.create(mode="fixed", variants=[{"key": "a", "weight": 1e6}, {"key": "b", "weight": 1e-6}])
    Experiment.objects.update(started_at=datetime(2026, 3, 1, tzinfo=UTC))
    for number, (hour, minute) in enumerate([(2, 0), (12, 0), (18, 20), (18, 40)]):
        travel(monkeypatch, clock.to_micros(datetime(2026, 3, 2, hour, minute, tzinfo=UTC)))
        api.allocate(number)
    monkeypatch.undo()
    monkeypatch.setattr(thinning, "_TALLIES_AT_ONCE", at_once)
    api.run_jobs()
    assert Tally.objects.count() == 2
    by_day = daily(Experiment.objects.get())
    assert (by_day.days, by_day.variants["a"].units) == (
        [date(2026, 3, 2), date(2026, 3, 3)],
        [3, 1],
    )

    api.call("PATCH", "/project", {"time_zone": "America/Los_Angeles"})
    jobs.tidy()
    by_day = daily(Experiment.objects.get())
    assert (by_day.days, by_day.variants["a"].units) == (
        [date(2026, 3, 1), date(2026, 3, 2)],
        [1, 3],
    )


def test_segment_values_are_bounded(api):
    api.create(segments=["city"])
    requests = [{"experiment": "checkout", "unit": n, "attributes": {"city": n}} for n in range(80)]
    api.post("/allocate/batch", {"requests": requests})
    api.run_jobs()
    other = Segment.objects.get(value=None)
    assert Segment.objects.count() == limits.SEGMENT_VALUES + 1
    assert sum(tally.count for tally in Tally.objects.filter(segment_id=other.id)) == 30


def test_the_cache_is_bounded_and_keeps_what_is_used():
    cache = UnitCache(generation=10)
    for number in range(1000):
        cache.add(b"%d" % number, 1)
        assert cache.get(b"0") == (1,)
    assert sum(bool(cache.get(b"%d" % number)) for number in range(1, 980)) == 0
