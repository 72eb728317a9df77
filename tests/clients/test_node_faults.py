"""The JavaScript client under Node when the server, the network or the caller misbehaves."""

import json

import pytest

from tests.support import node


@pytest.fixture
def app(stub):
    def run(code, **options):
        options = json.dumps({"url": stub.url, "key": "key", "timeout": 10_000, **options})
        printed = node.run(
            f"""
            import {{ Oddson }} from "oddson-client";
            const print = (value) => console.log(JSON.stringify(value));
            const oddson = new Oddson({{ ...{options}, onError: print }});
            const ask = (unit) => oddson.variant("checkout", {{ unit, fallback: "a" }});
            {code}
            """
        )
        return [json.loads(line) for line in printed.splitlines()]

    return run


def test_every_failure_gives_the_fallback_and_is_reported(stub, app, any_fault):
    stub.lasting_fault = any_fault
    report, variant = app("print(await ask(1))", timeout=300)
    assert report.startswith("serving the fallback for checkout")
    assert variant == "a"


def test_an_outage_stops_the_asking_until_the_server_is_back(stub, app):
    stub.faults.extend([503] * 3)
    printed = app(
        """
        let fallbacks = 0;
        for (; (await ask(1)) == "a"; fallbacks++) await new Promise((go) => setTimeout(go, 5));
        print(fallbacks > 3);
        """
    )
    assert printed[-1] is True
    assert len(stub.requests) == 4


def test_retries_keep_ids_and_order_even_at_exit(stub, app, passing_fault):
    stub.faults.append(passing_fault)
    printed = app(
        """
        oddson.track("purchase", { unit: "u1", id: "order-7" });
        oddson.track("purchase", { unit: "u1", reverses: "order-7" });
        oddson.identify("u1", "cookie");
        """
    )
    first, last = stub.bodies("events")
    assert first["events"] == last["events"] == stub.events
    assert [event.get("reverses") for event in stub.events] == [None, "order-7"]
    assert len({event["id"] for event in stub.events}) == 2
    assert first["sent_at"] < last["sent_at"]
    assert stub.links == [{"unit": "u1", "anonymous": "cookie"}]
    assert printed == []


def test_retry_after_is_obeyed_and_does_not_keep_the_process_alive(stub, app):
    stub.faults.append(429)
    assert app('oddson.track("click", { unit: 1 })') == ["dropped 1: the server was away at exit"]
    assert len(stub.requests) == 1


def test_a_refused_batch_is_dropped_aloud_and_the_next_is_sent(stub, app):
    stub.faults.append(401)
    printed = app(
        """
        oddson.track("first", { unit: 1 });
        await oddson.flush();
        oddson.track("second", { unit: 1 });
        """
    )
    assert printed == ["dropped 1: 401 said the stub"]
    assert [event["event"] for event in stub.events] == ["second"]


def test_a_bad_event_costs_only_itself(stub, app):
    printed = app(
        """
        oddson.track("bigint", { unit: 1n });
        oddson.track("nan", { unit: 1, value: NaN });
        oddson.track("invalid date", { unit: 1, timestamp: new Date("soon") });
        oddson.track("huge", { unit: "x".repeat(2e6) });
        oddson.track("half an emoji", { unit: "😀".slice(0, 1) });
        oddson.track("bad", { unit: 1 });
        oddson.track("good", { unit: 1 });
        await oddson.flush(20000);
        print(oddson.dropped);
        """
    )
    assert [event["event"] for event in stub.events] == ["good"]
    assert printed[-1] == 6


def test_a_full_queue_drops_the_newest_says_so_and_still_takes_links(stub, app):
    printed = app(
        """
        for (let unit = 0; unit < 12; unit++) oddson.track("click", { unit });
        oddson.identify("u1", "cookie");
        """,
        maxQueue=10,
    )
    assert printed == ["dropped 1: the queue is full"] * 2
    assert [event["unit"] for event in stub.events] == list(range(10))
    assert len(stub.links) == 1


def test_batches_fit_the_limits(stub, app):
    app(
        """
        for (let n = 0; n < 5000; n++) oddson.track("€".repeat(n < 2500 ? 1 : 255), { unit: n });
        """
    )
    assert [event["unit"] for event in stub.events] == list(range(5000))


def test_a_link_rides_on_allocation_only_for_its_user_and_while_unsent(stub, app):
    app(
        """
        oddson.identify(42, "cookie");
        await Promise.all([ask("42"), ask("43")]);
        await oddson.flush(20000);
        await ask(42);
        """
    )
    carried = {body["unit"]: body.get("anonymous") for body in stub.bodies("allocate")}
    assert carried == {"42": "cookie", "43": None, 42: None}


def test_the_types_accept_right_use_and_refuse_wrong_use(tmp_path):
    source = tmp_path / "app.ts"
    source.write_text(
        f"""
        import {{ Oddson }} from "{node.JS_CLIENT}/oddson.js";
        const oddson = new Oddson({{ url: "", key: "" }});
        const asked = oddson.allocate<{{ colour: string }}>("checkout", {{ fallback: "a" }});
        asked.then(({{ payload }}) => payload?.colour.length);
        window.oddson?.track("purchase", {{ value: 1 }});
        // @ts-expect-error
        oddson.variant("checkout", {{ unit: 1 }});
        // @ts-expect-error
        oddson.track("purchase", {{ value: "1" }});
        """
    )
    checked = node.tool("tsc", "--strict", "--noEmit", source)
    assert checked.returncode == 0, checked.stdout
