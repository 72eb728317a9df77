"""Runs every example in the pages on connecting an app, as they are printed."""

import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.contrib import auth
from django.http import HttpResponse
from django.utils.module_loading import import_string

from tests.support import node
from tests.support.processes import ROOT, wait_for

PAGES = ["integrating", "clients", "protocols", "targeting"]
FIRST = ("integrating", "A first conversion")
CHECKOUT = ("integrating", "Recipe: a checkout with sign-in and refunds")
HEADLINES = ("integrating", "Recipe: headline tests that ship themselves")
EMAIL = ("integrating", "Recipe: an email send")
SCRIPT_TAG = ("integrating", "A web page")
WEB_PROVIDER = ("protocols", "OpenFeature in a web page")
PROGRAMS = {
    ("integrating", "Python"): (1, 1),
    ("integrating", "Node"): (1, 1),
    ("clients", "Python"): (1, 1),
    ("protocols", "OpenFeature"): (1, 0),
    ("protocols", "Segment"): (1, 1),
}


def read_examples():
    """The code blocks under each (page, heading)."""
    examples = {}
    for page in PAGES:
        for section in (ROOT / "docs" / f"{page}.md").read_text().split("\n## "):
            if blocks := re.findall(r"^```\w+\n(.*?)^```", section, re.M | re.S):
                examples[page, section.partition("\n")[0]] = blocks
    return examples


EXAMPLES = read_examples()
TARGETING = [place for place in EXAMPLES if place[0] == "targeting"]


def test_every_example_has_a_test():
    tested = {FIRST, CHECKOUT, HEADLINES, EMAIL, SCRIPT_TAG, WEB_PROVIDER, *PROGRAMS, *TARGETING}
    assert set(EXAMPLES) == tested


def pointed_at(live, code, browser_key=""):
    return code.replace("http://127.0.0.1:8000", live.url).replace("BROWSER_KEY", browser_key)


def run_shell(live, blocks):
    """The replies, in order. The examples' project "shop" becomes this test's own."""
    script = pointed_at(live, "\n".join(blocks)).replace("curl ", r"curl -w '\n' ")
    script = script.replace("--project shop", f"--project {live.get('/project')['key']}")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = live.installation.environment | {"PATH": path}
    done = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture
def app_environment(live, monkeypatch):
    monkeypatch.setenv("ODDSON_URL", live.url)
    monkeypatch.setenv("ODDSON_KEY", live.with_scope("server").key)
    monkeypatch.setenv("ODDSON_MANAGE_KEY", live.with_scope("manage").key)


def load(place, **names):
    """A recipe's functions. Its client waits as long as a busy test machine needs."""
    exec("\n".join(EXAMPLES[place]).replace('_KEY"])', '_KEY"], timeout=20)'), names)
    return SimpleNamespace(**names)


def end_soon(live, key):
    wait = datetime.now(UTC) + timedelta(seconds=1)
    live.edit(key, ends_at=wait.isoformat())
    wait_for(lambda: live.get(f"/experiments/{key}")["status"] == "shipped")


def test_a_first_conversion(live):
    _, allocation, receipt, _ = run_shell(live, EXAMPLES[FIRST])
    assert (allocation["reason"], receipt["accepted"]) == ("assigned", 1)
    live.wait_for_totals(1, 1)


@pytest.mark.parametrize("place", TARGETING, ids=lambda place: place[1])
def test_targeting_gives_the_reasons_in_its_comments(live, place):
    replies = run_shell(live, [EXAMPLES[FIRST][0], *EXAMPLES[place]])
    promised = re.findall(r"# (\w+)$", "".join(EXAMPLES[place]), re.M)
    assert [reply["reason"] for reply in replies if "reason" in reply] == promised


@pytest.mark.parametrize("place", PROGRAMS, ids=" ".join)
def test_programs(live, app_environment, place):
    live.create()
    [code] = EXAMPLES[place]
    if place[1] == "Segment":
        live.allocate("u42")
    if place[1] == "Node":
        node.run(code)
    else:
        subprocess.run([sys.executable, "-c", code], cwd=ROOT / "clients" / "python", check=True)
    live.wait_for_totals(*PROGRAMS[place])


def test_the_script_tag(live, site):
    live.create(browser=True)
    page = site.open(pointed_at(live, EXAMPLES[SCRIPT_TAG][0], site.allow(live)))
    page.click("button.control, button.b")
    live.wait_for_totals(1, 1)


def test_the_page_works_without_the_script(site):
    html = EXAMPLES[SCRIPT_TAG][0].replace("http://127.0.0.1:8000", site.origin)
    site.open(html).click("button.control")


def test_the_web_provider_counts_only_what_was_shown(live, site):
    live.create(browser=True, activation_event="saw_checkout")
    live.create("footer", browser=True, activation_event="saw_footer")
    page = site.open_module(pointed_at(live, EXAMPLES[WEB_PROVIDER][0], site.allow(live)))
    live.wait_for_totals(1, 0)
    assert live.counts()[page.evaluate("document.body.className")] == (1, 0)
    assert live.totals("footer") == (0, 0)


def test_the_checkout_recipe(live, app_environment, settings, transactional_db, rf, client):
    live.create(metrics=[{"event": "purchase", "kind": "value"}])
    shop = load(CHECKOUT, os=os, MIDDLEWARE=[])
    settings.ODDSON = shop.ODDSON | {"timeout": 20}
    user = auth.get_user_model().objects.create(email="buyer@example.com")
    order = SimpleNamespace(number=7, total=Decimal("59.90"), user_id=user.pk)

    def buy(request):
        colour = shop.button_colour(request)
        auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
        assert shop.button_colour(request) == colour
        shop.order_paid(request, order)
        shop.order_paid(request, order)
        return HttpResponse()

    request = rf.get("/")
    request.session, request.user = client.session, auth.models.AnonymousUser()
    import_string(shop.MIDDLEWARE[0])(buy)(request)
    shop.order_refunded(order, SimpleNamespace(number=1, amount=Decimal("9.90")))
    wait_for(lambda: sum(v["total"] for v in live.results()["metrics"][0]["variants"]) == 50)
    assert live.totals() == (1, 1)
    shop.order_refunded(order, SimpleNamespace(number=2, amount=Decimal(50)))
    live.wait_for_totals(1, 0)


def test_the_headline_recipe(live, app_environment):
    cms = load(HEADLINES)
    now = datetime.now(UTC)
    story, other = (
        SimpleNamespace(id=n, headlines=["Dull", "Gripping"], published_at=now) for n in (1, 2)
    )
    for article in (story, story, other):
        cms.publish(article)
    clicks = 0
    for reader in range(120):
        cms.headline(other, reader, "Mozilla/5.0")
        if cms.headline(story, reader, "Mozilla/5.0") == "Gripping":
            cms.clicked(story, reader)
            clicks += 1
    live.wait_for_totals(120, clicks, "headline-1")
    live.wait_for_totals(120, 0, "headline-2")

    end_soon(live, "headline-1")
    wait_for(lambda: {cms.headline(story, reader, None) for reader in range(20)} == {"Gripping"})


def test_the_email_recipe(live, app_environment):
    mailer, mails = load(EMAIL), []
    campaign = SimpleNamespace(
        key="spring-sale",
        subjects=["Dull", "Gripping"],
        starts_at=datetime.now(UTC),
        unsent=lambda: sorted(set(range(3000)) - {unit for unit, _ in mails}),
        send=lambda unit, subject: mails.append((unit, subject)),
    )
    mailer.send_first_wave(campaign)
    mailer.send_first_wave(campaign)
    first_wave = len(mails)
    clickers = [unit for unit, subject in mails if subject == "Gripping" and unit % 3 == 0]
    for unit in clickers:
        mailer.link_clicked(campaign, unit)
    assert 200 < first_wave < 400
    assert not mailer.send_the_rest(campaign)
    live.wait_for_totals(first_wave, len(clickers), campaign.key)

    end_soon(live, campaign.key)
    wait_for(lambda: mailer.send_the_rest(campaign))
    assert sorted(unit for unit, _ in mails) == list(range(3000))
    assert {subject for _, subject in mails[first_wave:]} == {"Gripping"}
