from datetime import UTC, datetime, timedelta

import pytest

from experiments import clock
from experiments.models import Experiment, Results
from tests.support.api import definition


def variants_of(answers):
    return {unit: answer["variant"] for unit, answer in answers.items()}


def test_weights_move_and_nobody_changes_variant(api):
    api.create(mode="fixed")
    before = variants_of(api.allocate_all(range(400)))
    api.edit(variants=[{"key": "control", "weight": 5}, {"key": "b", "weight": 95}])
    api.application.app.core._allocator.cache.clear()
    assert variants_of(api.allocate_all(range(400))) == before
    newcomers = list(variants_of(api.allocate_all(range(400, 1400))).values())
    assert 910 < newcomers.count("b") < 985
    assert "sample_ratio" not in [finding["code"] for finding in api.results()["health"]]


def test_an_added_variant_gets_traffic_and_moves_nobody(api):
    api.create()
    before = variants_of(api.allocate_all(range(1000)))
    api.track_all(range(0, 1000, 10))
    counts = api.counts()
    api.post("/experiments/checkout/variants", {"key": "c"})
    assert api.counts() == counts | {"c": (0, 0)}
    assert variants_of(api.allocate_all(range(1000))) == before
    assert 50 < list(variants_of(api.allocate_all(range(1000, 1300))).values()).count("c") < 150


def test_retiring_two_of_four_leaves_the_others_as_they_were(api):
    api.create(variants="abcd")
    before = variants_of(api.allocate_all(range(200)))
    api.track_all(range(30))
    counts = api.counts()
    for key in "cd":
        api.post(f"/experiments/checkout/variants/{key}/retire")
    for unit, answer in api.allocate_all(range(200)).items():
        expected = ("a", "retired") if before[unit] in "cd" else (before[unit], "sticky")
        assert (answer["variant"], answer["reason"]) == expected
    assert api.counts() == counts
    assert set(variants_of(api.allocate_all(range(200, 400))).values()) == {"a", "b"}


def test_numbers_follow_a_renamed_and_reordered_variant(api):
    api.create()
    api.track_all(
        unit for unit, key in variants_of(api.allocate_all(range(50))).items() if key == "b"
    )
    counts = api.counts()
    api.edit(variants=[{"key": "b", "name": "Green"}, {"key": "control"}])
    shown = [(each["name"], each["control"]) for each in api.results()["variants"]]
    assert shown == [("Green", False), ("control", True)]
    assert api.counts() == counts


def test_a_stop_ends_enrolment(api):
    api.create()
    api.allocate_all(range(10))
    api.post("/experiments/checkout/stop")
    before = api.results()["variants"]
    answers = api.allocate_all(range(10, 110)).values()
    api.track_all(range(10, 110))
    assert {(each["variant"], each["reason"]) for each in answers} == {("control", "not_running")}
    assert api.results()["variants"] == before


def test_a_conversion_after_a_ship_counts_and_the_decision_stays(api):
    api.create()
    api.allocate("u")
    api.run_jobs()
    api.post("/experiments/checkout/ship", {"variant": "b"})
    decisions = api.get("/experiments/checkout/decisions")
    api.track("u")
    assert api.totals() == (1, 1)
    assert api.get("/experiments/checkout/decisions") == decisions
    [decision] = decisions["items"]
    assert [each["conversions"] for each in decision["results"]["variants"]] == [0, 0]
    answer = api.allocate("u")
    assert (answer["variant"], answer["reason"], answer["enrolled"]) == ("b", "shipped", False)


def test_results_become_final_when_the_last_window_closes(api, monkeypatch):
    api.create()
    api.allocate("u")
    api.post("/experiments/checkout/stop")
    assert not api.results()["final"]
    in_four_days = clock.now() + 4 * clock.DAY
    monkeypatch.setattr(clock, "now", lambda: in_four_days)
    assert api.results()["final"]
    assert Results.objects.get().due_at is None


def test_a_pause_serves_the_control_and_resumes_sticky(api):
    api.create()
    before = variants_of(api.allocate_all(range(20)))
    api.post("/experiments/checkout/pause")
    assert set(variants_of(api.allocate_all(range(40))).values()) == {"control"}
    api.post("/experiments/checkout/start")
    assert variants_of(api.allocate_all(range(20))) == before
    assert api.totals() == (20, 0)


def test_the_same_creation_twice_is_harmless_and_another_is_refused(api):
    statuses = [
        api.send("POST", "/experiments", definition(start=True, **fields)).status_code
        for fields in ({}, {}, {"traffic": 0.5})
    ]
    assert statuses == [201, 200, 409]
    assert api.get("/experiments")["count"] == 1


def test_defaults_and_payloads_come_back_as_given(api):
    payload = {"size": 1.0, "note": "a\u0000b", "big": 2**70}
    created = api.create(variants=[{"key": "a", "payload": payload}, "b"], traffic=0)
    assert (created["mode"], created["min_days"], created["goal"]["window_hours"]) == (
        "earn",
        7,
        72,
    )
    assert repr(api.allocate("u")["payload"]) == repr(payload)
    assert api.create("short", goal={"event": "click", "window_hours": 1})["min_days"] == 0


def test_edits_that_would_spoil_results_are_refused_with_the_alternative(api):
    api.create()
    for edits, cure in [
        ({"key": "other"}, "Duplicate"),
        ({"goal": {"window_hours": 1}}, "secondary metric"),
        ({"activation_event": "seen"}, "Duplicate"),
        ({"variants": [{"key": "control"}, {"key": "b", "payload": 1}]}, "retire"),
        ({"variants": [{"key": "control"}, {"key": "c"}]}, "Add a variant"),
    ]:
        response = api.send("PATCH", "/experiments/checkout", edits)
        assert (response.status_code, cure in response.json()["detail"]) == (409, True), edits
    assert api.send("POST", "/experiments/checkout/variants/control/retire").status_code == 409


def test_a_draft_can_change_in_every_way_and_be_deleted(api):
    api.create(start=False)
    assert api.allocate("u")["reason"] == "not_running"
    edited = api.edit(
        key="cart", variants=[{"key": "x"}, {"key": "control"}], goal={"event": "add"}
    )
    assert (edited["control"], edited["goal"]["event"]) == ("x", "add")
    assert api.send("POST", "/allocate", {"experiment": "checkout", "unit": "u"}).status_code == 404
    api.call("DELETE", "/experiments/cart")
    assert api.send("POST", "/allocate", {"experiment": "cart", "unit": "u"}).status_code == 404


def test_an_edit_of_an_old_version_is_refused(api):
    version = api.create()["version"]
    api.edit(name="First", version=version)
    assert (
        api.send("PATCH", "/experiments/checkout", {"name": "x", "version": version}).status_code
        == 409
    )
    assert api.get("/experiments/checkout")["name"] == "First"


@pytest.mark.parametrize(("at_end", "shipped"), [("stop", None), ("ship_leader", "b")])
def test_a_schedule_starts_and_ends_an_experiment(api, at_end, shipped):
    now = datetime.now(UTC)
    api.create(start=False, starts_at=now.isoformat(), at_end=at_end)
    api.run_jobs()
    api.track_all(
        unit for unit, key in variants_of(api.allocate_all(range(50))).items() if key == "b"
    )
    Experiment.objects.update(ends_at=now + timedelta(microseconds=1))
    api.run_jobs()
    ended = api.get("/experiments/checkout")
    assert (ended["status"], ended["shipped_variant"]) == (
        "shipped" if shipped else "stopped",
        shipped,
    )


def test_a_harmful_variant_retires_and_a_winner_ships_when_asked_to(api, monkeypatch):
    hour = {"window_hours": 1}
    guardrail = {"event": "crash", "direction": "down", "auto_retire": True, **hour}
    api.create(
        variants="abc", goal={"event": "purchase", **hour}, guardrails=[guardrail], ship_on="winner"
    )
    assigned = variants_of(api.allocate_all(range(900)))
    api.track_all(unit for unit, key in assigned.items() if key != "a" or unit % 10 == 0)
    api.track_all((unit for unit, key in assigned.items() if key == "c"), "crash")
    api.run_jobs()
    assert api.get("/experiments/checkout")["status"] == "running"
    windows_closed = clock.now() + 2 * clock.HOUR
    monkeypatch.setattr(clock, "now", lambda: windows_closed)
    api.run_jobs()
    ended = api.get("/experiments/checkout")
    assert (ended["retired"], ended["shipped_variant"]) == (["c"], "b")
