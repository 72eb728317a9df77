"""Segments, downloads and the report."""

import csv
import io
import re

import pytest
from django.utils.html import strip_tags

from experiments.exports import formats

BASE = "/p/shop/e/checkout"
MARKUP = "<img src=x onerror=alert(1)>"


def text_of(response):
    assert response.status_code == 200
    return " ".join(strip_tags(response.text).split())


@pytest.fixture
def served(api):
    api.create(mode="fixed", segments=["country"], metrics=[{"event": "purchase", "kind": "value"}])
    served = {}
    for country, size in (("DE", 60), (MARKUP, 40)):
        units = [f"{len(country)}-{number}" for number in range(size)]
        served |= api.allocate_all(units, attributes={"country": country})
    api.track_all(list(served)[::4], value=10)
    api.run_jobs()
    return served


def test_the_segments_page_shows_the_rows_of_its_download(viewer, served):
    response = viewer.get(f"{BASE}/segments")
    download = b"".join(viewer.get(f"{BASE}/export/segments.csv")).decode()
    rows = list(csv.DictReader(io.StringIO(download)))
    exported = [(row["variant"], row["units"], row["conversions"]) for row in rows]
    assert (
        re.findall(r"\b(control|b) (?:control|\S+ \S+ to \S+) (\d+) (\d+) ", text_of(response))
        == exported
    )
    assert [row["segment"] for row in rows] == ["DE", "DE", MARKUP, MARKUP]
    assert MARKUP not in response.text


def test_segments_follow_the_chosen_metric(api, viewer, served):
    metric = api.results()["metrics"][0]["id"]
    assert "Per unit" in text_of(viewer.get(f"{BASE}/segments?metric={metric}"))
    assert "Per unit" not in text_of(viewer.get(f"{BASE}/segments?metric=nonsense"))


def test_every_link_on_the_export_page_downloads(viewer, served):
    links = re.findall(
        r'href="([^"]*(?:/export/[^"]+|\?download))"', viewer.get(f"{BASE}/export").text
    )
    assert len(links) == 7 * 3 + 2
    for link in links:
        response = viewer.get(link)
        assert response["Content-Disposition"].startswith("attachment")
        assert b"".join(response)


def test_a_table_too_long_for_a_sheet_leads_back_with_the_alternative(viewer, served, monkeypatch):
    monkeypatch.setattr(formats, "MAX_SHEET_ROWS", 99)
    assert "Export units.csv" in text_of(viewer.get(f"{BASE}/export/units.xlsx", follow=True))
    assert viewer.get(f"{BASE}/export/secrets.csv").status_code == 404


def test_the_report_keeps_the_decision_beside_today_and_needs_no_other_file(api, viewer, served):
    then = api.counts()["b"]
    api.post("/experiments/checkout/ship", {"variant": "b"})
    api.track_all(served)
    api.run_jobs()
    response = viewer.get(f"{BASE}/report")
    decision, today = text_of(response).split("Decision: ship b")[1].split("Today's figures")
    assert f" {then[0]} {then[1]} " in decision
    assert f" {then[0]} {then[0]} " in today
    assert f"{then[0]} of {then[0]} 100" in today
    assert f"Beta({then[0] + 1}.0, 1.0)" in today
    assert re.findall(r'(?:href|src)="([^"]*)"', response.text) == ["data:,"]


def test_a_draft_has_every_page_and_an_outsider_none(api, viewer, signed_in):
    api.create(start=False)
    outsider = signed_in("outsider@example.com")
    for path in ("segments", "export", "report", "export/units.csv", "export/notebook.ipynb"):
        response = viewer.get(f"{BASE}/{path}")
        assert (response.status_code, bool(b"".join(response))) == (200, True)
        assert outsider.get(f"{BASE}/{path}").status_code == 404
