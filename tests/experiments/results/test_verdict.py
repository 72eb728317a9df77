import pytest

from experiments.models import Experiment
from experiments.results.analysis import analyse

QUICK = {"event": "purchase", "window_hours": 1}


def by_key(results):
    return {variant["key"]: variant for variant in results["variants"]}


def test_traffic_moves_at_once_but_the_verdict_waits_for_windows_and_min_days(api, visitors):
    api.create()
    visitors.convert(visitors.arrive(1000), control=0.1, b=0.3)
    early = api.results()
    assert by_key(early)["b"]["weight"] > 0.99
    assert (early["verdict"]["status"], early["verdict"]["reason"]) == ("collecting", "units")
    assert early["verdict"]["evidence"]["units"] == [0, 0]

    visitors.wait(days=4)
    verdict = api.results()["verdict"]
    assert (verdict["reason"], verdict["days_left"]) == ("min_days", pytest.approx(3, abs=0.01))

    visitors.wait(days=3)
    results = api.results()
    verdict, lift = results["verdict"], by_key(results)["b"]["lift"]
    assert (verdict["status"], verdict["variant"]) == ("winner", "b")
    assert verdict["evidence"]["e_value"] > verdict["evidence"]["e_value_needed"] == 40
    assert verdict["chance_real"] == pytest.approx(0.780488)
    assert "default" in results["base_rate"]["summary"]
    assert lift["interval"][0] < 2 < lift["interval"][1]
    assert 0 < lift["shrunken"] < lift["estimate"]


def test_gain_counts_the_units_that_were_steered(api, visitors):
    api.create()
    visitors.convert(visitors.arrive(1000), control=0.1, b=0.5)
    api.run_jobs()
    visitors.convert(visitors.arrive(1000), b=0.5)
    results = api.results()
    low, high = results["gain_interval"]
    assert low < 500 * 0.4 < high
    assert results["gain"] == pytest.approx(200, rel=0.15)


def test_revenue_steers_toward_fewer_but_larger_orders(api, visitors):
    api.create(goal=QUICK | {"kind": "value"}, metrics=[QUICK])
    groups = visitors.arrive(1000)
    visitors.convert(groups, details={"value": 10}, control=0.4)
    visitors.convert(groups, details={"value": 60}, b=0.2)
    visitors.wait(hours=2)
    results = api.results()
    b = by_key(results)["b"]
    assert (b["mean"], b["alpha"]) == (pytest.approx(12, rel=0.03), None)
    assert b["weight"] > 0.99
    assert (results["verdict"]["status"], results["verdict"]["variant"]) == ("winner", "b")
    assert by_key(results["metrics"][0])["b"]["lift"]["estimate"] == pytest.approx(-0.5, abs=0.02)


def test_a_count_that_should_go_down(api, visitors):
    api.create(goal=QUICK | {"kind": "count", "direction": "down"})
    groups = visitors.arrive(600)
    visitors.convert(groups, control=0.5, b=0.5)
    visitors.convert(groups, control=0.5)
    visitors.wait(hours=2)
    results = api.results()
    assert by_key(results)["control"]["mean"] == pytest.approx(1, rel=0.02)
    assert (results["verdict"]["status"], results["verdict"]["variant"]) == ("winner", "b")


def test_the_teams_prior_and_thresholds_are_used(api, visitors):
    api.create(goal=QUICK, prior={"alpha": 8, "beta": 192}, thresholds={"error_rate": 0.01})
    visitors.convert(visitors.arrive(300), control=0.1, b=0.1)
    results = api.results()
    b = by_key(results)["b"]
    assert (b["alpha"], b["alpha"] + b["beta"]) == (8 + b["conversions"], 200 + b["units"])
    assert results["verdict"]["evidence"]["e_value_needed"] == 200


def test_a_stopped_experiment_has_no_time_left(api, visitors):
    api.create(goal=QUICK, mode="fixed")
    visitors.convert(visitors.arrive(600), control=0.2, b=0.24)
    visitors.wait(hours=2)
    assert api.results()["verdict"]["days_to_winner"] > 0
    api.post("/experiments/checkout/stop")
    assert api.results()["verdict"]["days_to_winner"] is None


def test_sealing_does_not_waive_min_days(api, visitors):
    api.create(goal=QUICK, min_days=7)
    visitors.convert(visitors.arrive(400), control=0.1, b=0.4)
    api.post("/experiments/checkout/stop")
    visitors.wait(days=30)
    experiment = Experiment.objects.get()
    experiment.sealed = True
    assert analyse(experiment).document.verdict.reason == "min_days"


def test_a_past_win_makes_the_next_more_believable(api, visitors):
    api.create("past", goal=QUICK)
    visitors.convert(visitors.arrive(600, "past"), control=0.1, b=0.4)
    visitors.wait(hours=2)
    api.post("/experiments/past/ship", {"variant": "b"})
    api.run_jobs()
    api.create()
    base_rate = api.results()["base_rate"]
    assert base_rate["experiments"] == 1
    assert base_rate["win_rate"] == pytest.approx((1 + 0.975 / 0.775) / 11)
    assert "1 finished experiment," in base_rate["summary"]


@pytest.mark.parametrize("auto_retire", [False, True])
def test_a_variant_that_harms_a_guardrail_is_not_shipped(api, visitors, auto_retire):
    errors = {"event": "error", "direction": "down", "window_hours": 1, "auto_retire": auto_retire}
    api.create(goal=QUICK, guardrails=[errors], ship_on="winner")
    groups = visitors.arrive(600)
    visitors.convert(groups, control=0.1, b=0.4)
    visitors.convert(groups, "error", control=0.02, b=0.3)
    visitors.wait(hours=2)
    results = api.results()
    b, evidence = by_key(results)["b"], results["guardrails"][0]["evidence"]
    assert (b["harmed"], b["retired"]) == (True, auto_retire)
    assert evidence["e_values"]["b"] > evidence["e_value_needed"] == 20
    assert (results["verdict"]["status"], results["verdict"]["variant"]) == ("leading", "control")
    assert b["weight"] < 0.01
    assert api.get("/experiments/checkout")["status"] == "running"


def test_a_guardrail_flag_outlasts_a_small_recovery(api, visitors):
    errors = {"event": "error", "direction": "down", "window_hours": 1}
    api.create(goal=QUICK, guardrails=[errors], mode="fixed")
    visitors.convert(visitors.arrive(1000), "error", control=0.3, b=0.42)
    visitors.wait(hours=2)
    assert by_key(api.results())["b"]["harmed"]
    visitors.convert(visitors.arrive(1000), "error", control=0.35, b=0.345)
    visitors.wait(hours=2)
    guardrail = api.results()["guardrails"][0]
    assert guardrail["evidence"]["e_values"]["b"] < guardrail["evidence"]["e_value_needed"]
    assert by_key(guardrail)["b"]["harmed"]
