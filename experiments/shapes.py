"""The building blocks of everything that people configure."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from experiments import limits
from experiments.problems import Problem

KEY_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]*$"


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not contain the NUL character")
    return text


_STORABLE = AfterValidator(_storable)

Key = Annotated[str, Field(max_length=100, pattern=KEY_PATTERN)]
Unit = Annotated[str, Field(min_length=1, max_length=limits.ID_LENGTH), _STORABLE]
Text = Annotated[str, Field(max_length=10_000), _STORABLE]
Label = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200), _STORABLE]
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_LENGTH),
    _STORABLE,
]


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def parse[S: BaseModel](shape: type[S], data: Any) -> S:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise first_problem(error.errors()) from None


def first_problem(errors: Sequence[Mapping[str, Any]]) -> Problem:
    """Puts the first of pydantic's errors in plain words."""
    error = errors[0]
    wording = {
        "missing": "this field is required",
        "extra_forbidden": "unknown field; check its spelling",
        "string_pattern_mismatch": "use letters, digits, '-', '_' and '.', from a letter or digit",
    }
    detail = wording.get(error["type"], error["msg"].removeprefix("Value error, "))
    return Problem(detail, field=".".join(str(part) for part in error["loc"]))
