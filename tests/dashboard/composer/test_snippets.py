"""Every snippet is run, against a real server, with names that are hard to quote."""

import os
import subprocess
import sys

import pytest

from dashboard.composer.snippets import UNIT, snippets
from experiments.definition import Definition
from tests.support.api import definition
from tests.support.processes import ROOT, program
from tests.support.site import site  # noqa: F401

HOSTILE = 'it\'s "$(echo a)" `b` \\ </script><!-- \n\u202eשלום 🎉'
SETTINGS = {
    "variants": [{"key": "control", "payload": {"n": 1}}, {"key": "b", "payload": {"n": 2}}],
    "goal": {"event": f"goal {HOSTILE}", "kind": "value"},
    "activation_event": f"saw {HOSTILE}",
    "browser": True,
    "audience": {
        "rules": [
            {"attribute": HOSTILE, "op": "in", "value": [HOSTILE]},
            {"attribute": "staff", "op": "not_equals", "value": True},
        ]
    },
}

pytestmark = pytest.mark.parametrize("shared_server", ["embedded"], indirect=True)


def code_for(live, language):
    live.create(**SETTINGS)
    shape = Definition.model_validate(definition(**SETTINGS))
    [snippet] = [each for each in snippets(shape, "control", live.url) if each.name == language]
    assert not snippet.warning
    return snippet.code


def assert_one_order(live):
    live.wait_for_totals(1, 1)
    assert sum(variant["total"] for variant in live.results()["variants"]) == 19.9


@pytest.mark.parametrize("language", ["curl", "python", "openfeature", "node"])
def test_a_snippet_enrols_and_converts(live, language, tmp_path):
    code = code_for(live, language)
    if language == "curl":
        program("curl", "curl")
        command = ["sh", "-ec", code]
    elif language == "node":
        (tmp_path / "node_modules").mkdir()
        (tmp_path / "node_modules/oddson-client").symlink_to(ROOT / "clients/js")
        command = [
            program("node", "nodejs"),
            "--input-type=module",
            "-e",
            f"{code}console.log(variant)",
        ]
    else:
        command = [sys.executable, "-c", f"{code}\nprint(variant)"]
    environment = os.environ | {
        "ODDSON_KEY": live.with_scope("server").key,
        "PYTHONPATH": str(ROOT / "clients/python"),
    }
    done = subprocess.run(
        command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    assert_one_order(live)
    variant = live.get("/experiments/checkout/assignment", unit=UNIT)["variant"]
    assert f'"variant":"{variant}"' in done.stdout or done.stdout.strip() == variant


def test_the_web_page_snippet_enrols_and_converts(live, site):  # noqa: F811
    code = code_for(live, "web")
    site.open(code.replace("BROWSER_KEY", site.allow(live)))
    assert_one_order(live)
