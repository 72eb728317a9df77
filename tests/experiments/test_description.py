"""Whatever is sent, the answer is never a 500, and a 200 looks as the OpenAPI document says."""

import json
from contextlib import suppress

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from experiments import storage
from experiments.audience import Audience, Operator
from experiments.facts.events import event_row
from experiments.fastpath.http import Parser, inflate
from experiments.fastpath.messages import NewEvent
from experiments.problems import Problem
from experiments.shapes import parse

EXAMPLES = 12

anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def test_generated_requests_get_documented_answers(live):
    live.create(browser=True)
    document = live.client.get("/api/v1/openapi.json").json()
    assert {"/api/v1/allocate", "/api/v1/experiments"} < set(document["paths"])
    document["paths"].pop("/metrics", None)
    schema = schemathesis.openapi.from_dict(document)
    for result in schema.get_all_operations():
        operation = result.ok()
        valid, invalid = (operation.as_strategy(mode) for mode in schemathesis.GenerationMode)
        has_input = operation.body or operation.query

        @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
        @given(valid | invalid if has_input else valid)
        def exchange(case):
            _aim_at_the_experiment(case)
            response = case.call(base_url=live.url, headers={"Authorization": f"Bearer {live.key}"})
            checks = [not_a_server_error] + [response_schema_conformance] * (
                response.status_code < 300
            )
            case.validate_response(response, checks=checks)

        exchange()


def _aim_at_the_experiment(case):
    """Made-up keys would stop at a 404, and a made-up id could revoke the test's own key."""
    known = {"key": "checkout", "id": 10**12}
    case.path_parameters = {
        name: known.get(name, each) for name, each in case.path_parameters.items()
    }
    if isinstance(case.body, dict) and isinstance(case.body.get("experiment"), str):
        case.body["experiment"] = "checkout"


@given(
    st.dictionaries(st.sampled_from(NewEvent.__struct_fields__), anything), st.binary(max_size=30)
)
def test_an_event_is_storable_or_refused(fields, noise):
    body = json.dumps({"unit": "u", "event": "e"} | fields).encode()
    for attempt in (body, body[:9] + noise + body[9:]):
        with suppress(Problem):
            row = event_row(Parser(NewEvent)(attempt), 1, "server", None, 1_800_000_000_000_000)
            assert "\0" not in row.unit + row.name + (row.key or "") + (row.reverses or "")
            assert storage.as_json(row)


@given(st.binary())
def test_noise_is_no_gzip(noise):
    with pytest.raises(Problem):
        inflate(b"no" + noise, b"gzip")


@given(st.sampled_from(Operator.__args__), anything, anything)
def test_a_rule_is_refused_or_decides_on_any_attribute(op, value, attribute):
    with suppress(Problem):
        audience = parse(Audience, {"rules": [{"attribute": "x", "op": op, "value": value}]})
        assert audience.matcher()({"x": attribute}) in (True, False)
