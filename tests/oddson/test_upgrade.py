import json

import httpx
import pytest

from tests.oddson.first_release import BACKUP, EXPECTED
from tests.support.api import Api
from tests.support.processes import Installation

FIGURES = "units", "conversions", "total", "mean", "prob_best"


def figures(results):
    return [variant[name] for variant in results["variants"] for name in FIGURES]


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_the_first_release_migrates_with_the_same_results(engine, tmp_path, request):
    """Restoring builds the tables of that release, fills them, and runs every later migration."""
    expected = json.loads(EXPECTED.read_text())
    url = request.getfixturevalue("postgres").create_database() if engine == "postgresql" else ""
    with Installation(tmp_path, DATABASE_URL=url, ODDSON_DATABASE_PATIENCE_MS="10000") as new:
        new.run("restore", BACKUP)
        new.run("recount", "--check")
        new.run("recount")  # Analyses again, with today's code.
        with httpx.Client(base_url=new.serve().url, timeout=30) as client:
            api = Api(client, expected["key"])
            for key, results in expected["results"].items():
                assert figures(api.results(key)) == pytest.approx(figures(results), rel=1e-6)
            answers = api.allocate_all(expected["variants"])
            assert {unit: each["variant"] for unit, each in answers.items()} == expected["variants"]
            assert {each["reason"] for each in answers.values()} == {"sticky"}

            units, conversions = api.totals()
            api.allocate("new")
            api.track("new")
            api.wait_for_totals(units + 1, conversions + 1)
            api.create("next")


def test_the_models_need_no_migration_that_is_missing(tmp_path):
    Installation(tmp_path).run("makemigrations", "--check", "--dry-run")
