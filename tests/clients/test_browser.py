"""The JavaScript client in Chromium, on another origin than Oddson's."""

import pytest

from tests.support import node

ASK = "oddson.allocate('checkout', {fallback: 'fallback'})"


@pytest.fixture
def tag(live, site):
    live.create(browser=True, metrics=[{"event": "purchase", "kind": "count"}])
    return f'<script src="{live.url}/oddson.js" data-key="{site.allow(live)}"></script>'


def test_the_script_is_served_without_a_key_in_under_three_kilobytes(api):
    reply = api.client.get("/oddson.js")
    source = (node.JS_CLIENT / "oddson.js").read_bytes()
    assert int(reply.headers["content-length"]) < 3000
    assert (reply.headers["content-encoding"], reply.content) == ("gzip", source)
    assert api.client.get("/oddson.js", headers={"Accept-Encoding": "identity"}).content == source
    held = {"If-None-Match": reply.headers["etag"]}
    assert api.client.get("/oddson.js", headers=held).status_code == 304


def test_a_visitor_stays_one_unit_across_pages_and_sign_in_but_not_after_sign_out(live, site, tag):
    first = site.open(tag).evaluate(ASK)
    page = site.open(tag)
    assert (first["reason"], page.evaluate(ASK)) == ("assigned", {**first, "reason": "sticky"})
    assert page.evaluate(f"oddson.identify(42), {ASK}") == {**first, "reason": "sticky"}
    live.track(42)
    live.wait_for_totals(1, 1)

    assert page.evaluate(f"oddson.reset(), {ASK}")["reason"] == "assigned"
    assert page.evaluate(f"oddson.identify('flatmate'), {ASK}")["reason"] == "sticky"
    live.wait_for_totals(2, 1)


@pytest.mark.parametrize("leave", ["location = 'about:blank'", "location.replace('/')"])
def test_an_event_survives_leaving_the_page(live, site, tag, leave):
    page = site.open(tag)
    page.evaluate(ASK)
    # With its timer stopped, only the client's handler for leaving can send the event.
    page.evaluate(f"window.setTimeout = () => 1; oddson.track('purchase'); {leave}")
    live.wait_for_totals(1, 1)


def test_what_could_not_be_sent_goes_with_the_next_page(live, site, tag):
    page = site.open(tag)
    page.evaluate(ASK)
    page.evaluate("""
        localStorage.theme = "dark";
        window.fetch = () => Promise.reject(Error("offline"));
        oddson.track("purchase");
        oddson.identify("u");
    """)
    page.close()

    page = site.open(tag)
    assert page.evaluate("oddson.flush(20000)")
    assert page.evaluate("Object.keys(localStorage)") == ["theme"]
    assert live.allocate("u")["reason"] == "sticky"
    live.wait_for_totals(1, 1)


@pytest.mark.parametrize("hours", [-100, 100])
def test_a_wrong_device_clock_does_not_lose_the_conversion(live, site, tag, hours):
    wrong_clock = f"""<script>
        const Real = Date, now = () => Real.now() + {hours} * 3600e3;
        Date = class extends Real {{ constructor() {{ super(now()); }} static now = now; }};
    </script>"""
    page = site.open(wrong_clock + tag)
    page.evaluate(f"{ASK}.then(() => oddson.track('purchase'))")
    live.wait_for_totals(1, 1)


def test_it_works_where_storage_is_blocked_and_stores_nothing_when_told(live, site, tag):
    blocked = """<script>
        const get = () => { throw Error("blocked"); };
        Object.defineProperty(window, "localStorage", { get });
        Object.defineProperty(document, "cookie", { get, set: get });
    </script>"""
    site.open(blocked + tag).evaluate(f"{ASK}.then(() => oddson.track('purchase'))")
    options = f"{{url: '{live.url}', key: '{site.allow(live)}', storage: false}}"
    page = site.open(tag)
    page.evaluate(f"oddson = new Oddson({options}), {ASK}")
    stored = page.evaluate("oddson.track('purchase'), [document.cookie, localStorage.length]")
    assert stored == ["", 0]
    live.wait_for_totals(2, 2)


def test_a_site_that_is_not_listed_gets_the_fallback_and_enrols_nobody(live, site, tag):
    live.call("PATCH", "/project", {"origins": ["https://shop.example.com"]})
    page = site.open(tag)
    assert page.evaluate(ASK)["variant"] == "fallback"
    unit = page.evaluate("oddson.anonymous")
    assert live.send("GET", f"/experiments/checkout/assignment?unit={unit}").status_code == 404


def test_a_crawler_that_runs_scripts_is_served_and_not_counted(site, tag, browser):
    with browser.new_context(user_agent="Mozilla/5.0 (compatible; Googlebot/2.1)") as site.context:
        served = site.open(tag).evaluate(ASK)
    assert (served["variant"], served["reason"]) == ("control", "bot")
