"""`oddson demo`, as a real process."""

import csv
import re

import httpx
import pytest

from oddson.demo import samples
from tests.support.processes import Installation, wait_for


def demo_in(folder):
    return Installation(folder, ODDSON_DEMO_DIR=str(folder / "data"))


class Demo:
    def __init__(self, installation):
        self.installation = installation
        self.server = installation.serve(command="demo")
        self.headers = {"Authorization": f"Bearer {installation.create_key('sample')}"}

    def restart(self):
        self.server.stop()
        self.server = self.installation.serve(command="demo")

    def get(self, path):
        url = f"{self.server.url}/api/v1/experiments/{path}"
        return httpx.get(url, headers=self.headers, timeout=30).raise_for_status()

    def variants(self, key):
        return {each["key"]: each for each in self.get(f"{key}/results").json()["variants"]}

    def verdict(self, key):
        verdict = self.get(f"{key}/results").json()["verdict"]
        return verdict["status"], verdict["variant"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with demo_in(tmp_path_factory.mktemp("demo")) as installation:
        yield Demo(installation)


def test_the_analysis_finds_what_is_true_of_each_sample(demo):
    assert demo.verdict("checkout-button") == ("winner", "pay-securely")
    assert demo.verdict("product-photos")[0] == "no_difference"
    assert demo.verdict("free-shipping") == ("winner", "from-60")
    assert demo.verdict("search-ranking")[1] == "popular"
    harmed = {key for key, each in demo.variants("newsletter-prompt").items() if each["harmed"]}
    assert harmed == {"pop-up"}


def test_no_sample_is_unhealthy(demo):
    for sample in samples.HISTORY:
        assert demo.get(f"{sample.key}/results").json()["health"] == []


def test_the_history_rests_on_facts_spread_over_weeks(demo):
    rows = list(csv.DictReader(demo.get("search-ranking/export/units.csv").text.splitlines()))
    assert len(rows) == sum(each["units"] for each in demo.variants("search-ranking").values())
    assert len({row["exposed_at"][:10] for row in rows}) >= samples.DRIFT.decided_on
    demo.installation.run("recount", "--check")


def test_the_printed_link_signs_in(demo):
    link = re.search(r"Sign in at (\S+)", demo.server.output)[1]
    page = httpx.get(link, follow_redirects=True, timeout=30)
    assert page.url.path == "/p/sample/"
    assert "simulated" in page.text


def test_live_traffic_moves_to_the_better_variant(demo):
    wait_for(lambda: demo.variants("headline-1")["free-returns"]["weight"] > 0.7, 180, pause=1)


def test_a_second_start_keeps_the_history_and_begins_a_new_round(demo):
    before = demo.variants("free-shipping")
    demo.restart()
    assert demo.variants("free-shipping")["control"]["units"] == before["control"]["units"]
    assert demo.get("headline-1").json()["archived"]
    wait_for(lambda: demo.variants("headline-2")["control"]["units"], pause=0.5)
    assert "Traceback" not in demo.server.output


def test_a_folder_with_real_projects_is_refused(tmp_path):
    with demo_in(tmp_path) as installation:
        installation.create_key("shop")
        refusal = installation.run("demo", check=False)
    assert refusal.returncode == 1
    assert "holds other projects" in refusal.stderr
