import re
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from experiments.models import Decision, Experiment, Results
from experiments.services.projects import create_project
from tests.support.pages import close_windows, convert, words


def listed(client, path="/p/shop/", **query):
    return re.findall(r'<h3><a href="/p/shop/e/([^/]+)/"', client.get(path, query).text)


def test_home_leads_to_the_only_project_or_lists_several(project, viewer, operator, signed_in):
    create_project("news", actor="a test", name="Newsroom")
    assert viewer.get("/").url == "/p/shop/"
    assert "Newsroom 0" in words(operator.get("/"))
    assert "Ask one of its admins" in words(signed_in("stranger@example.com").get("/"))


def test_empty_lists_say_what_to_do(editor, viewer):
    assert "New experiment" in words(editor.get("/p/shop/"))
    assert "An editor of this project can" in words(viewer.get("/p/shop/"))
    assert "No experiment has ended yet" in words(viewer.get("/p/shop/past"))


def test_alarms_come_first_and_then_verdicts(api, viewer):
    api.create("harmful", mode="fixed", guardrails=[{"event": "crash", "direction": "down"}])
    convert(api, {"control": 0.02, "b": 0.2}, key="harmful", event="crash", prefix="h")
    api.create("won", mode="fixed")
    convert(api, {"control": 0.1, "b": 0.2}, key="won")
    for key in ("running", "paused", "stopped"):
        api.create(key)
    api.post("/experiments/paused/pause")
    api.post("/experiments/stopped/stop")
    api.create("draft", start=False)
    close_windows(api)
    assert listed(viewer) == ["harmful", "won", "running", "paused", "draft", "stopped"]


def test_search_and_filters(api, viewer):
    api.create("one", name="Größe", owner="Growth", tags=["mobile", "a&b"])
    api.create("two", hypothesis="Shorter ФОРМЫ convert", owner="Search", tags=["mobile web"])
    api.create("old", start=False, name="Old forms", archived=True)
    for query, keys in [
        ({}, ["two", "one"]),
        ({"q": "GRÖSSE"}, ["one"]),
        ({"q": "формы shorter"}, ["two"]),
        ({"q": "old"}, ["old"]),
        ({"q": "%"}, []),
        ({"q": "\0"}, []),
        ({"tag": "mobile"}, ["one"]),
        ({"tag": "a&b", "owner": "Search"}, []),
        ({"owner": "Search"}, ["two"]),
        ({"status": "draft"}, []),
        ({"status": "archived"}, ["old"]),
        ({"page": "nonsense"}, ["two", "one"]),
    ]:
        assert listed(viewer, **query) == keys, query


def test_past_experiments_show_conclusions_and_the_win_rate(api, viewer):
    for key, rate in [("won", 0.2), ("lost", 0.03)]:
        api.create(key, mode="fixed")
        convert(api, {"control": 0.1, "b": rate}, key=key, prefix=key)
    api.create("abandoned")
    api.create("running")
    with time_machine.travel(timedelta(days=8)):
        api.run_jobs()
        api.post("/experiments/won/ship", {"variant": "b"})
        api.post("/experiments/lost/stop")
        api.post("/experiments/abandoned/stop")
        api.edit("won", conclusion="Green sells.")
        text = words(viewer.get("/p/shop/past"))
    assert listed(viewer, "/p/shop/past") == ["abandoned", "lost", "won"]
    assert "Win rate 1 of 2" in text
    assert "Green sells. At the decision:" in text
    assert "abandoned Inconclusive" in text


@pytest.mark.parametrize("path", ["/p/shop/", "/p/shop/past"])
def test_queries_do_not_grow_with_500_experiments(api, project, viewer, path):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            words(viewer.get(path))
        return len(captured)

    api.create()
    api.post("/experiments/checkout/ship", {"variant": "b"})
    few, model = queries(), Decision.objects.get()
    ended = {"status": "shipped", "ended_at": timezone.now()}
    ended["shipped_variant"] = model.experiment.shipped_variant
    copies = Experiment.objects.bulk_create(
        Experiment(project=project, key=f"e{n}", name=f"e{n}", tags=[f"t{n % 9}"], **ended)
        for n in range(499)
    )
    Results.objects.bulk_create(Results(experiment=each, units=1) for each in copies)
    Decision.objects.bulk_create(
        Decision(experiment=each, results=model.results) for each in copies
    )

    assert queries() == few
    pages = [listed(viewer, path, page=number) for number in range(1, 18)]
    assert len({key for page in pages for key in page}) == sum(map(len, pages)) == 500
    Experiment.objects.exclude(key="checkout").delete()
