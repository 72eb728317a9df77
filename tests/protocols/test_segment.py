"""Segment's tracking API on the wire, and through the official libraries."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from segment.analytics import Client

from experiments import clock
from experiments.models import Event
from tests.support import node
from tests.support.processes import wait_for

ORDER = "Order Completed"


def send(api, *messages, **envelope):
    body = {"batch": messages, **envelope}
    return api.client.post("/v1/batch", json=body, auth=(api.key, ""))


def track(event=ORDER, user="u", properties=None, **fields):
    return {"type": "track", "event": event, "userId": user, "properties": properties, **fields}


def create_shop(api, event=ORDER):
    api.create(goal={"event": event}, metrics=[{"event": event, "kind": "value"}])


def revenue(api):
    return sum(variant["total"] for variant in api.results()["metrics"][0]["variants"])


def test_one_bad_message_is_reported_and_the_rest_are_kept(api):
    create_shop(api)
    api.allocate_all(["cookie", "0"])
    bad = [
        7,
        {"userId": "u"},
        track(event=None),
        track(user=None),
        track(user="\0"),
        track(user=["u"]),
        track(timestamp="yesterday"),
        track(timestamp="2999-01-01T00:00:00Z"),
        track(properties={"revenue": "a lot"}),
        track(properties={"revenue": "nan"}),
        track(properties={"order_id": {}}),
        track(properties={"oddson_experiment": "absent"}),
        {"type": "alias", "userId": "u"},
    ]
    link = {"type": "identify", "userId": "u", "anonymousId": "cookie"}
    ignored = [{"type": "page", "timestamp": 5}, {"type": "identify", "userId": "u"}]
    reply = send(api, *ignored, track(), *bad, link, track(user=0, anonymousId=None))

    receipt = reply.json()
    assert (reply.status_code, receipt["accepted"], receipt["ignored"]) == (200, 3, 2)
    assert [each["index"] for each in receipt["rejected"]] == list(range(3, 3 + len(bad)))
    assert receipt["rejected"][8]["detail"].startswith("properties.revenue")
    assert api.totals() == (2, 2)
    assert send(api, *bad).status_code == 400


@pytest.mark.parametrize("odd", [float("nan"), "half an emoji \ud83d"])
def test_what_the_libraries_send_beyond_strict_json_costs_at_most_its_message(api, odd):
    batch = [track(properties={"title": odd}), track(properties={"revenue": odd}), track(user=odd)]
    reply = api.client.post("/v1/batch", content=json.dumps({"batch": batch}), auth=(api.key, ""))
    assert [each["index"] for each in reply.json()["rejected"]] == [1, 2]
    assert reply.json()["accepted"] == 1
    assert api.client.post("/v1/batch", content="{", auth=(api.key, "")).status_code == 400


def test_a_message_id_counts_once(api):
    create_shop(api, "Tip")
    api.allocate("u")
    tip = track("Tip", properties={"value": 2}, messageId="m1")
    assert [send(api, tip, tip).json()["duplicates"] for _ in range(2)] == [1, 2]
    assert revenue(api) == 2


def test_the_value_is_revenue_else_value_else_an_orders_total(api):
    messages = [
        track(properties={"revenue": 0, "value": 2, "total": 3}),
        track(properties={"revenue": None, "value": "2.5", "total": 3}),
        track(properties={"total": 3}),
        track("Searched", properties={"total": 3}),
        track("Searched", properties={"value": "shoes"}),
    ]
    assert send(api, *messages).json()["accepted"] == 5
    values = Event.objects.order_by("id").values_list("value", flat=True)
    assert list(values) == [0, 2_500_000, 3_000_000, None, None]


@pytest.mark.parametrize("order", [ORDER, "purchase"])
def test_refunds_take_back_their_order_in_part_or_whole(api, order):
    create_shop(api, order)
    api.allocate_all(["u", "v"])
    send(api, track("Order Refunded", "v", {"order_id": "8"}, messageId="early"))
    for attempt in "ab":
        send(api, track(order, "u", {"order_id": 7, "revenue": 50}, messageId=attempt))
    send(api, track(order, "v", {"order_id": 8, "revenue": 100}))
    for refund in "ccd":
        send(api, track("Order Refunded", "u", {"order_id": "7", "total": 10}, messageId=refund))
    assert (api.totals(), revenue(api)) == ((2, 1), 30)


def test_other_events_about_one_order_all_count(api):
    review = track("Product Reviewed", properties={"order_id": 7})
    assert send(api, review, review).json()["accepted"] == 2


@pytest.mark.parametrize(
    ("scope", "field", "age", "corrected"),
    [
        ("server", "timestamp", timedelta(seconds=30), True),
        ("server", "timestamp", timedelta(days=3), False),
        ("server", "originalTimestamp", timedelta(days=3), True),
        ("browser", "timestamp", timedelta(days=3), True),
    ],
)
def test_a_wrong_clock_is_corrected_and_history_is_not(api, scope, field, age, corrected):
    sent_at = datetime.now(UTC) - timedelta(hours=5)
    message = track(**{field: (sent_at - age).isoformat()})
    send(api.with_scope(scope), message, sentAt=sent_at.isoformat())
    shift = clock.to_datetime(Event.objects.get().occurred_at) - (sent_at - age)
    assert round(shift / timedelta(hours=1)) == (5 if corrected else 0)


def test_a_clock_at_the_end_of_time_rejects_only_its_message(api):
    absurd = track(originalTimestamp="0001-01-02T00:00:00Z", sentAt="9999-01-01T00:00:00Z")
    assert send(api, absurd, track()).json()["accepted"] == 1


def test_single_messages_take_their_type_from_the_path_and_a_key_in_the_body(api):
    create_shop(api)
    api.allocate_all(["laptop", "phone"])
    for path, message in {
        "track": {"anonymousId": "phone", "event": ORDER},
        "identify": {"userId": 1, "anonymousId": "laptop"},
        "alias": {"userId": 1, "previousId": "phone"},
        "page": {"userId": 1},
    }.items():
        reply = api.client.post(f"/v1/{path}", json={**message, "writeKey": api.key})
        assert reply.json()["success"]
    assert api.totals() == (1, 1)
    assert api.client.post("/v1/track", json=track()).status_code == 401
    assert api.client.post("/v1/track", json={"writeKey": "wrong"}).status_code == 401


def test_a_batch_takes_2500_messages_and_one_megabyte(api):
    assert send(api, *[track()] * 2500).json()["accepted"] == 2500
    assert send(api, *[track()] * 2501).status_code == 422
    padded = gzip.compress(json.dumps({"batch": [], "context": "x" * 2_000_000}).encode())
    headers = {"Content-Encoding": "gzip"}
    reply = api.client.post("/v1/batch", content=padded, headers=headers, auth=(api.key, ""))
    assert reply.status_code == 413


def through_python(live):
    errors = []
    analytics = Client(live.key, host=live.url, gzip=True, on_error=lambda *e: errors.append(e))
    analytics.page(anonymous_id="laptop", name="Home")
    analytics.track(None, ORDER, {"order_id": 1, "revenue": Decimal("19.9")}, anonymous_id="laptop")
    analytics.identify(42, {"plan": "pro"}, anonymous_id="laptop")
    analytics.alias("phone", 42)
    analytics.track(42, ORDER, {"order_id": 2, "revenue": 30})
    analytics.track(42, "Order Refunded", {"order_id": 2, "revenue": 5})
    analytics.shutdown()
    assert not errors


def through_node(live):
    node.run(
        f"""
        import {{ Analytics }} from "@segment/analytics-node";
        const analytics = new Analytics({{ writeKey: "{live.key}", host: "{live.url}" }});
        analytics.on("error", (error) => {{ console.error(error); process.exit(1); }});
        const order = (who, event, order_id, revenue) =>
          analytics.track({{ ...who, event, properties: {{ order_id, revenue }} }});
        analytics.page({{ anonymousId: "laptop", name: "Home" }});
        order({{ anonymousId: "laptop" }}, "{ORDER}", 1, 19.9);
        analytics.identify({{ userId: "42", anonymousId: "laptop", traits: {{ plan: "pro" }} }});
        analytics.alias({{ userId: "42", previousId: "phone" }});
        order({{ userId: "42" }}, "{ORDER}", 2, 30);
        order({{ userId: "42" }}, "Order Refunded", 2, 5);
        await analytics.closeAndFlush();
        """
    )


@pytest.mark.parametrize("shop", [through_python, through_node])
def test_the_official_libraries_only_change_their_host(live, shop):
    create_shop(live)
    live.allocate_all(["laptop", "phone", "stranger"])
    shop(live)
    wait_for(lambda: revenue(live) == 44.9 and live.totals() == (2, 1))
