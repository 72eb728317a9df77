import gzip
import json
import tracemalloc

import pytest

from experiments import limits
from experiments.fastpath.http import inflate
from experiments.models import Assignment, Event, Experiment, Link
from tests.support.api import definition

ORIGIN = "https://shop.example"


def visit(**fields):
    return json.dumps({"experiment": "checkout", "unit": "u", **fields})


def events(**fields):
    return json.dumps({"events": [{"unit": "u", "event": "purchase", **fields}]})


def creation(**fields):
    return json.dumps(definition("new") | fields)


def with_payload(text):
    return creation(variants=[{"key": "a", "payload": "PAYLOAD"}, {"key": "b"}]).replace(
        '"PAYLOAD"', text
    )


BAD_BODIES = [
    ("/allocate", '{"experiment": "checkout", "unit"', 400, "not valid JSON"),
    ("/allocate", "", 400, "empty"),
    ("/allocate", b'{"experiment": "checkout", "unit": "\xff"}', 400, "UTF-8"),
    ("/allocate", "[]", 422, "object"),
    ("/allocate", visit(units=1), 422, "units"),
    ("/allocate", visit(experiment="chekout"), 404, "chekout"),
    ("/allocate", visit(unit="x" * 256), 422, "unit"),
    ("/allocate", visit(unit=10**255), 422, "unit"),
    ("/allocate", visit(unit=""), 422, "unit"),
    ("/allocate", visit(unit=1.5), 422, "unit"),
    ("/allocate", visit(unit=True), 422, "unit"),
    ("/allocate", visit(unit="a\0b"), 422, "NUL"),
    ("/allocate", visit(unit="\ud800"), 400, "JSON"),
    ("/allocate", visit(anonymous="\0"), 422, "anonymous"),
    ("/allocate", visit(force="c"), 422, "force"),
    ("/allocate", visit(attributes=dict.fromkeys(map(str, range(201)))), 422, "attributes"),
    ("/allocate", visit(attributes={"x": "DEEP"}).replace('"DEEP"', "[" * 10**5), 400, "nested"),
    ("/allocate", visit(user_agent="x" * 2**20), 413, "1 MB"),
    ("/allocate/batch", json.dumps({"requests": [{}] * 1001}), 422, "1000"),
    ("/events", events(value=float("nan")), 400, "NaN"),
    ("/events", events(value=1e13), 422, "value"),
    ("/events", events(value="19.90"), 422, "value"),
    ("/events", events(event="a\0"), 422, "NUL"),
    ("/events", events(timestamp="2027-01-04T10:00:00"), 422, "timezone"),
    ("/events", events(timestamp="2999-01-01T00:00:00Z"), 422, "ahead"),
    ("/events", events(timestamp="1970-01-01T00:00:00Z"), 422, "ago"),
    ("/events", events(experiment="chekout"), 422, "chekout"),
    ("/identify", '{"unit": "u"}', 422, "anonymous"),
    ("/experiments", "{", 400, "JSON"),
    ("/experiments", creation(trafic=1), 422, "trafic"),
    ("/experiments", creation(traffic=float("nan")), 400, "NaN"),
    ("/experiments", creation(traffic=5), 422, "traffic"),
    ("/experiments", creation(name="a\0"), 422, "NUL"),
    ("/experiments", creation(key="a/b"), 422, "key"),
    ("/experiments", creation(goal={}), 422, "goal.event"),
    ("/experiments", creation(variants=[{"key": "a"}] * 2), 422, "two variants"),
    ("/experiments", creation(variants=[{"key": f"v{n}"} for n in range(101)]), 422, "100"),
    ("/experiments", creation(pins={"u": "c"}), 422, "pins"),
    ("/experiments", with_payload("[" * 40 + "]" * 40), 422, "nested"),
    ("/experiments", with_payload(json.dumps("x" * 70_000)), 422, "64 kB"),
    ("/experiments", creation(hypothesis="x" * 2**20), 413, "1 MB"),
    ("/experiments/checkout/ship", '{"variant": "c"}', 422, "control, b"),
    ("/experiments/nothing/start", "", 404, "nothing"),
    ("/experiments/", creation(), 404, "slash"),
    ("/allocate/", visit(), 404, "slash"),
]


def test_bad_input_is_refused_by_name_and_stores_nothing(api):
    api.create()
    for path, body, status, cause in BAD_BODIES:
        response = api.send("POST", path, content=body)
        assert response.headers["content-type"] == "application/problem+json", response.text
        problem = response.json()
        assert (response.status_code, problem["status"]) == (status, status), (body[:99], problem)
        assert cause in problem["detail"], (body[:99], problem)
    assert [model.objects.count() for model in (Assignment, Event, Link, Experiment)] == [
        0,
        0,
        0,
        1,
    ]


@pytest.mark.parametrize("depth", [300, 1200, 5000, 20_000])
def test_nesting_that_the_parser_survives_breaks_nothing_after_it(api, depth):
    api.create()
    deep = "[" * depth + "]" * depth
    groups = '{"all": [' * depth + "]}" * depth
    for path, body in [
        ("/allocate", visit(attributes={"x": "DEEP"})),
        ("/events", events(value="DEEP")),
        ("/experiments", with_payload(deep)),
        ("/experiments", creation(tags="DEEP")),
        ("/experiments", creation(audience="GROUPS").replace('"GROUPS"', groups)),
    ]:
        response = api.send("POST", path, content=body.replace('"DEEP"', deep))
        assert response.status_code < 500, (path, response.text)
    assert Experiment.objects.count() == 1


def test_odd_units_stay_themselves(api):
    api.create()
    units = [
        "007",
        "7",
        " 7",
        "A",
        "a",
        "é",
        "e\u0301",
        "🙂" * 255,
        "'; --",
        '"\\',
        "%s",
        "null",
        "[1]",
    ]
    assert {each["reason"] for each in api.allocate_all(units).values()} == {"assigned"}
    api.track_all(units, id=None)
    assert api.totals() == (len(units),) * 2
    assert set(Assignment.objects.values_list("unit", flat=True)) == set(units)


def test_one_bad_item_leaves_the_rest_of_its_batch(api):
    api.create()
    requests = [{"experiment": "checkout", "unit": unit} for unit in ("a", "\0", None, "b")]
    results = api.post("/allocate/batch", {"requests": requests})["results"]
    assert ["error" in result for result in results] == [False, True, True, False]
    receipt = api.track_all(["a", "\0", None, "b"])
    assert (receipt["accepted"], [each["index"] for each in receipt["rejected"]]) == (2, [1, 2])
    assert api.totals() == (2, 2)


def test_a_gzip_body_is_read_and_a_bomb_is_not(api):
    api.create()
    gzipped = {"headers": {"Content-Encoding": "gzip"}}
    assert api.send(
        "POST", "/allocate", content=gzip.compress(visit().encode()), **gzipped
    ).is_success
    bomb = gzip.compress(b" " * 100 * limits.BODY_BYTES)
    assert api.send("POST", "/allocate", content=bomb, **gzipped).status_code == 413
    tracemalloc.start()
    inflate(bomb, b"gzip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * limits.BODY_BYTES


def test_event_names_are_bounded_but_a_goal_always_gets_in(api, monkeypatch):
    monkeypatch.setattr(limits, "EVENT_NAMES", 3)
    api.create()
    browser = api.with_scope("browser")
    assert (
        browser.post("/events", {"events": [{"unit": "u", "event": n} for n in "ab"]})["accepted"]
        == 1
    )
    names = ["a", "b", "c", "d", "a", "purchase"]
    receipt = api.post("/events", {"events": [{"unit": "u", "event": name} for name in names]})
    assert [each["index"] for each in receipt["rejected"]] == [3]


@pytest.mark.parametrize(
    ("scope", "allowed"),
    [
        ("admin", {"allocate", "look-up", "results", "manage", "keys"}),
        ("manage", {"results", "manage"}),
        ("server", {"allocate", "look-up"}),
        ("browser", {"allocate"}),
        ("read", {"results"}),
    ],
)
def test_a_key_does_only_what_its_scope_says(api, scope, allowed):
    api.create(browser=True)
    api.allocate("u")
    client = api.with_scope(scope)
    responses = {
        "allocate": client.send("POST", "/allocate", content=visit()),
        "look-up": client.send("GET", "/experiments/checkout/assignment?unit=u"),
        "results": client.send("GET", "/experiments/checkout/results"),
        "manage": client.send("POST", "/experiments/checkout/start"),
        "keys": client.send("GET", "/keys"),
    }
    statuses = {name: response.status_code for name, response in responses.items()}
    assert statuses == {name: 200 if name in allowed else 403 for name in responses}


def test_a_missing_wrong_or_revoked_key_is_refused(api):
    api.create()
    created = api.post("/keys", {"scope": "admin"})
    api.call("DELETE", f"/keys/{created['id']}")
    for authorization in ("", "Bearer wrong", f"Bearer {created['key']}"):
        for path in ("/allocate", "/experiments"):
            response = api.send(
                "POST", path, content=visit(), headers={"Authorization": authorization}
            )
            assert (response.status_code, "key" in response.json()["detail"]) == (401, True)
    assert api.client.post(f"/api/v1/allocate?key={api.key}", content=visit()).status_code == 403


def test_a_browser_key_is_held_to_its_origins_and_experiments(api):
    api.create(browser=True)
    api.create("private")
    api.call("PATCH", "/project", {"origins": ["HTTPS://Shop.example:443/"]})
    browser = api.with_scope("browser")

    def ask(origin=ORIGIN, **fields):
        response = browser.send(
            "POST", "/allocate", content=visit(**fields), headers={"Origin": origin}
        )
        return response.status_code, response.headers.get("access-control-allow-origin")

    assert ask() == (200, ORIGIN)
    assert ask("https://other.example") == (403, None)
    assert ask(experiment="private") == (404, ORIGIN)
    assert ask(force="b") == (403, ORIGIN)


def test_a_browser_key_is_rate_limited(api):
    browser = api.with_scope("browser")
    batch = {"events": [{"unit": "u", "event": "scroll"}] * 1000}
    first, second = (browser.send("POST", "/events", batch) for _ in range(2))
    assert (first.status_code, second.status_code, second.headers["retry-after"]) == (200, 429, "1")
    assert api.post("/events", batch)["accepted"] == 1000


def test_a_browsers_event_never_displaces_a_servers(api):
    api.create(
        goal={"event": "purchase", "kind": "value"},
        metrics=[{"event": "sign_up", "server_only": True}],
    )
    api.allocate_all(["buyer", "prankster"])
    browser = api.with_scope("browser")
    browser.track("prankster", id="order-1", value=999)
    browser.track("prankster", "sign_up")
    api.run_jobs()
    assert api.track("buyer", id="order-1", value=10)["accepted"] == 1
    assert browser.track("prankster", id="order-1", value=999)["duplicates"] == 1
    browser.track("buyer", reverses="order-1")
    results = api.results()
    assert [
        sum(v["total"] for v in each["variants"]) for each in (results, *results["metrics"])
    ] == [10, 0]
