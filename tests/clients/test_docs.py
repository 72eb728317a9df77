"""Runs the short examples in the pages on connecting an app, as they are printed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.clients.examples import CHECKOUT, EMAIL, EXAMPLES, HEADLINES
from tests.support import node
from tests.support.processes import ROOT

FIRST = ("integrating", "A first conversion")
SCRIPT_TAG = ("integrating", "A web page")
WEB_PROVIDER = ("protocols", "OpenFeature in a web page")
PROGRAMS = {
    ("integrating", "Python"): (1, 1),
    ("integrating", "Node"): (1, 1),
    ("clients", "Python"): (1, 1),
    ("protocols", "OpenFeature"): (1, 0),
    ("protocols", "Segment"): (1, 1),
}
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
