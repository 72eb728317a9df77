import html
import re
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.db import connection
from django.test import RequestFactory
from django.test.utils import CaptureQueriesContext

from dashboard.results.views import shared_results
from experiments.services.definitions import find_experiment
from experiments.services.projects import edit_project
from tests.support.pages import close_windows, convert, words

PAGE = "/p/shop/e/checkout/"
VARIANTS = [{"key": "control", "name": "Grey"}, {"key": "b", "name": "Green"}]
MARKUP = '<img src=x onerror=alert(1)> "it\'s" 🎉 שלום'


def poll(client, page):
    seen = html.unescape(re.search(r'name="seen" value="(.*?)"', page.text)[1])
    return client.get(PAGE, {"seen": seen}, headers={"HX-Request": "true"})


@pytest.fixture
def won(api):
    api.create(variants=VARIANTS, mode="fixed", owner="owner@example.com")
    counts = convert(api, {"control": 0.1, "b": 0.2})
    close_windows(api)
    return counts


def test_a_winner_is_named_with_its_button_and_its_counts(won, editor):
    text = words(editor.get(PAGE))
    assert "Proven winner" in text
    assert "Ship “Green”" in text
    assert "Grey <1% Green >99%" in text
    assert "Chance that the win is real" in text
    for name, key, rate in [("Grey", "control", "10"), ("Green", "b", "20")]:
        units, conversions = won[key]
        assert re.search(rf"{name} {units:,} {conversions} {rate}\.\d%", text)


def test_a_viewer_gets_the_verdict_without_buttons(won, viewer):
    text = words(viewer.get(PAGE))
    assert "Proven winner" in text
    assert "Ship “" not in text
    assert "Actions" not in text


def test_a_clear_lead_in_open_windows_is_not_offered_for_shipping(api, editor):
    api.create(variants=VARIANTS, mode="fixed")
    convert(api, {"control": 0.1, "b": 0.2})
    text = words(editor.get(PAGE))
    assert "Green >99%" in text
    assert "Keep it running" in text
    assert "Ship “" not in text


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([], "This experiment has not started"),
        (["start"], "Waiting for the first unit"),
        (["start", "pause"], "No unit has taken part"),
        (["start", "stop"], "No unit has taken part"),
    ],
)
def test_an_empty_page_says_where_things_stand(api, editor, steps, expected):
    api.create(start=False)
    for step in steps:
        api.post(f"/experiments/checkout/{step}")
    assert expected in words(editor.get(PAGE))
    assert editor.get(f"{PAGE}?charts").json()["curves"] == {}


def test_a_variant_without_units_shows_no_rate(won, api, viewer):
    api.post("/experiments/checkout/variants", {"key": "c", "name": "Late"})
    text = words(viewer.get(PAGE))
    assert "Late 0 0 – –" in text
    assert "Too few units to mean much" in text
    assert list(viewer.get(f"{PAGE}?charts").json()["curves"]) == ["control", "b"]


def test_a_value_goal_is_not_written_as_a_percentage(api, viewer):
    api.create(variants=VARIANTS, mode="fixed", goal={"event": "purchase", "kind": "value"})
    convert(api, {"control": 0.5, "b": 0.5}, value=40)
    assert re.search(r"Green [\d,]+ \d+ (19|20)\.\d \d", words(viewer.get(PAGE)))
    assert viewer.get(f"{PAGE}?charts").json()["daily"]["means"]["b"] == [pytest.approx(20, 0.01)]


def test_a_gain_is_shown_only_once_traffic_has_moved(api, viewer):
    """Between two variants, the learn mode keeps the split even."""
    for mode in ("learn", "earn"):
        api.create(mode, VARIANTS, mode=mode)
        for wave in "ab":
            convert(api, {"control": 0.1, "b": 0.4}, units=1000, key=mode, prefix=mode + wave)
            with time_machine.travel(timedelta(hours=6)):
                api.run_jobs()
    assert "Gained over an even split" not in words(viewer.get("/p/shop/e/learn/"))
    assert "Gained over an even split +" in words(viewer.get("/p/shop/e/earn/"))


def test_a_rate_far_from_its_counts_shows_the_plain_average_too(won, api, viewer):
    assert "unadjusted" not in words(viewer.get(PAGE))
    api.edit(variants=[{"key": "control", "weight": 1}, {"key": "b", "weight": 9}])
    api.run_jobs()
    sale = convert(api, {"control": 0.4, "b": 0.8}, prefix="sale")
    units, conversions = map(sum, zip(won["control"], sale["control"], strict=True))
    expected = f"Grey {units:,} {conversions} {conversions / units:.1%} unadjusted"
    assert expected in words(viewer.get(PAGE))


def test_a_harmed_guardrail_offers_to_retire_the_variant(api, editor):
    api.create(
        variants=VARIANTS, mode="fixed", guardrails=[{"event": "crash", "direction": "down"}]
    )
    convert(api, {"control": 0.02, "b": 0.2}, event="crash")
    close_windows(api)
    response = editor.get(PAGE)
    assert "“Green” is proven to make crash worse" in words(response)
    assert f"{PAGE}retire?variant=b" in response.text


def test_a_poll_is_answered_only_when_something_changed(api, editor):
    api.create(variants=VARIANTS)
    page = editor.get(PAGE)
    assert poll(editor, page).status_code == 204

    convert(api, {}, units=10)
    update = poll(editor, page)
    assert "Probability of being the best" in words(update)
    assert "experiment-head" not in update.text
    assert poll(editor, update).status_code == 204

    api.post("/experiments/checkout/pause")
    assert 'id="experiment-head" hx-swap-oob' in poll(editor, update).text


def test_overdue_jobs_raise_an_alarm_that_reaches_an_open_page(won, api, viewer):
    page = viewer.get(PAGE)
    api.allocate("never counted")
    with time_machine.travel(timedelta(minutes=5, seconds=1)):
        for response in (poll(viewer, page), viewer.get("/p/shop/")):
            assert re.search(r"Health alarm\. .*5 minutes behind", words(response))
    api.run_jobs()


def test_fifty_variants_bring_the_control_and_the_likeliest_forward(api, viewer):
    keys = [f"v{number}" for number in range(50)]
    api.create(variants=keys, mode="fixed")
    convert(api, dict.fromkeys(keys, 0.1) | {"v0": 0.0, "v37": 0.8})
    response = viewer.get(PAGE)
    assert "The other 46" in words(response)
    assert response.text.count(' folded"') == 44
    charts = viewer.get(f"{PAGE}?charts").json()
    assert [variant["key"] for variant in charts["variants"]][:2] == ["v0", "v37"]
    assert charts["history"]["other_traffic"][-1] == pytest.approx(44 / 50)


def test_a_colour_follows_its_variant_through_a_reordering(won, api, viewer):
    def colours():
        return {v["key"]: v["colour"] for v in viewer.get(f"{PAGE}?charts").json()["variants"]}

    before = colours()
    api.edit(variants=[{"key": "b"}, {"key": "control"}])
    assert list(colours()) == ["b", "control"]
    assert colours() == before


def test_only_edits_that_can_bend_a_chart_are_marked(won, api, viewer):
    api.edit(traffic=0.5)
    api.edit(name="Renamed")
    assert len(viewer.get(f"{PAGE}?charts").json()["history"]["marks"]) == 1
    assert "Changed traffic from 100% to 50%." in words(viewer.get(PAGE))


@pytest.mark.parametrize(("zone", "day"), [("America/Los_Angeles", 9), ("Asia/Kolkata", 10)])
def test_days_follow_the_projects_time_zone(api, project, viewer, zone, day):
    edit_project(project, {"time_zone": zone}, actor="a test")
    with time_machine.travel(datetime(2026, 3, 10, 2, tzinfo=UTC)):
        api.create()
        convert(api, {"b": 1}, units=10)
        assert viewer.get(f"{PAGE}?charts").json()["daily"]["labels"] == [f"{day} Mar"]
        text = words(viewer.get(PAGE))
    assert f"Started {day} Mar 2026" in text
    assert zone in text


def test_markup_in_names_stays_text_on_every_page(api, editor):
    variants = [{"key": key, "name": f"{key} {MARKUP}"} for key in ("control", "b")]
    texts = dict.fromkeys(("name", "hypothesis", "owner"), MARKUP)
    api.create(variants=variants, mode="fixed", goal={"event": MARKUP}, tags=[MARKUP], **texts)
    convert(api, {"control": 0.1, "b": 0.2}, event=MARKUP)
    close_windows(api)
    pages = [editor.get(PAGE + each) for each in ("", "ship", "pause", "retire")]
    pages.append(editor.get("/p/shop/"))
    api.post("/experiments/checkout/ship", {"variant": "b"})
    api.edit(conclusion=MARKUP)
    pages += [editor.get(PAGE + each) for each in ("", "history", "decision", "conclude")]
    for response in (*pages, editor.get("/p/shop/past")):
        assert "<img src=x" not in response.text
        assert MARKUP in words(response)


def test_a_decision_keeps_the_results_as_they_stood(api, viewer):
    api.create(variants=VARIANTS, mode="fixed")
    units, conversions = convert(api, {"b": 0.25}, units=200)["b"]
    assert viewer.get(f"{PAGE}decision").status_code == 404
    api.post("/experiments/checkout/ship", {"variant": "b"})
    api.track_all(f"u{number}" for number in range(200))
    api.run_jobs()

    assert f"Green {units} {units} " in words(viewer.get(PAGE))
    assert f"Green {units} {conversions} " in words(viewer.get(f"{PAGE}decision"))
    assert "Shipped “Green”" in words(viewer.get(f"{PAGE}history"))
    assert viewer.get(f"{PAGE}decision?id=x").status_code == 404


def test_the_shared_page_leads_nowhere_and_names_nobody(won, project):
    response = shared_results(
        RequestFactory().get("/shared/x"), find_experiment(project, "checkout")
    )
    assert "Grey <1% Green >99%" in words(response)
    assert re.findall(r'<a [^>]*href="(.*?)"', response.text) == ["#main"]
    assert 'hx-get="/shared/x"' in response.text
    assert "@example.com" not in response.text


def test_queries_do_not_grow_with_variants_metrics_or_edits(api, editor):
    def queries(key, variants, **fields):
        api.create(key, variants, **fields)
        convert(api, {"v1": 0.5}, units=200, key=key)
        for number in range(len(variants) // 10):
            api.edit(key, traffic=number / 10)
        with CaptureQueriesContext(connection) as captured:
            for part in ("", "?charts", "history"):
                assert editor.get(f"/p/shop/e/{key}/{part}").status_code == 200
        return len(captured)

    metrics = [{"event": f"event {number}"} for number in range(5)]
    many = [f"v{number}" for number in range(50)]
    assert queries("small", many[:2]) == queries("large", many, metrics=metrics, guardrails=metrics)
