"""Rules on a unit's attributes. A missing attribute, or one of the wrong type, never matches."""

import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, model_validator

from experiments import limits
from experiments.shapes import Name, Shape, Text

Attributes = Mapping[str, Any]
Test = Callable[[Any], bool]
Scalar = StrictBool | StrictInt | StrictFloat | Text

Operator = Literal[
    "equals", "not_equals", "in", "not_in", "contains", "not_contains",
    "lt", "lte", "gt", "gte", "between",
    "version_eq", "version_lt", "version_lte", "version_gt", "version_gte",
]  # fmt: skip

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
}
_KINDS = {str: "text", int: "number", float: "number", bool: "truth"}
_VERSION = re.compile(
    r"v?(\d{1,18}(?:\.\d{1,18}){0,5})(?:-([\w.-]{1,64}))?(?:\+[\w.-]{1,64})?", re.A
)


class Rule(Shape):
    attribute: Name
    op: Operator
    value: Scalar | Annotated[list[Scalar], Field(min_length=1, max_length=10_000)]

    @model_validator(mode="after")
    def _value_suits_operator(self) -> Self:
        _test(self.op, self.value)
        return self


class Audience(Shape):
    match: Literal["all", "any"] = "all"
    rules: list[Rule] = Field(min_length=1, max_length=limits.AUDIENCE_RULES)

    def matcher(self) -> Callable[[Attributes], bool]:
        tests = [(rule.attribute, _test(rule.op, rule.value)) for rule in self.rules]
        deciding = self.match == "any"

        def matches(attributes: Attributes) -> bool:
            for attribute, test in tests:
                if test(attributes.get(attribute)) is deciding:
                    return deciding
            return not deciding

        return matches

    def explain(self, attributes: Attributes) -> list[tuple[Rule, bool]]:
        return [
            (rule, _test(rule.op, rule.value)(attributes.get(rule.attribute)))
            for rule in self.rules
        ]


def _test(op: str, value: Any) -> Test:
    wanted = not op.startswith("not_")
    match op.removeprefix("not_"):
        case "in" if isinstance(value, list):
            return _membership(value, wanted)
        case "in":
            raise ValueError(f"{op} needs a list of values")
        case "between":
            return _range(value)
        case _ if isinstance(value, list):
            raise ValueError(f"{op} needs one value, not a list")
        case "equals":
            return _membership([value], wanted)
        case "contains":
            return _containment(value, wanted)
        case _ if op.startswith("version_"):
            return _version_comparison(_COMPARISONS[op.removeprefix("version_")], value)
    if not _is_number(value):
        raise ValueError(f"{op} needs a number")
    compare = _COMPARISONS[op]
    return lambda given: type(given) in (int, float) and compare(given, value)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _membership(values: list[Any], wanted: bool) -> Test:
    # One set for each kind of value, because Python takes True for 1.
    by_type = {
        given: members
        for given, kind in _KINDS.items()
        if (members := {value for value in values if _KINDS[type(value)] == kind})
    }
    return lambda given: type(given) in by_type and (given in by_type[type(given)]) is wanted


def _range(bounds: Any) -> Test:
    if not (isinstance(bounds, list) and len(bounds) == 2 and all(map(_is_number, bounds))):
        raise ValueError("between needs two numbers")
    low, high = bounds
    if low > high:
        raise ValueError("between needs the lower number first")
    return lambda given: type(given) in (int, float) and low <= given <= high


def _containment(part: Any, wanted: bool) -> Test:
    is_part, is_text = _membership([part], True), isinstance(part, str)

    def test(given: Any) -> bool:
        if type(given) is list:
            return any(map(is_part, given)) is wanted
        return is_text and type(given) is str and (part in given) is wanted

    return test


def _version_comparison(compare: Callable[[Any, Any], bool], text: Any) -> Test:
    bound = _version(text) if isinstance(text, str) else None
    if bound is None:
        raise ValueError('a version is text such as "2.10.1"')

    def test(given: Any) -> bool:
        version = _version(given) if type(given) is str and len(given) < 256 else None
        return version is not None and compare(version, bound)

    return test


@lru_cache(maxsize=4096)
def _version(text: str) -> tuple[Any, ...] | None:
    """Sorts as semantic versions do: 2.10 after 2.9, and 2.0-beta before 2.0."""
    found = _VERSION.fullmatch(text)
    if not found:
        return None
    numbers = [int(part) for part in found[1].split(".")]
    stage = [
        (0, int(part), "") if part.isdigit() else (1, 0, part)
        for part in (found[2] or "").split(".")
    ]
    return (*numbers, *[0] * (6 - len(numbers)), found[2] is None, stage)
