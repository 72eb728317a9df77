"""The Python client when the server, the network or the caller misbehaves."""

import asyncio
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import oddson_client
import pytest
from oddson_client import Allocation, AsyncClient, Client


@pytest.fixture
def drops():
    return []


@pytest.fixture
def connect(stub, drops):
    clients = []

    def connect(**options):
        options = {"timeout": 10, "flush_timeout": 20, **options}
        clients.append(Client(stub.url, "key", on_drop=lambda *drop: drops.append(drop), **options))
        return clients[-1]

    yield connect
    stub.lasting_fault = None
    for client in clients:
        client.close()


def run_app(stub, code):
    prelude = f"from oddson_client import Client\noddson = Client({stub.url!r}, 'key', timeout=9)\n"
    return subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(code)],
        env={**os.environ, "PYTHONPATH": str(Path(oddson_client.__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=60,
        check=True,
    )


def test_every_failure_gives_the_fallback_and_is_logged(stub, connect, any_fault, caplog):
    stub.lasting_fault = any_fault
    waiting = AsyncClient(stub.url, "key", timeout=0.2).allocate("checkout", 1, fallback="a")

    assert connect(timeout=0.2).allocate("checkout", 1, fallback="a") == Allocation("checkout", "a")
    assert asyncio.run(waiting) == Allocation("checkout", "a")
    assert caplog.text.count("Serving the fallback for 'checkout'") == 2


def test_an_outage_stops_the_asking_until_the_server_is_back(stub, connect):
    client = connect()
    stub.lasting_fault = 503
    assert {client.variant("checkout", unit, fallback="a") for unit in range(200)} == {"a"}
    assert len(stub.requests) < 10

    stub.lasting_fault = None
    stub.wait_for(lambda: client.variant("checkout", 1, fallback="a") == "b")
    assert {client.variant("checkout", unit, fallback="a") for unit in range(20)} == {"b"}


def test_a_mistyped_experiment_does_not_silence_the_others(stub, connect):
    client = connect()
    stub.faults.extend([404] * 10)
    for _ in range(10):
        client.variant("chekout", 1, fallback="a")
    assert client.variant("checkout", 1, fallback="a") == "b"


def test_a_closed_connection_is_replaced_within_the_call(stub, connect):
    stub.faults.append("hang up")
    assert connect().variant("checkout", 1, fallback="a") == "b"


def test_attributes_that_json_cannot_hold_are_left_out(stub, connect):
    attributes = {"user": object(), "age": float("nan"), "name": "\ud83d", "tags": {"vip"}}
    assert connect().variant("checkout", 1, fallback="a", attributes=attributes) == "b"
    assert connect().allocate_many("checkout", {1: attributes}, fallback="a")[1].variant == "b"
    sent = stub.bodies("allocate") + stub.bodies("allocate/batch")[0]["requests"]
    assert [request["attributes"] for request in sent] == [{"tags": ["vip"]}] * 2


def test_retries_keep_ids_and_order_and_restamp_the_batch(stub, connect, passing_fault):
    client = connect()
    stub.faults.extend([passing_fault] * 2)
    client.track("purchase", "u1", id="order-7")
    client.track("purchase", "u1", reverses="order-7")
    assert client.flush()

    first, *_, last = stub.bodies("events")
    assert first["events"] == last["events"] == stub.events
    assert [event.get("reverses") for event in stub.events] == [None, "order-7"]
    assert len({event["id"] for event in stub.events}) == 2
    assert first["sent_at"] < last["sent_at"]
    assert client.dropped == 0


def test_retry_after_is_obeyed_even_by_flush(stub):
    stub.faults.append(429)
    app = run_app(stub, "oddson.track('click', 1); print(oddson.flush(0.5))")
    assert (app.stdout, len(stub.requests)) == ("False\n", 1)
    assert "Dropped 1: the process ended while the server was away" in app.stderr


def test_a_refused_batch_is_dropped_aloud_and_the_next_is_sent(stub, connect, drops):
    client = connect()
    stub.faults.append(401)
    for event in ("first", "second"):
        client.track(event, 1)
        client.flush()
    assert drops == [(1, "the server refused: 401 said the stub")]
    assert [event["event"] for event in stub.events] == ["second"]


def test_a_bad_event_costs_only_itself(stub, connect, drops):
    client = connect()
    noon = datetime(2026, 1, 4, 12, tzinfo=UTC)
    client.track("nan", 1, value=float("nan"))
    client.track("object", object())
    client.track("huge", "x" * 2_000_000)
    client.track("half an emoji", "\ud83d")
    client.track("bad", 1)
    client.track("good", UUID(int=1), value=Decimal("19.90"), timestamp=noon, id=7)
    client.flush()

    good = {"event": "good", "unit": str(UUID(int=1)), "value": 19.9, "id": 7}
    assert stub.events == [{**good, "timestamp": "2026-01-04T12:00:00+00:00"}]
    assert client.dropped == len(drops) == 5


def test_a_full_queue_drops_the_newest_says_so_and_still_takes_links(stub, connect, drops):
    client = connect(max_queue=10)
    stub.lasting_fault = 503
    for unit in range(25):
        client.track("click", unit)
    client.identify("u1", anonymous="cookie")
    stub.lasting_fault = None
    client.flush()

    assert [event["unit"] for event in stub.events] == list(range(10))
    assert stub.links == [{"unit": "u1", "anonymous": "cookie"}]
    assert client.dropped == 15
    assert drops == [(count, "the queue is full at max_queue=10") for count in (1, 14)]


def test_a_failing_drop_handler_does_not_stop_the_sender(stub):
    with Client(stub.url, "key", flush_timeout=20, on_drop=lambda *drop: 1 / 0) as client:
        client.track("bad", 1)
        client.flush()
        client.track("good", 1)
    assert len(stub.events) == 1


def test_allocation_carries_a_link_only_while_it_is_unsent(stub, connect):
    client = connect()
    stub.lasting_fault = 503
    client.identify(42, anonymous="cookie")
    client.variant("checkout", "42", fallback="a")
    stub.lasting_fault = None
    client.flush()
    client.variant("checkout", "42", fallback="a")
    assert [body.get("anonymous") for body in stub.bodies("allocate")] == ["cookie", None]


def test_threads_lose_nothing_and_batches_fit_the_limits(stub, connect):
    client = connect()
    units = [f"{'€' * 240}{number}" for number in range(5000)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda unit: client.track("click", unit), units))
    assert client.flush()
    assert sorted(event["unit"] for event in stub.events) == sorted(units)


def test_allocate_many_answers_for_every_unit_whatever_fails(stub, connect):
    stub.faults.extend([None, 503])
    allocations = connect().allocate_many("subject", ["", *range(1, 2500)], fallback="a")
    variants = [allocation.variant for allocation in allocations.values()]
    assert variants == ["a"] + ["b"] * 999 + ["a"] * 1000 + ["b"] * 500


def test_events_are_sent_without_a_flush(stub, connect):
    client = connect()
    for count in (1, 2):
        client.track("click", 1)
        stub.wait_for(lambda count=count: len(stub.events) == count)


def test_exit_flushes_and_retries(stub):
    stub.faults.append(503)
    run_app(stub, "oddson.track('click', 1)")
    assert len(stub.events) == 1


def test_forks_send_their_own_events_and_not_the_parents(stub):
    run_app(
        stub,
        """
        import multiprocessing, os, sys

        def child(name):
            assert oddson.variant("checkout", name, fallback="a") == "b"
            oddson.track("click", name)

        child("parent")
        if os.fork() == 0:
            child("fork")
            sys.exit()
        assert os.wait()[1] == 0
        process = multiprocessing.get_context("fork").Process(target=child, args=["process"])
        process.start()
        process.join()
        sys.exit(process.exitcode)
        """,
    )
    assert sorted(event["unit"] for event in stub.events) == ["fork", "parent", "process"]


def test_a_thread_that_outlives_the_main_one_is_still_served(stub):
    app = run_app(
        stub,
        """
        import threading

        def late():
            threading.main_thread().join()
            print(oddson.variant("checkout", 1, fallback="a"))

        threading.Thread(target=late).start()
        """,
    )
    assert app.stdout == "b\n"


def test_the_async_client_serves_one_loop_after_another(stub):
    client = AsyncClient(stub.url, "key", timeout=10, flush_timeout=20)

    async def visit():
        async with client:
            client.track("click", 1)
            asking = (client.variant("checkout", unit, fallback="a") for unit in range(50))
            return set(await asyncio.gather(*asking))

    assert asyncio.run(visit()) == asyncio.run(visit()) == {"b"}
    assert len(stub.events) == 2


def test_a_url_without_a_scheme_is_refused_at_the_start():
    with pytest.raises(ValueError, match="must start with http"):
        Client("localhost:8000", "key")
