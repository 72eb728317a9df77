from datetime import UTC, datetime, timedelta

import pytest


def later(**span):
    return (datetime.now(UTC) + timedelta(**span)).isoformat()


def total(results):
    return sum(variant["total"] for variant in results["variants"])


def test_a_unit_that_converts_twice_is_one_conversion_and_both_values(api):
    api.create(metrics=[{"event": "purchase", "kind": kind} for kind in ("value", "count")])
    api.allocate("u")
    api.track("u", value=19.9)
    assert api.totals() == (1, 1)
    api.track("u", value=0.2)
    assert api.totals() == (1, 1)
    assert [total(metric) for metric in api.results()["metrics"]] == [20.1, 2]


def test_only_assigned_units_convert(api):
    api.create(variants=[f"v{number}" for number in range(12)])
    api.allocate_all(range(8))
    api.track_all(range(10))
    assert api.totals() == (8, 8)
    assert (0, 0) in api.counts().values()


def test_an_event_id_counts_once(api):
    api.create(goal={"event": "purchase", "kind": "value"})
    api.allocate("u")
    receipts = [api.track_all(["u", "u"], id="order-7", value=5) for _ in range(2)]
    assert [(each["accepted"], each["duplicates"]) for each in receipts] == [(1, 1), (0, 2)]
    assert api.track("u", "shipped", id="order-7")["accepted"] == 1
    assert total(api.results()) == 5


def test_an_event_credits_every_experiment_of_its_unit(api):
    for key in "abc":
        api.create(key)
        api.allocate("u", key)
    api.track("u")
    assert [api.totals(key) for key in "abc"] == [(1, 1)] * 3


def test_an_event_that_names_an_experiment_credits_only_that_one(api):
    keys = [f"headline-{number}" for number in range(40)]
    for key in keys:
        api.create(key)
    api.post("/allocate/batch", {"requests": [{"experiment": key, "unit": "u"} for key in keys]})
    api.track("u", experiment="headline-7")
    assert {key: api.totals(key) for key in keys} == {key: (1, key == "headline-7") for key in keys}


def test_a_partial_refund_after_the_window_lowers_the_value(api):
    api.create(goal={"event": "purchase", "kind": "value", "window_hours": 7})
    api.allocate("u")
    api.track("u", id="order-7", value=100)
    assert total(api.results()) == 100
    api.track("u", "refund", reverses="order-7", value=30, timestamp=later(hours=12))
    assert (total(api.results()), api.totals()) == (70, (1, 1))


@pytest.mark.parametrize("reversal", [{}, {"value": 100}, {"value": -250}])
def test_a_full_reversal_takes_the_conversion_back_even_if_it_comes_first(api, reversal):
    api.create()
    api.allocate("u")
    api.track("u", reverses="order-7", **reversal)
    assert api.totals() == (1, 0)
    api.track("u", id="order-7", value=100)
    assert api.totals() == (1, 0)


def test_a_guardrail_can_count_refunds(api):
    api.create(guardrails=[{"event": "refund", "direction": "down"}])
    api.allocate("u")
    api.track("u", id="order-7")
    api.track("u", "refund", reverses="order-7")
    assert (total(api.results()["guardrails"][0]), api.totals()) == (1, (1, 0))


def test_a_cap_bounds_each_unit(api):
    api.create(goal={"event": "purchase", "kind": "value", "cap": 50})
    api.allocate_all("ab")
    api.track_all("aab", value=40)
    assert total(api.results()) == 90


def test_sums_stay_exact_past_64_bits(api):
    api.create(goal={"event": "purchase", "kind": "value"})
    api.allocate_all(range(41))
    api.track(40, value=0.000001)
    for unit in range(40):
        api.track(unit, value=10**12, id=unit)
    assert total(api.results()) == pytest.approx(4e13)
    for unit in range(40):
        api.track(unit, reverses=unit)
    assert total(api.results()) == 0.000001


def test_two_metrics_each_count_once(api):
    api.create(metrics=[{"event": "sign_up"}])
    api.allocate("u")
    api.track("u", "sign_up")
    api.track("u")
    assert (total(api.results()["metrics"][0]), api.totals()) == (1, (1, 1))


def test_an_event_after_the_window_is_late(api):
    api.create(goal={"event": "purchase", "window_hours": 1})
    api.allocate("u")
    api.track("u", timestamp=later(minutes=61))
    assert api.totals() == (1, 0)
    assert sum(variant["late"] for variant in api.results()["variants"]) == 1


def test_an_event_before_the_exposure_counts_only_within_the_grace_of_a_client_clock(api):
    api.create()
    api.track("no timestamp")
    api.track("long before", timestamp=later(seconds=-60))
    api.track("just before", timestamp=later())
    api.run_jobs()
    api.allocate_all(["no timestamp", "long before", "just before"])
    assert api.totals() == (3, 1)


def test_a_wrong_device_clock_is_corrected(api):
    api.create()
    api.allocate("u")
    event = {"unit": "u", "event": "purchase", "timestamp": later(days=-30)}
    api.post("/events", {"events": [event], "sent_at": later(days=-30)})
    assert api.totals() == (1, 1)


def test_units_outside_the_traffic_share_count_nowhere(api):
    api.create(traffic=0.1)
    answers = api.allocate_all(range(1000)).values()
    api.track_all(range(1000))
    enrolled = [answer["variant"] for answer in answers if answer["enrolled"]]
    assert 50 < len(enrolled) < 150
    assert api.counts() == {key: (enrolled.count(key),) * 2 for key in ("control", "b")}


def test_a_forced_unit_is_served_and_not_counted(api):
    api.create()
    answer = api.allocate("u", force="b")
    api.track("u")
    assert (answer["variant"], answer["reason"], answer["enrolled"]) == ("b", "forced", False)
    assert api.totals() == (0, 0)


def test_crawlers_are_served_and_not_counted(api):
    api.create()
    crawler = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
    answers = api.allocate_all(range(100), user_agent=crawler).values()
    assert {(each["variant"], each["reason"]) for each in answers} == {("control", "bot")}
    assert api.allocate("u", user_agent="Mozilla/5.0 (X11; Linux) Firefox/140.0")["enrolled"]
    assert api.allocate("android", user_agent="okhttp/4.12.0")["enrolled"]
    assert api.totals() == (2, 0)


def test_a_look_up_enrols_nobody(api):
    api.create()
    assert api.send("GET", "/experiments/checkout/assignment?unit=42").status_code == 404
    assert api.totals() == (0, 0)
    variant = api.allocate(42)["variant"]
    assert api.get("/experiments/checkout/assignment", unit="42")["variant"] == variant


def test_a_metric_added_later_is_filled_in_and_can_be_removed(api):
    api.create()
    api.allocate_all(range(10))
    api.track_all(range(4), "review")
    api.run_jobs()
    api.edit(metrics=[{"event": "review"}])
    assert total(api.results()["metrics"][0]) == 4
    api.edit(metrics=[])
    assert api.results()["metrics"] == []
