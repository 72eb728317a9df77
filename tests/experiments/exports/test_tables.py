"""Each table says what the results say, through the API."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from experiments import clock
from experiments.exports import catalogue, formats, scan
from experiments.services.projects import edit_project

AWKWARD = ["007", 'say "hi", twice', "two\nlines", "=1+1", "NULL", " padded ", "größer 🙂", "%s"]


def test_a_unit_has_its_draw_its_segments_and_every_metric(api, fetch):
    variants = [{"key": "control", "weight": 1}, {"key": "b", "weight": 3}]
    metrics = [{"event": "purchase", "kind": "value"}, {"event": "visit", "kind": "count"}]
    api.create(variants=variants, mode="fixed", metrics=metrics, segments=["country"])
    variant = api.allocate("buyer", attributes={"country": "DE"})["variant"]
    api.allocate("idler")
    api.allocate("tester", force="b")
    api.track("buyer", value=0.1)
    api.track("buyer", value=0.2)
    api.track_all(["buyer"] * 3, "visit")

    buyer, idler = fetch("units.parquet")
    assert buyer.pop("exposed_at") <= buyer.pop("converted_at") <= datetime.now(UTC)
    del buyer["exposure_date"]
    assert buyer == {
        "unit": "buyer",
        "variant": variant,
        "period": 1,
        "propensity": {"control": 0.25, "b": 0.75}[variant],
        "converted": True,
        "value": 1,
        "window_closed": False,
        "late": False,
        "time_zone": "UTC",
        "segment_country": "DE",
        "metric_purchase_value": Decimal("0.3"),
        "metric_visit_count": 3,
    }
    assert (idler["converted"], idler["value"], idler["segment_country"]) == (False, 0, None)


def test_ids_survive_and_chunks_join_without_a_seam(api, fetch, monkeypatch):
    monkeypatch.setattr(scan, "CHUNK_ROWS", 3)
    api.create()
    api.create("other")
    for unit in AWKWARD:
        api.allocate(unit)
        api.allocate(unit, "other")
    api.track_all(AWKWARD[::2], experiment="checkout")
    api.track_all(AWKWARD[1::2], experiment="other")
    rows = fetch("units.parquet")
    assert [(row["unit"], row["converted"]) for row in rows] == [
        (unit, index % 2 == 0) for index, unit in enumerate(AWKWARD)
    ]
    assert [row["unit"] for row in fetch("units.csv")] == [*AWKWARD[:3], "'=1+1", *AWKWARD[4:]]


def test_closed_windows_and_late_events_are_marked(api, fetch, monkeypatch):
    api.create(goal={"event": "purchase", "window_hours": 1})
    api.allocate("slow")
    later = clock.now() + 2 * clock.HOUR
    monkeypatch.setattr(clock, "now", lambda: later)
    api.track("slow")
    api.allocate("fresh")
    marks = [(r["window_closed"], r["late"], r["converted"]) for r in fetch("units.parquet")]
    assert marks == [(True, True, False), (False, False, False)]


def test_the_summary_daily_and_metrics_tables_match_the_results(api, fetch, run_bandit):
    run_bandit(metrics=[{"event": "purchase", "kind": "value"}])
    results = api.results()
    for shown, row in zip(results["variants"], fetch("summary.parquet"), strict=True):
        assert row["variant"] == shown["key"]
        for name in ("units", "conversions", "mean", "prob_best", "alpha", "weight"):
            assert row[name] == shown[name]

    units, daily = fetch("units.parquet"), fetch("daily.parquet")
    for row in fetch("metrics.parquet")[3:]:
        for table in (units, daily):
            own = [each for each in table if each["variant"] == row["variant"]]
            assert sum(each["metric_purchase_value"] for each in own) == row["total"] > 0
    weights = {(row["period"], row["variant"]): row["weight"] for row in fetch("periods.parquet")}
    assert all(row["propensity"] == weights[row["period"], row["variant"]] for row in units)


@pytest.mark.parametrize(
    ("zone", "hour", "days_on"),
    [("America/Los_Angeles", 2, -1), ("Asia/Kolkata", 2, 0), ("Asia/Kolkata", 18.51, 1)],
)
def test_every_table_puts_a_moment_on_the_same_local_day(
    api, project, fetch, monkeypatch, zone, hour, days_on
):
    edit_project(project, {"time_zone": zone}, actor="a test")
    api.create()
    day = date.today() + timedelta(2)
    moment = datetime(day.year, day.month, day.day, tzinfo=UTC) + timedelta(hours=hour)
    monkeypatch.setattr(clock, "now", lambda: clock.to_micros(moment))
    api.allocate("u")
    api.track("u")
    for table, column in {
        "daily": "date",
        "units": "exposure_date",
        "events": "local_date",
    }.items():
        days = {(row[column], row["time_zone"]) for row in fetch(f"{table}.csv")}
        assert days == {(str(day + timedelta(days_on)), zone)}


def test_two_countries_and_two_variants_are_four_labelled_rows(api, fetch):
    api.create(mode="fixed", segments=["country"])
    sent = Counter()
    for country in ("DE", "FR"):
        served = api.allocate_all(
            (f"{country}{n}" for n in range(40)), attributes={"country": country}
        )
        api.track_all(list(served)[:10])
        for index, answer in enumerate(served.values()):
            sent[country, answer["variant"], "units"] += 1
            sent[country, answer["variant"], "conversions"] += index < 10
    rows = fetch("segments.csv")
    assert len(rows) == 4
    [shown] = api.get("/experiments/checkout/segments")["attributes"]
    page = {(s["value"], v["key"]): v for s in shown["segments"] for v in s["variants"]}
    for row in rows:
        place = row["segment"], row["variant"]
        assert row["attribute"] == "country"
        assert float(row["mean"]) == page[place]["mean"]
        for count in ("units", "conversions"):
            assert int(row[count]) == page[place][count] == sent[*place, count]


def test_events_follow_the_person_and_name_the_id_that_counts(api, fetch):
    api.create()
    api.allocate("cookie")
    api.identify("user", "cookie")
    api.identify("user", "phone")
    api.track_all(["cookie", "user", "phone", "stranger"])
    api.track("user", "unrelated")
    api.track("user", "refund", reverses="order-1", value=5)
    rows = fetch("events.parquet")
    assert sorted((row["unit"], row["event"]) for row in rows) == [
        ("cookie", "purchase"),
        ("phone", "purchase"),
        ("user", "purchase"),
        ("user", "refund"),
    ]
    assert {row["counted_unit"] for row in rows} == {fetch("units.parquet")[0]["unit"]}


def test_a_draft_exports_every_table_in_every_format_to_a_read_key(api):
    api.create(start=False, segments=["country"])
    reader = api.with_scope("read")
    for table in catalogue.DATASETS:
        for extension, form in formats.FORMATS.items():
            response = reader.send("GET", f"/experiments/checkout/export/{table}.{extension}")
            assert (response.status_code, response.headers["Content-Type"]) == (
                200,
                form.content_type,
            )
            assert f"checkout-{table}.{extension}" in response.headers["Content-Disposition"]
            assert response.content
    assert reader.send("GET", "/experiments/checkout/export/notebook.ipynb").json()["cells"]


def test_refusals_are_problem_documents(api, monkeypatch):
    monkeypatch.setattr(formats, "MAX_SHEET_ROWS", 2)
    api.create()
    api.allocate_all("abc")
    too_long = api.send("GET", "/experiments/checkout/export/units.xlsx")
    assert too_long.status_code == 422
    assert "units.csv or units.parquet" in too_long.json()["detail"]
    assert "'parquet'" in api.send("GET", "/experiments/checkout/export/units.pdf").json()["detail"]
    assert api.send("GET", "/experiments/other/export/units.csv").status_code == 404
    for scope in ("server", "browser"):
        for path in ("/experiments/checkout/export/units.csv", "/feed/events.csv"):
            assert api.with_scope(scope).send("GET", path).status_code == 403
