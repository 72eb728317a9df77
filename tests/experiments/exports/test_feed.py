import hashlib
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
from django.core.management import call_command
from django.db import connection, transaction

from experiments.exports import feed
from experiments.models import Link
from experiments.services.projects import create_project, erase


class Warehouse:
    def __init__(self, api):
        self.api, self.cursors = api, {}

    def load(self, table):
        response = self.api.send("GET", f"/feed/{table}.parquet?after={self.cursors.get(table, 0)}")
        assert response.status_code == 200, response.text
        self.cursors[table] = response.headers["Oddson-Cursor"]
        return pq.read_table(io.BytesIO(response.content)).to_pylist()


def link(project, anonymous):
    Link.objects.create(project=project, anonymous=anonymous, unit="u", linked_at=1, scope="server")


def test_each_load_brings_what_is_new_in_this_project_and_nothing_twice(api, project):
    warehouse = Warehouse(api.with_scope("read"))
    link(create_project("other", actor="a test"), "theirs")
    api.create()
    variant = api.allocate("cookie")["variant"]
    api.identify("ada", "cookie")
    api.track("ada", value=19.9, id="order-7")

    [assignment], [event], [linked], [experiment], [] = map(warehouse.load, feed.TABLES)
    assert (assignment["variant"], assignment["propensity"]) == (variant, 0.5)
    assert (event["id"], str(event["value"])) == ("order-7", "19.900000")
    assert (linked["anonymous"], linked["unit"]) == ("cookie", "ada")
    assert json.loads(experiment["definition"])["goal"]["event"] == "purchase"
    assert not any(map(warehouse.load, feed.TABLES))

    api.post("/experiments/checkout/ship", {"variant": "b"})
    erase(project, "ada", actor="a test")
    [], [], [], [experiment], erasures = map(warehouse.load, feed.TABLES)
    assert (experiment["status"], experiment["shipped_variant"]) == ("shipped", "b")
    assert {row["unit_sha256"] for row in erasures} == {
        hashlib.sha256(unit).hexdigest() for unit in (b"ada", b"cookie")
    }


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_row_that_commits_after_a_higher_id_is_not_skipped(api, project, monkeypatch):
    inserted, may_commit = threading.Event(), threading.Event()

    def write_slowly():
        with transaction.atomic():
            link(project, "slow")
            inserted.set()
            may_commit.wait(30)
        connection.close()

    warehouse = Warehouse(api)
    with ThreadPoolExecutor() as threads:
        threads.submit(write_slowly)
        inserted.wait(30)
        link(project, "quick")
        with monkeypatch.context() as patch:
            patch.setattr(feed, "PATIENCE_SECONDS", 0)
            assert api.send("GET", "/feed/links.csv").status_code == 503
        threading.Timer(0.3, may_commit.set).start()
        assert [row["anonymous"] for row in warehouse.load("links")] == ["slow", "quick"]


def test_a_cursor_from_elsewhere_is_refused(api):
    for after in (-1, 10**9, 10**30):
        response = api.send("GET", f"/feed/events.csv?after={after}")
        assert response.status_code == 422
        assert "start again from 0" in response.json()["detail"]


def test_the_command_keeps_its_cursors_in_the_folder(api, tmp_path):
    api.create()
    for unit in ("first", "second"):
        api.allocate(unit)
        for _ in range(2):
            call_command("export", "--project=shop", f"--feed={tmp_path}", stderr=io.StringIO())
    files = sorted(tmp_path.glob("assignments-*.parquet"))
    assert [pq.read_table(file)["unit"].to_pylist() for file in files] == [["first"], ["second"]]
