"""OFREP on the wire, and through the official providers."""

import json
from typing import get_args

import pytest
from openfeature import api as openfeature
from openfeature.contrib.provider.ofrep import OFREPProvider
from openfeature.evaluation_context import EvaluationContext

from experiments.fastpath.ofrep import FlagReason
from tests.support import node

PAYLOADS = {"boolean": False, "string": "", "integer": 0, "float": 1.0, "object": {"a": [1.0]}}


def evaluate(api, flag="checkout", headers=(), **context):
    path = f"/ofrep/v1/evaluate/flags/{flag}".rstrip("/")
    headers = {"X-API-Key": api.key, **dict(headers)}
    return api.client.post(path, json={"context": context}, headers=headers)


def create_typed_flags(api):
    for kind, payload in PAYLOADS.items():
        api.create(kind, [{"key": key, "payload": payload} for key in "ab"], browser=True)


def test_a_flag_is_the_same_assignment_as_allocate_gives(api):
    api.create()
    for unit in range(20):
        flag = evaluate(api, targetingKey=unit).json()
        native = api.allocate(str(unit))
        assert native["reason"] == "sticky"
        assert flag == {
            "key": "checkout",
            "value": native["variant"],
            "variant": native["variant"],
            "reason": "SPLIT",
            "metadata": {"reason": "assigned", "enrolled": True},
        }
    assert api.totals() == (20, 0)


def test_units_that_are_not_enrolled_get_a_value_and_a_standard_reason(api):
    api.create(audience={"rules": [{"attribute": "age", "op": "gte", "value": 18}]})
    api.create("draft", start=False)
    replies = [
        evaluate(api, targetingKey="u", age="forty"),
        evaluate(api, targetingKey="u", age=40, user_agent="Googlebot/2.1"),
        evaluate(api, "draft", targetingKey="u"),
        evaluate(api, "draft", targetingKey="u", force="b"),
    ]
    flags = [reply.json() for reply in replies]
    assert [(flag["value"], flag["metadata"]["reason"]) for flag in flags] == [
        ("control", "not_targeted"),
        ("control", "bot"),
        ("control", "not_running"),
        ("b", "forced"),
    ]
    assert {flag["reason"] for flag in flags} <= set(get_args(FlagReason))
    assert api.totals() == (0, 0)


def test_anonymous_links_only_when_it_is_an_id(api):
    api.create()
    evaluate(api, targetingKey="cookie", anonymous=True)
    evaluate(api, targetingKey="other cookie", anonymous=True)
    signed_in = evaluate(api, targetingKey="user", anonymous="cookie").json()
    assert signed_in["metadata"]["reason"] == "sticky"
    assert api.totals() == (2, 0)


@pytest.mark.parametrize("flag", ["/checkout", ""])
def test_bad_requests_get_the_protocols_error_codes(api, flag):
    api.create(browser=True)
    for body, code in {
        "{": "PARSE_ERROR",
        "": "PARSE_ERROR",
        "{}": "TARGETING_KEY_MISSING",
        '{"context": null}': "TARGETING_KEY_MISSING",
        '{"context": {"targetingKey": ""}}': "TARGETING_KEY_MISSING",
        '{"context": []}': "INVALID_CONTEXT",
        '{"context": {"targetingKey": true}}': "INVALID_CONTEXT",
        '{"context": {"targetingKey": "\\u0000"}}': "INVALID_CONTEXT",
        json.dumps({"context": {"targetingKey": "x" * 256}}): "INVALID_CONTEXT",
    }.items():
        path, headers = f"/ofrep/v1/evaluate/flags{flag}", {"X-API-Key": api.key}
        reply = api.client.post(path, content=body, headers=headers)
        error = reply.json()
        assert (reply.status_code, error["errorCode"]) == (400, code), body
        assert error["errorDetails"]
        assert error.get("key", "") == flag.lstrip("/")


def test_a_browser_key_sees_only_browser_experiments_and_cannot_force(api):
    api.create("hidden")
    api.create(browser=True)
    browser = api.with_scope("browser")
    hidden = evaluate(browser, "hidden", targetingKey="u")
    assert (hidden.status_code, hidden.json()["errorCode"]) == (404, "FLAG_NOT_FOUND")
    assert evaluate(browser, targetingKey="u", force="b").json()["errorCode"] == "INVALID_CONTEXT"
    for caller in (api, browser):
        flags = evaluate(caller, "", targetingKey="u").json()["flags"]
        assert [flag["key"] for flag in flags] == ["checkout"]
    assert api.totals("hidden") == (0, 0)
    assert evaluate(api.with_scope("read"), targetingKey="u").status_code == 403


def test_the_etag_follows_the_values(api):
    api.create(browser=True, audience={"rules": [{"attribute": "vip", "op": "equals", "value": 1}]})

    def again(reply, **context):
        return evaluate(api, "", {"If-None-Match": reply.headers["etag"]}, **context)

    outside = evaluate(api, "", targetingKey="u")
    enrolled = again(outside, targetingKey="u", vip=1)
    unchanged = again(enrolled, targetingKey="u", vip=1)
    api.post("/experiments/checkout/ship", {"variant": "b"})
    shipped = again(unchanged, targetingKey="u", vip=1)

    assert [each.status_code for each in (enrolled, unchanged, shipped)] == [200, 304, 200]
    assert unchanged.content == b""
    assert shipped.json()["flags"][0]["value"] == "b"


def test_the_python_provider_gets_every_type_and_error(live):
    create_typed_flags(live)
    headers = {"Authorization": f"Bearer {live.key}"}
    openfeature.set_provider_and_wait(OFREPProvider(live.url, headers_factory=lambda: headers))
    flags, context = openfeature.get_client(), EvaluationContext(42)

    defaults = {"boolean": True, "string": "x", "integer": 9, "float": 9.0, "object": {}}
    for kind, payload in PAYLOADS.items():
        flag = getattr(flags, f"get_{kind}_details")(kind, defaults[kind], context)
        assert (repr(flag.value), flag.reason, flag.error_code) == (repr(payload), "SPLIT", None)
        assert flag.variant == live.allocate("42", kind)["variant"]
        assert flag.flag_metadata == {"reason": "assigned", "enrolled": True}
    assert flags.get_string_details("absent", "x", context).error_code == "FLAG_NOT_FOUND"
    assert flags.get_string_details("string", "x").error_code == "TARGETING_KEY_MISSING"


READ_EVERY_TYPE = """
    const details = [
      await flags.getBooleanDetails("boolean", true), await flags.getStringDetails("string", "x"),
      await flags.getNumberDetails("integer", 9), await flags.getNumberDetails("float", 9),
      await flags.getObjectDetails("object", {}), await flags.getStringDetails("absent", "x"),
    ].map((flag) => [flag.value, flag.errorCode ?? flag.flagMetadata.reason]);
"""
EVERY_TYPE = [*([payload, "assigned"] for payload in PAYLOADS.values()), ["x", "FLAG_NOT_FOUND"]]


def test_the_node_provider_gets_every_type_and_error(live):
    create_typed_flags(live)
    printed = node.run(
        f"""
        import {{ OpenFeature }} from "@openfeature/server-sdk";
        import {{ OFREPProvider }} from "@openfeature/ofrep-provider";
        const headers = [["Authorization", "Bearer {live.key}"]];
        const provider = new OFREPProvider({{ baseUrl: "{live.url}", headers }});
        await OpenFeature.setProviderAndWait(provider);
        const flags = OpenFeature.getClient({{ targetingKey: "u" }});
        {READ_EVERY_TYPE}
        console.log(JSON.stringify(details));
        """
    )
    assert json.loads(printed) == EVERY_TYPE


def test_the_web_provider_works_across_origins_and_follows_its_context(live, site):
    create_typed_flags(live)
    live.create(browser=True, audience={"rules": [{"attribute": "vip", "op": "gt", "value": 0}]})
    page = site.open_module(
        f"""
        import {{ OpenFeature }} from "@openfeature/web-sdk";
        import {{ OFREPWebProvider }} from "@openfeature/ofrep-web-provider";
        const statuses = [], reasons = [];
        const provider = new OFREPWebProvider({{
          baseUrl: "{live.url}",
          headers: [["Authorization", "Bearer {site.allow(live)}"]],
          cacheMode: "disabled",
          fetchImplementation: (request) =>
            fetch(request).then((reply) => (statuses.push(reply.status), reply)),
        }});
        await OpenFeature.setProviderAndWait(provider, {{ targetingKey: "u" }});
        const flags = OpenFeature.getClient();
        {READ_EVERY_TYPE}
        for (const vip of [0, 1, 2]) {{
          await OpenFeature.setContext({{ targetingKey: "u", vip }});
          reasons.push(flags.getStringDetails("checkout", "x").flagMetadata.reason);
        }}
        window.seen = {{ details, statuses, reasons }};
        """
    )
    assert page.evaluate("seen") == {
        "details": EVERY_TYPE,
        "statuses": [200, 304, 200, 304],
        "reasons": ["not_targeted", "assigned", "assigned"],
    }
    live.wait_for_totals(1, 0)
