"""What is asked of Oddson."""

from dataclasses import replace

from benchmarks.service.load import Work, known_unit
from benchmarks.service.subject import VARIANTS

RETURNING_UNITS = 20_000
BULK_EXPERIMENTS = 20

_VISIT = {"experiment": "checkout", "unit": "@new"}
_EVENT = {"unit": "@known", "event": "purchase", "value": 19.9, "id": "@new"}
_TRACK = {"type": "track", "userId": "@known", "event": "purchase", "messageId": "@new"}
_CONTEXT = {"context": {"targetingKey": "@new"}}
_ATTRIBUTES = {"country": "DE", "plan": "pro", "age": 34, "app": "2.10.1", "site": "shop.example"}
_RULES = [
    ("country", "in", ["DE", "AT", "CH"]), ("country", "not_equals", "FR"),
    ("plan", "equals", "pro"), ("plan", "not_in", ["free", "trial"]),
    ("age", "gte", 18), ("age", "between", [18, 65]),
    ("app", "version_gte", "2.9"), ("app", "version_lt", "3"),
    ("site", "contains", "shop"), ("site", "not_contains", "test"),
]  # fmt: skip

NEW_UNITS = Work("/api/v1/allocate", _VISIT, '"assigned"')
RETURNING = Work("/api/v1/allocate", _VISIT | {"unit": "@known"}, '"sticky"', known=RETURNING_UNITS)
# The units are mostly strangers; those that are enrolled buy again and again.
EVENTS = Work("/api/v1/events", {"events": [_EVENT]}, '"accepted":1,', known=20 * RETURNING_UNITS)
ALLOCATION_BATCHES = Work(
    "/api/v1/allocate/batch", {"requests": [_VISIT] * 100}, '"assigned"', items=100, matches=100
)
RETURNING_BATCHES = replace(
    ALLOCATION_BATCHES,
    body={"requests": [RETURNING.body] * 100},
    expected='"sticky"',
    known=RETURNING_UNITS,
)

WORKS = {
    "new units": NEW_UNITS,
    "returning units, cached": RETURNING,
    "one connection, new units": replace(NEW_UNITS, connections=1),
    "new units, ten rules": replace(
        NEW_UNITS, body=_VISIT | {"experiment": "targeted", "attributes": _ATTRIBUTES}
    ),
    "OFREP, new units": Work("/ofrep/v1/evaluate/flags/checkout", _CONTEXT, '"assigned"'),
    "single events": EVENTS,
    "batches of 100 allocations": ALLOCATION_BATCHES,
    "batches of 100 events": replace(
        EVENTS, body={"events": [_EVENT] * 100}, expected='"accepted":100,', items=100
    ),
    "Segment batches of 100 events": replace(
        EVENTS,
        path="/v1/batch",
        body={"batch": [_TRACK] * 100},
        expected='"accepted":100,',
        items=100,
    ),
    "bulk OFREP, 20 experiments": Work(
        "/ofrep/v1/evaluate/flags",
        _CONTEXT,
        '"assigned"',
        items=BULK_EXPERIMENTS,
        matches=BULK_EXPERIMENTS,
    ),
}


def prepare(subject):
    api = subject.api
    api.allocate_all(known_unit(number + 1) for number in range(RETURNING_UNITS))
    rules = [{"attribute": name, "op": op, "value": value} for name, op, value in _RULES]
    api.create("targeted", VARIANTS, audience={"rules": rules})
    for number in range(BULK_EXPERIMENTS):
        api.create(f"page-{number}", VARIANTS, browser=True)
    # Until every process has every returning unit in its cache.
    subject.run(replace(RETURNING_BATCHES, connections=16), 3)
