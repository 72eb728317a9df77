"""What the snippets say before anything is run."""

import pytest

from dashboard.composer.snippets import example_attributes, snippets
from experiments.definition import Definition
from tests.support.api import definition


@pytest.mark.parametrize(
    "tests",
    [
        [("not_in", ["DE"])],
        [("not_equals", 3)],
        [("gt", 18), ("lt", 65)],
        [("between", [1, 2])],
        [("contains", 7)],
        [("not_contains", "e")],
        [("version_lt", "1.0")],
        [("version_gt", "2.9")],
    ],
)
def test_the_example_visitor_is_in_the_audience(tests):
    rules = [{"attribute": "a", "op": op, "value": value} for op, value in tests]
    shape = Definition.model_validate(definition(audience={"rules": rules}))
    assert shape.audience.matcher()(example_attributes(shape))


def test_snippets_that_would_not_work_say_so():
    shape = Definition.model_validate(definition(variants=["control", {"key": "b", "payload": 1}]))
    warned = {each.name for each in snippets(shape, "control", "http://localhost") if each.warning}
    assert warned == {"web", "openfeature"}
