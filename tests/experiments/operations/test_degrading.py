"""The committer against a store that stalls or fails on cue."""

import asyncio
import threading

import pytest
from django.db import OperationalError, connection

from experiments.facts.commit import FactStore
from experiments.fastpath import committer
from experiments.models import Assignment, Event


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


def test_a_full_queue_refuses_without_waiting(api, stall, monkeypatch):
    monkeypatch.setattr(committer, "QUEUE_ITEMS", 5)
    core = api.application.app.core

    async def overfill():
        waiting = core._committer.submit("links", [None] * 5, patience=60)
        with pytest.raises(committer.Unavailable, match="overloaded"):
            core._committer.submit("links", [None], patience=60)
        waiting.cancel()
        await asyncio.sleep(0)

    api.application.run(overfill())
    assert core.meter.totals()["refused", "links", "overload"] == 1
    recover(api, stall)


def test_a_connection_that_died_while_idle_costs_no_request(api):
    api.create()
    api.allocate("first")
    thread = api.application.app.core._committer._thread

    def fail_once(execute, *arguments):
        connection.execute_wrappers.clear()
        raise OperationalError("server closed the connection unexpectedly")

    async def break_connection():
        await thread.run(lambda: connection.execute_wrappers.append(fail_once))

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
