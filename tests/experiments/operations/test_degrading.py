"""The committer against a store that stalls or fails on cue."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection

from experiments.facts.commit import FactStore
from experiments.fastpath import committer
from experiments.models import Assignment, Event
from tests.support.processes import wait_for


@pytest.fixture
def stall(api, monkeypatch):
    """Commits wait until the event is set, and requests do not wait long for them."""
    api.create()
    api.allocate("cached")
    commit, submit, over = FactStore.commit, committer.Committer.submit, threading.Event()

    def impatient(self, kind, items, patience):
        return submit(self, kind, items, patience if over.is_set() else 0.05)

    def stalled(*arguments, **options):
        over.wait()
        return commit(*arguments, **options)

    monkeypatch.setattr(FactStore, "commit", stalled)
    monkeypatch.setattr(committer.Committer, "submit", impatient)
    yield over
    over.set()


def recover(api, stall):
    stall.set()
    assert api.allocate("later")["reason"] == "assigned"


def test_what_was_refused_during_a_stall_is_not_stored_after_it(api, stall):
    assert api.allocate("cached")["reason"] == "sticky"
    for unit in ("in the commit", "in the queue"):
        answer = api.allocate(unit)
        assert (answer["reason"], answer["variant"], answer["enrolled"]) == (
            "degraded",
            "control",
            False,
        )
    refused = api.send("POST", "/events", {"events": [{"unit": "cached", "event": "purchase"}]})
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")

    recover(api, stall)
    assert set(Assignment.objects.values_list("unit", flat=True)) == {"cached", "later"}
    assert not Event.objects.exists()


def test_a_flood_of_events_is_refused_at_its_bound_and_allocation_overtakes_it(api, monkeypatch):
    api.create()
    monkeypatch.setattr(committer, "COMMIT_ITEMS", 10)
    monkeypatch.setattr(committer, "QUEUE_ITEMS", 30)
    commit, commits, may_commit = FactStore.commit, [], threading.Event()

    def held(store, claims, events, links, **options):
        commits.append((len(claims), len(events)))
        may_commit.wait(30)
        return commit(store, claims, events, links, **options)

    monkeypatch.setattr(FactStore, "commit", held)
    batch = {"events": [{"unit": "u", "event": "purchase"}] * 10}
    with ThreadPoolExecutor(6) as pool:
        pool.submit(api.post, "/events", batch)
        wait_for(lambda: commits)
        flood = [pool.submit(api.send, "POST", "/events", batch) for _ in range(4)]
        refused = next(as_completed(flood)).result()
        allocation = pool.submit(api.allocate, "u")
        wait_for(lambda: api.application.app.core._committer._lanes["claims"].items)
        may_commit.set()

    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert "overloaded" in refused.text
    assert allocation.result()["reason"] == "assigned"
    assert commits == [(0, 10), (1, 10), (0, 10), (0, 10)]
    assert Event.objects.count() == 40


def test_a_connection_that_died_while_idle_costs_no_request(api):
    api.create()
    api.allocate("first")
    thread = api.application.app.core._committer._thread

    def fail(*arguments):
        raise OperationalError("server closed the connection unexpectedly")

    def die():
        connection.connection.close()
        connection.connection = SimpleNamespace(execute=fail, close=lambda: None, closed=True)

    async def break_connection():
        await thread.run(die)

    api.application.run(break_connection())
    assert api.allocate("second")["reason"] == "assigned"


def test_a_commit_whose_reply_was_lost_is_neither_repeated_nor_acknowledged(api, monkeypatch):
    api.track("u", "warm up")
    commit = FactStore.commit

    def lose_reply(*arguments, **options):
        commit(*arguments, **options)
        raise OperationalError("server closed the connection unexpectedly")

    monkeypatch.setattr(FactStore, "commit", lose_reply)
    refused = api.send("POST", "/events", {"events": [{"unit": "u", "event": "purchase"}]})
    assert refused.status_code == 503
    assert Event.objects.filter(name="purchase").count() == 1
