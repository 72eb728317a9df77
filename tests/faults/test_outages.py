"""What apps and people see during each fault."""

import json
import re
import resource
import signal
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from experiments import limits
from oddson.database import POOL_SIZE
from tests.faults.deployments import Embedded, Production, crashed, family, is_gone
from tests.support.api import Api
from tests.support.processes import wait_for

TOKEN = "a token for the metrics"
SETTINGS = {
    "ODDSON_METRICS_TOKEN": TOKEN,
    "ODDSON_LOG_FORMAT": "json",
    "ODDSON_DATABASE_PATIENCE_MS": "1500",
}
PURCHASE = {"events": [{"unit": "u", "event": "purchase"}]}


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with Embedded(tmp_path_factory.mktemp("embedded"), **SETTINGS) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    with Production(tmp_path_factory.mktemp("production"), **SETTINGS) as deployment:
        yield deployment


@pytest.fixture(params=["embedded", "production"])
def deployment(request):
    return request.getfixturevalue(request.param)


def metrics(api):
    return api.client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text


OUTAGES = {
    "embedded-locked": Embedded.frozen_database,
    "embedded-full": Embedded.full_disk,
    "production-frozen": Production.frozen_database,
    "production-crashed": lambda deployment: crashed(deployment.postgres),
}


@pytest.mark.parametrize("name", OUTAGES)
def test_without_the_database_allocation_degrades_and_events_are_refused(name, request):
    deployment = request.getfixturevalue(name.partition("-")[0])
    api, known, new = deployment.api, f"known {name}", f"new {name}"
    variant = api.allocate(known)["variant"]
    with OUTAGES[name](deployment):
        assert api.allocate(new)["reason"] == "degraded"
        assert api.allocate(known)["variant"] == variant
        refused = api.send("POST", "/events", PURCHASE)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert api.client.get("/readyz").status_code == 503
        assert api.client.get("/healthz").status_code == 200
        assert 'oddson_refused_items_total{cause="database",kind="claims"}' in metrics(api)
    deployment.wait_until_recovered()
    assert api.allocate(new)["reason"] == "assigned"
    assert deployment.query("SELECT count(*) FROM experiments_event") == [(0,)]


def test_pages_explain_an_outage_log_no_secret_and_come_back(production):
    api, server = production.api, production.servers[0]
    with ThreadPoolExecutor(30) as pool:
        list(pool.map(lambda _: api.results(), range(60)))
    ours = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT pg_advisory_unlock_all%'"
    assert 1 <= production.query(ours)[0][0] <= POOL_SIZE

    with crashed(production.postgres):
        page = api.client.get("/shared/the-token-of-a-link")
        assert page.status_code == 503
        assert "The database is not answering" in page.text
        assert "oddson_database_up 0.0" in metrics(api)
    production.wait_until_recovered()
    assert api.results()["variants"]

    entries = [json.loads(line) for line in server.output.splitlines() if line.startswith("{")]
    assert "Service Unavailable: /shared/[hidden]" in [entry["message"] for entry in entries]
    assert "the-token-of-a-link" not in server.output


def test_without_redis_allocation_goes_on_and_counting_catches_up(production):
    production.wait_until_analysed()
    before, _ = production.api.totals()
    with crashed(production.redis):
        answers = production.api.allocate_all(range(100))
        assert {answer["reason"] for answer in answers.values()} == {"assigned"}
    production.api.wait_for_totals(before + 100, 0)


def test_a_gzip_body_is_refused_by_a_server_with_no_room_to_inflate_it(embedded):
    packer = zlib.compressobj(wbits=31)
    half_a_gigabyte = b"".join(packer.compress(bytes(2**20)) for _ in range(512)) + packer.flush()
    assert len(half_a_gigabyte) < limits.BODY_BYTES
    pid = embedded.servers[0].popen.pid
    in_use = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    before = resource.prlimit(pid, resource.RLIMIT_DATA, (in_use + 100 * 2**20, hard))
    try:
        for path in ("/api/v1/events", "/api/v1/allocate", "/v1/batch"):
            reply = embedded.api.client.post(
                path, content=half_a_gigabyte, headers={"Content-Encoding": "gzip"}, timeout=10
            )
            assert reply.status_code == 413
    finally:
        resource.prlimit(pid, resource.RLIMIT_DATA, before)
    assert embedded.api.client.get("/healthz").is_success


def test_a_revoked_key_stops_in_every_process(deployment):
    created = deployment.api.post("/keys", {"scope": "server"})
    holders = [Api(api.client, created["key"]) for api in deployment.apis]
    for holder in holders:
        holder.allocate("holder")
    deployment.api.call("DELETE", f"/keys/{created['id']}")
    visit = {"experiment": "checkout", "unit": "holder"}
    for holder in holders:
        wait_for(lambda holder=holder: holder.send("POST", "/allocate", visit).status_code == 401)


def test_sigterm_finishes_the_requests_under_way(deployment):
    server = deployment.servers[1]
    body = json.dumps({"experiment": "checkout", "unit": "draining"}).encode()
    head = (
        f"POST /api/v1/allocate HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        f"Authorization: Bearer {deployment.api.key}\r\nExpect: 100-continue\r\n\r\n"
    )

    def refuses_connections():
        with suppress(httpx.TransportError):
            return not deployment.apis[1].client.get("/healthz")
        return True

    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as client:
        client.sendall(head.encode())
        assert b"100 Continue" in client.recv(1000)
        server.popen.send_signal(signal.SIGTERM)
        wait_for(refuses_connections)
        client.sendall(body)
        reply = client.makefile("rb").read()
    server.popen.wait(30)
    server.start()
    assert b'"reason":"assigned"' in reply
    assert deployment.api.allocate("draining")["reason"] == "sticky"


def test_a_killed_worker_leaves_no_process_behind(production):
    worker = production.workers[0]
    pids = family(worker.popen.pid)
    worker.popen.kill()
    worker.popen.wait()
    wait_for(lambda: all(map(is_gone, pids)))
    worker.start()
    production.wait_until_recovered()
