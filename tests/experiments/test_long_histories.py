import sys
from datetime import UTC, datetime, timedelta
from random import Random
from zoneinfo import ZoneInfo

import pytest

from experiments.clock import SECOND
from experiments.counting import events, inbox, settlement
from experiments.counting.outcomes import can_change, standings
from experiments.counting.rules import Measure, Rules
from experiments.models import Outcome
from experiments.people import Person
from experiments.rows import AssignmentRow, EventRow, LinkRow

NAMES, KEYS, IDS = ("buy", "saw"), (None, "k"), ("user", "device")
PERSON = Person("user", [LinkRow(1, "device", "user", 115 * SECOND, "server")])


def random_case(chance):
    """Rules, a person's assignments and events, and one more event that is no reversal."""
    pick = chance.choice

    def moment(span=25):
        return (100 + chance.randrange(span)) * SECOND

    def event(reverses):
        what, when = (pick(IDS), pick(NAMES), pick([None, 3])), (moment(), moment())
        return EventRow(1, *what, *when, pick([True, False]), "server", pick(KEYS), reverses, None)

    kind, is_harm = pick(["conversion", "value", "count"]), chance.random() < 0.3
    measures = (Measure(1, pick(NAMES), kind, is_harm, 10 * SECOND, None, None),)
    ends, activation = pick([None, moment()]), pick(["", "saw"])
    rules = Rules(1, measures, activation, frozenset(), ends, {}, [], 1, 0, ZoneInfo("UTC"))
    assignments = [
        AssignmentRow(unit, 1, 1, 1, 1, moment(10), None, "", number)
        for number, unit in enumerate(chance.sample(IDS, pick([1, 1, 2])))
    ]
    return rules, assignments, [event(pick(KEYS)) for _ in range(chance.randrange(5))], event(None)


def test_an_event_that_is_passed_over_would_have_changed_nothing():
    chance, passed_over = Random(1), 0
    for _ in range(20_000):
        rules, assignments, history, new = random_case(chance)
        before = standings(rules, PERSON, assignments, history)
        heard = {new.name: min(new.occurred_at, new.received_at)}
        if not any(can_change(rules, standing, heard) for standing in before):
            assert standings(rules, PERSON, assignments, [*history, new]) == before
            passed_over += 1
    assert passed_over > 5000


def test_a_unit_that_has_converted_is_not_read_again_unless_an_event_is_earlier(api, monkeypatch):
    api.create()
    api.allocate("u")
    assigned_at = api.get("/experiments/checkout/assignment", unit="u")["assigned_at"]
    api.track("u")
    api.run_jobs()
    reads, read = [], settlement.events_by_person
    monkeypatch.setattr(settlement, "events_by_person", lambda *a: reads.append(a) or read(*a))
    api.track("u")
    assert (api.totals(), len(reads)) == ((1, 1), 0)
    api.track("u", timestamp=assigned_at)
    api.track("u")
    assert (api.totals(), len(reads)) == ((1, 1), 1)


def test_more_events_than_are_read_at_once_all_count(api, monkeypatch):
    monkeypatch.setattr(events, "EVENTS_AT_ONCE", 10)
    api.create(goal={"event": "purchase", "kind": "count"})
    api.allocate_all(range(40))
    api.identify(39, "device")
    api.track_all([unit for unit in range(40) for _ in range(unit)] + ["device"] * 20)
    assert sum(variant["total"] for variant in api.results()["variants"]) == 39 * 40 / 2 + 20


def test_taking_back_an_old_complaint_is_no_new_complaint(api):
    api.create(guardrails=[{"event": "complaint", "direction": "down"}])
    last_week = datetime.now(UTC) - timedelta(days=7)
    api.track("u", "complaint", id="c1", timestamp=last_week.isoformat())
    api.allocate("u")
    api.track("u", "complaint", reverses="c1")
    assert [each["total"] for each in api.results()["guardrails"][0]["variants"]] == [0, 0]


def test_a_backlog_counts_once_when_the_worker_dies_between_its_slices(api, monkeypatch):
    monkeypatch.setattr(inbox, "SLICE", 3)
    api.create(goal={"event": "purchase", "kind": "count"})
    api.allocate_all(range(10))
    api.identify(0, "device")
    api.track_all([*range(8), *range(4), "device"])
    with monkeypatch.context() as patched:
        patched.setattr(inbox, "_note_event_names", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            api.run_jobs()
    assert 0 < Outcome.objects.count() < 8
    assert api.totals() == (10, 8)
    assert sum(variant["total"] for variant in api.results()["variants"]) == 13
