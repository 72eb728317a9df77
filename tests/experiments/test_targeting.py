import uuid
from random import Random

import numpy as np
import pytest
from scipy import stats

from experiments import clock
from experiments.audience import Audience
from experiments.fastpath.plans import position
from experiments.models import Experiment
from experiments.problems import Problem
from experiments.services.explain import explain
from experiments.shapes import parse


def enrolled(answers):
    return {unit for unit, answer in answers.items() if answer["enrolled"]}


@pytest.mark.parametrize(
    ("op", "value", "matching", "others"),
    [
        ("equals", "DE", ["DE"], ["de", 1, ["DE"], {}]),
        ("equals", 1, [1, 1.0], [True, "1"]),
        ("equals", True, [True], [1, "true", False]),
        ("not_equals", "DE", ["FR"], ["DE", 7]),
        ("in", ["a", 2], ["a", 2.0], ["2", ["a"]]),
        ("not_in", ["a", "b"], ["c"], ["a", 3]),
        ("contains", "@shop", ["x@shop.example", ["@shop"]], ["x@y", 5, {"@shop": 1}]),
        ("contains", 1, [[1.0, 2]], [[True], "1"]),
        ("not_contains", "beta", ["alpha", []], ["a beta", 5]),
        ("gte", 18, [18, 18.5], [17, "19", True]),
        ("lt", 2, [1.9], [2, False]),
        ("between", [1, 3], [1, 3], [0.9, 4, "2"]),
        ("version_gte", "2.9", ["2.10", "v2.9.0", "2.9+7"], ["2.8.9", "2.9-beta", 3, "new"]),
        ("version_lt", "1.0-rc.10", ["1.0-rc.9", "0.9"], ["1.0", "1.0-rc.10"]),
    ],
)
def test_rules_match_values_of_their_own_type_only(op, value, matching, others):
    matches = parse(Audience, {"rules": [{"attribute": "x", "op": op, "value": value}]}).matcher()
    assert all(matches({"x": given}) for given in matching)
    assert not any(matches({"x": given}) for given in [*others, None])
    assert not matches({})


@pytest.mark.parametrize(
    ("op", "value"), [("in", "DE"), ("gt", "5"), ("between", [3, 1]), ("version_eq", "x")]
)
def test_a_rule_that_can_never_match_is_refused(op, value):
    with pytest.raises(Problem, match=r"rules\.0"):
        parse(Audience, {"rules": [{"attribute": "x", "op": op, "value": value}]})


@pytest.mark.parametrize("ids", ["sequential", "random"])
def test_a_million_ids_spread_evenly_and_independently(ids):
    chance = Random(1)
    units = [
        str(number if ids == "sequential" else uuid.UUID(int=chance.getrandbits(128)))
        for number in range(1_000_000)
    ]
    first, second = (
        [position(salt, unit) for unit in units] for salt in (b"0" * 32, b"0" * 31 + b"1")
    )
    bounds = [0, 0.01, 0.1, 0.5, 0.75, 1]
    table = np.histogram2d(first, second, [bounds, bounds])[0]
    expected = np.outer(np.diff(bounds), np.diff(bounds)) * len(units)
    assert stats.chisquare(table.ravel(), expected.ravel()).pvalue > 0.001


def test_an_audience_decides_entry_and_not_return(api):
    rules = [
        {"attribute": "country", "op": "equals", "value": "DE"},
        {"attribute": "age", "op": "gt", "value": 17},
    ]
    api.create(audience={"rules": rules})
    assert api.allocate("u", attributes={"country": "DE", "age": "old"})["reason"] == "not_targeted"
    api.edit(audience={"match": "any", "rules": rules})
    assert api.allocate("u", attributes={"country": "DE"})["reason"] == "assigned"
    assert api.allocate("u")["reason"] == "sticky"


def test_ramping_traffic_moves_nobody(api):
    api.create(traffic=0.2)
    first = api.allocate_all(range(500))
    api.edit(traffic=0.6)
    second = api.allocate_all(range(500))
    assert 240 < len(enrolled(second)) < 360
    assert all(second[unit]["variant"] == first[unit]["variant"] for unit in enrolled(first))
    api.edit(traffic=0)
    assert enrolled(api.allocate_all(range(1000))) == enrolled(second)


def test_experiments_in_a_layer_share_no_person(api):
    for key in "ab":
        api.create(key, layer={"key": "cart", "share": 0.5})
    in_a, in_b = (enrolled(api.allocate_all(range(200), key)) for key in "ab")
    assert (in_a & in_b, in_a | in_b) == (set(), set(range(200)))
    in_b_too = next(
        unit
        for unit in api.allocate_all(range(200, 250), "a")
        if api.allocate(unit, "a")["reason"] == "other_experiment"
    )
    api.identify(min(in_a), in_b_too)
    assert api.allocate(in_b_too, "b")["reason"] == "other_experiment"

    api.create("c", start=False, layer={"key": "cart", "share": 0.3})
    assert "layer: has room for 0%" in api.send("POST", "/experiments/c/start").json()["detail"]
    api.post("/experiments/a/stop")
    api.post("/experiments/c/start")
    assert enrolled(api.allocate_all(range(200), "c")) < in_a


def test_a_holdout_sees_no_experiment_and_counts_both_sides(api):
    api.create("earlier")
    holdout = api.post("/holdout", {"share": 0.25, "goal": {"event": "purchase"}})
    api.create()
    answers = api.allocate_all(range(400))
    held = {unit for unit, answer in answers.items() if answer["reason"] == "holdout"}
    assert 60 < len(held) < 140
    assert enrolled(answers) == set(range(400)) - held
    assert len(enrolled(api.allocate_all(range(400), "earlier"))) == 400
    api.track_all(held)
    assert api.counts(holdout["key"]) == {
        "held_out": (len(held),) * 2,
        "experimenting": (400 - len(held), 0),
    }

    api.post("/experiments/checkout/ship", {"variant": "b"})
    assert {
        unit for unit, each in api.allocate_all(range(400)).items() if each["variant"] != "b"
    } == held
    api.post(f"/experiments/{holdout['key']}/stop")
    assert api.allocate(min(held))["reason"] == "shipped"


def test_only_activated_units_count_and_only_from_then_on(api):
    api.create(activation_event="seen")
    api.allocate_all(["never", "early", "proper"])
    api.track_all(["never", "early"])
    assert api.totals() == (0, 0)
    api.track_all(["early", "proper", "stranger"], "seen")
    api.track("proper")
    assert api.totals() == (2, 1)


def test_a_unit_that_comes_back_to_a_paused_experiment_is_not_activated(api, monkeypatch):
    api.create(activation_event="seen")
    api.allocate("u")
    api.post("/experiments/checkout/pause")
    real_now = clock.now
    monkeypatch.setattr(clock, "now", lambda: real_now() + clock.MINUTE)
    api.track("u", "seen")
    api.post("/experiments/checkout/start")
    assert api.totals() == (0, 0)
    monkeypatch.setattr(clock, "now", lambda: real_now() + 2 * clock.MINUTE)
    api.track("u", "seen")
    assert api.totals() == (1, 0)


def test_pins_work_on_drafts_and_never_count(api):
    api.create(start=False, pins={"None": "b"})
    assert (api.allocate("None")["variant"], api.allocate("u")["reason"]) == ("b", "not_running")
    api.post("/experiments/checkout/start")
    api.allocate_all(["None", "tester"])
    api.track_all(["None", "tester"])
    assert api.totals() == (1, 1)
    api.edit(pins={"tester": "b"})
    assert api.totals() == (0, 0)


def test_explaining_a_unit_enrols_nobody_and_tells_the_truth(api):
    api.create(traffic=0.5)
    experiment = Experiment.objects.get()
    foretold = [explain(experiment, str(unit), {}).allocation for unit in range(12)]
    assert api.totals() == (0, 0)
    answers = api.allocate_all(range(12)).values()
    assert [(each.variant, each.reason) for each in foretold] == [
        (each["variant"], each["reason"]) for each in answers
    ]
