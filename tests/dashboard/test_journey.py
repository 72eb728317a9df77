"""From a fresh installation to a shipped winner, in Chromium against real processes."""

import re

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.api import Api
from tests.support.processes import wait_for

MARKUP = '<img src=x onerror=alert(1)> "Green" 🎉 ירוק'
PHONE, DESKTOP = {"width": 375, "height": 700}, {"width": 1280, "height": 800}

expect.set_options(timeout=30_000)


def assert_accessible(page):
    found = Axe().run(page).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert not [(each["id"], each["nodes"][0]["html"]) for each in serious], page.url


def check(page):
    """Accessible and within the screen: light on a desktop, dark on a phone."""
    for size, scheme in [(PHONE, "dark"), (DESKTOP, "light")]:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], page.url


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def plotted(page, chart):
    """Each line's label, and the last value that it draws."""
    script = """id => Chart.getChart(id)?.data.datasets.map(d => [d.label, d.data.at(-1).y])"""
    return dict(page.evaluate(script, chart) or [])


def visit(api, key, units, rates):
    """Of each variant's units, the first `rate` purchase."""
    allocations = api.allocate_all(units, key)
    for variant, rate in rates.items():
        own = [unit for unit, got in allocations.items() if got["variant"] == variant]
        api.track_all(own[: round(rate * len(own))])


def test_from_the_first_admin_to_a_shipped_winner(page, installation):
    server = installation.serve()
    page.goto(re.search(r"first admin at (\S+)", server.output)[1])
    page.get_by_label("Email").fill("admin@example.com")
    page.get_by_label("Password").fill("four purple walruses")
    press(page, "Create my account")
    page.get_by_label("Name").fill("Shop")
    press(page, "Create the project")
    page.goto(server.url)
    expect(page.get_by_text("No experiments yet")).to_be_visible()
    check(page)

    follow(page, "New experiment")
    page.fill("#id_name", "Checkout")
    page.fill("#id_variants-1-name", MARKUP)
    page.fill("#id_goal-event", "purchase")
    press(page, "Create draft")
    follow(page, "Results")
    check(page)

    with httpx.Client(base_url=server.url, timeout=30) as client:
        api = Api(client, installation.create_key("shop"))
        wait_for(lambda: api.send("GET", "/experiments/checkout").is_success)
        # A verdict waits for closed windows, so they last seconds here and not days.
        edited = api.edit(goal={"window_hours": 0.002}, min_days=0)
        control, green = (variant["key"] for variant in edited["variants"])

        page.reload()
        follow(page, "Start")
        press(page, "Start now")
        expect(page.get_by_text("Waiting for the first unit")).to_be_visible()
        wait_for(lambda: api.allocate("first")["enrolled"])
        visit(api, "checkout", (f"u{number}" for number in range(900)), {control: 0.1, green: 0.3})

        # With no reload from here to the verdict.
        expect(page.locator("#verdict")).to_contain_text("Proven winner")
        expect(page.locator("#chances li").last).to_contain_text(f"{MARKUP} >99%")
        wait_for(lambda: plotted(page, "traffic-chart").get("Control", 1) < 0.1)
        assert len(plotted(page, "curves-chart")) == 2
        check(page)

        page.locator("#verdict").get_by_role("link").click()
        expect(page.get_by_role("radio", name="proven winner")).to_be_checked()
        page.get_by_label("Conclusion").fill("Green sells.")
        page.get_by_role("button", name="Ship it").hover()
        assert_accessible(page)
        check(page)
        press(page, "Ship it")
        expect(page.locator("#verdict")).to_contain_text("is shipped")
        wait_for(lambda: api.allocate("newcomer")["reason"] == "shipped")
        assert api.allocate("newcomer")["variant"] == green

    follow(page, "Past")
    expect(page.get_by_text("Green sells.")).to_be_visible()
    for name in ("Results as they stood", "History", "Holdout", "Experiments"):
        check(page)
        follow(page, name)
    check(page)
    page.get_by_role("searchbox").fill("nothing like it")
    expect(page.get_by_text("No experiment matches")).to_be_visible()


@pytest.mark.parametrize("installation", ["embedded"], indirect=True)
def test_updates_leave_a_reader_undisturbed(page, installation, sign_in):
    server = installation.serve()
    with httpx.Client(base_url=server.url, timeout=30) as client:
        api = Api(client, installation.create_key("shop"))
        wait_for(lambda: api.send("GET", "/experiments").is_success)
        api.create(variants=[f"v{number}" for number in range(50)])
        visit(api, "checkout", (f"u{number}" for number in range(500)), {})
        sign_in(page, installation, server.url)
        page.goto(f"{server.url}/p/shop/e/checkout/")

        unfold = page.get_by_text("All 50 variants")
        unfold.press("Enter")
        before = page.locator("#goal tbody").text_content()
        api.track_all(f"u{number}" for number in range(100))
        expect(page.locator("#goal tbody")).not_to_have_text(before)
        expect(page.locator("#goal tbody tr:visible")).to_have_count(50)
        expect(unfold).to_be_focused()
        check(page)

        page.get_by_text("Actions", exact=True).click()
        follow(page, "Change traffic")
        page.get_by_label("Share of units").fill("25")
        api.post("/experiments/checkout/pause")
        expect(page.locator("h1")).to_contain_text("Paused")
        press(page, "Change traffic")
        expect(page.get_by_role("dialog")).to_contain_text("got there first: Paused")
        press(page, "Change traffic")
        expect(page.get_by_text("Traffic is 25%.")).to_be_visible()

    server.stop()
    expect(page.get_by_text("Oddson is not answering")).to_be_visible()
    page.close()
    page.errors[:] = [each for each in page.errors if not re.search("ERR_|htmx:", each)]
