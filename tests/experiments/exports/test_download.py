"""An export is one snapshot, leaves before it is finished, and never ends short in silence."""

import threading

import pytest

from experiments.exports import catalogue, download, scan
from experiments.exports.formats import FORMATS
from experiments.problems import TooFast
from experiments.services.definitions import find_experiment


@pytest.fixture
def start(api, project, rf, monkeypatch):
    """Starts a download of ten units that calls `between` after each chunk of two."""
    monkeypatch.setattr(scan, "CHUNK_ROWS", 2)
    api.create()
    api.allocate_all(range(10))
    experiment = find_experiment(project, "checkout")

    def start(between):
        def select():
            return catalogue.select(experiment, "units").watched(lambda _: between())

        return download.download(rf.get("/"), select, FORMATS["csv"], "units.csv")

    return start


def test_facts_that_arrive_during_an_export_are_stored_and_stay_out_of_it(api, start):
    go_on = threading.Event()
    blocks = iter(start(go_on.wait))
    first = next(blocks)
    assert api.allocate("newcomer")["reason"] == "assigned"
    api.track_all(range(10))
    assert api.totals() == (11, 10)
    go_on.set()
    text = b"".join([first, *blocks]).decode()
    assert len(text.splitlines()) == 1 + 10
    assert "true" not in text


def test_a_failure_half_way_breaks_the_transfer(start):
    def fail():
        raise OSError("the disk is full")

    with pytest.raises(OSError, match="disk is full"):
        b"".join(start(fail))


def test_exports_queue_for_a_few_slots_which_a_client_frees_by_leaving(start, monkeypatch):
    go_on, chunks = threading.Event(), []
    running = [start(lambda: chunks.append(go_on.wait())) for _ in range(download.AT_ONCE)]
    with monkeypatch.context() as patch, pytest.raises(TooFast):  # noqa: PT012
        patch.setattr(download, "QUEUE_SECONDS", 0)
        start(go_on.wait)
    for response in running:
        response.close()
    go_on.set()
    assert len(b"".join(start(go_on.wait)).splitlines()) == 1 + 10
    assert len(chunks) <= download.AT_ONCE
