from experiments import clock

QUICK = {"event": "purchase", "window_hours": 1}


def findings(results):
    return {finding["code"]: finding["severity"] for finding in results["health"]}


def test_a_sound_experiment_has_no_findings_while_its_weights_move(api, visitors):
    api.create(goal=QUICK)
    for _ in range(3):
        groups = visitors.arrive(300)
        visitors.convert(groups, **{key: 0.3 if key == "b" else 0.1 for key in groups})
        visitors.wait(minutes=30)
    results = api.results()
    assert results["variants"][1]["units"] > 2 * results["variants"][0]["units"]
    assert results["health"] == []


def test_a_variant_that_loses_its_units_is_an_alarm(api, visitors):
    api.create(variants=["control", "b", "c"], activation_event="shown")
    visitors.convert(visitors.arrive(600), "shown", b=1, c=1)
    results = api.results()
    assert findings(results)["sample_ratio"] == "alarm"
    assert results["health"][0]["summary"].startswith("“control” has 0 units")
    assert results["verdict"]["status"] == "unhealthy"


def test_a_goal_that_was_never_heard_of(api, visitors):
    api.create()
    visitors.convert(visitors.arrive(600), "Purchase", b=0.1)
    assert findings(api.results()) == {"no_events": "warning"}


def test_events_that_stop_suspend_the_verdict_until_they_return(api, visitors):
    api.create(goal=QUICK, mode="fixed")
    visitors.convert(visitors.arrive(400), control=0.1, b=0.4)
    visitors.wait(hours=2)
    assert api.results()["verdict"]["status"] == "winner"
    unheard = visitors.arrive(200)
    visitors.wait(minutes=20)
    results = api.results()
    assert findings(results) == {"no_events": "alarm"}
    assert results["verdict"]["status"] == "unhealthy"
    visitors.convert(unheard, control=0.1, b=0.4)
    assert api.results()["verdict"]["status"] == "winner"


def test_a_rival_that_converts_after_the_window_holds_the_verdict(api, visitors):
    api.create(goal=QUICK, mode="fixed")
    groups = visitors.arrive(800)
    visitors.convert(groups, control=0.1, b=0.4)
    visitors.wait(hours=2)
    visitors.convert(groups, control=0.4)
    results = api.results()
    assert findings(results) == {"late_differs": "warning"}
    assert results["verdict"]["reason"] == "late_conversions"


def test_many_late_conversions_in_every_variant(api, visitors):
    api.create(goal=QUICK, mode="fixed")
    groups = visitors.arrive(400)
    visitors.convert(groups, control=0.2, b=0.2)
    visitors.wait(hours=2)
    visitors.convert(groups, control=0.4, b=0.4)
    assert findings(api.results()) == {"many_late": "warning"}


def test_a_variant_that_is_only_quicker_leaves_the_split_even(api, visitors):
    api.create()
    groups = visitors.arrive(600)
    visitors.convert(groups, b=0.3)
    visitors.ahead += clock.HOUR
    visitors.convert(groups, control=0.15)
    results = api.results()
    assert findings(results)["speed_differs"] == "note"
    assert [variant["weight"] for variant in results["variants"]] == [0.5, 0.5]


def test_a_blast_that_outran_its_outcomes(api, visitors):
    api.create()
    visitors.convert(visitors.arrive(1000), control=0.1, b=0.12)
    assert findings(api.results()) == {"enrolled_blind": "note"}


def test_a_leader_that_hangs_on_the_prior(api, visitors):
    variants = [{"key": "control", "weight": 9}, {"key": "b", "weight": 1}]
    api.create(variants=variants, mode="fixed", prior={"alpha": 10, "beta": 990})
    visitors.convert(visitors.arrive(400), control=0.2, b=0.4)
    assert findings(api.results()) == {"prior_sensitive": "warning"}


def test_a_guardrail_that_has_seen_nothing_yet_holds_shipping_back(api, visitors):
    api.create(goal=QUICK, guardrails=[{"event": "refund", "direction": "down"}], ship_on="winner")
    visitors.convert(visitors.arrive(400), control=0.1, b=0.4)
    visitors.wait(hours=2)
    assert findings(api.results()) == {"guardrail_pending": "warning"}
    assert api.get("/experiments/checkout")["status"] == "running"
    visitors.wait(days=3)
    assert findings(api.results()) == {}
    assert api.get("/experiments/checkout")["status"] == "shipped"


def test_results_say_when_the_jobs_are_behind(api, visitors):
    api.create()
    api.run_jobs()
    visitors.arrive(1)
    visitors.ahead += 5 * clock.MINUTE
    assert findings(api.get("/experiments/checkout/results")) == {"jobs_overdue": "alarm"}
    assert findings(api.results()) == {}
