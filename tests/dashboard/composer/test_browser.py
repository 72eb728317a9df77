"""The form and the Connect page in Chromium, with a real server."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

pytestmark = pytest.mark.parametrize("shared_server", ["embedded"], indirect=True)

HOSTILE = '<img src=x onerror=alert(1)> "שלום" 🎉'

expect.set_options(timeout=20_000)


def assert_accessible(page):
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert not [(each["id"], each["nodes"][0]["html"]) for each in serious]


def test_from_an_empty_form_to_a_connected_app(live, page, sign_in):
    live.track("u0", "order", value=20)
    sign_in(page, live.installation, live.url)
    page.goto(f"{live.url}/p/{live.get('/project')['key']}/new")
    expect(page.locator("#plan")).to_contain_text("2 variants")

    page.locator("#id_name").fill(HOSTILE)
    page.locator("#id_key").fill("checkout")
    page.locator("#id_variants-1-name").fill("Green")
    page.get_by_role("button", name="Add a variant").click()
    page.keyboard.type("Blue")
    page.get_by_role("button", name="Move this variant up").last.click()
    expect(page.locator("#plan")).to_contain_text("3 variants")
    page.get_by_role("button", name="order", exact=True).click()
    page.get_by_role("button", name="Measure revenue").click()

    page.get_by_text("Who takes part").click()
    page.get_by_role("button", name="Add a rule").click()
    page.keyboard.type("country")
    page.locator("#id_rules-0-typed").fill("DE, FR")
    page.get_by_label("Try a visitor").fill("country = DE")
    expect(page.locator("#tested")).to_contain_text("In the audience")

    page.get_by_text("Statistics").click()
    page.get_by_label("Held as firmly as").fill("10000")
    expect(page.locator("#prior-curve")).to_contain_text("between 48% and 52%")
    page.get_by_label("Held as firmly as").fill("2")
    page.get_by_text("Other metrics").click()
    page.get_by_role("button", name="Add a guardrail").click()
    page.get_by_text("Other metrics").click()
    page.get_by_role("button", name="Create draft").click()
    expect(page.locator("#faults")).to_be_focused()
    expect(page.locator("#id_guardrails-0-event_error")).to_be_visible()
    assert_accessible(page)

    page.get_by_role("button", name="Remove this guardrail").click()
    page.get_by_role("button", name="Create draft").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(HOSTILE)
    created = live.get("/experiments/checkout")
    assert [variant["key"] for variant in created["variants"]] == ["control", "blue", "green"]
    assert created["goal"]["kind"] == "value"
    assert created["audience"]["rules"][0]["value"] == ["DE", "FR"]

    page.get_by_role("button", name="Python").click()
    expect(page.locator("#code-python")).to_be_visible()
    expect(page.locator("#code-curl")).to_be_hidden()
    expect(page.locator("#checks")).to_contain_text("has not asked")
    live.allocate(HOSTILE)
    expect(page.locator("#checks")).to_contain_text("Everything is in place")
    expect(page.locator("#calls")).to_contain_text(HOSTILE)
    assert_accessible(page)
