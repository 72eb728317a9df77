"""What apps send and what they get back."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct

from experiments import limits
from experiments.problems import Problem

Id = Annotated[str, Meta(min_length=1, max_length=limits.ID_LENGTH)] | int
Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_LENGTH)]
Attributes = Annotated[dict[str, Any], Meta(max_length=limits.ATTRIBUTES)]
Timestamp = Annotated[datetime, Meta(tz=True)]
Reason = Literal[
    "forced", "holdout", "shipped", "not_running", "bot", "sticky", "retired",
    "not_targeted", "other_experiment", "not_in_traffic", "assigned", "degraded",
]  # fmt: skip


def checked_id(value: str | int, field: str) -> str:
    """The integer 42 is the id "42"."""
    text = str(value)
    if "\0" in text:
        raise Problem("must not contain the NUL character", field=field)
    if not 0 < len(text) <= limits.ID_LENGTH:
        raise Problem(f"must have 1 to {limits.ID_LENGTH} characters", field=field)
    return text


class Message(Struct, forbid_unknown_fields=True, gc=False):
    pass


class Visit(Message):
    """Asks which variant a unit sees."""

    experiment: Name
    unit: Id
    attributes: Attributes | None = None
    user_agent: str | None = None
    force: Name | None = None
    anonymous: Id | None = None


class Allocation(Struct, frozen=True):
    experiment: str
    variant: str
    payload: Raw
    enrolled: bool
    reason: Reason


class NewEvent(Message):
    unit: Id
    event: Name
    value: Annotated[float, Meta(ge=-limits.EVENT_VALUE, le=limits.EVENT_VALUE)] | None = None
    id: Id | None = None
    timestamp: Timestamp | None = None
    experiment: Name | None = None
    reverses: Id | None = None


class Rejection(Struct):
    index: int
    detail: str


class Receipt(Struct):
    accepted: int = 0
    duplicates: int = 0
    rejected: list[Rejection] = []


class Identity(Message):
    unit: Id
    anonymous: Id


class Linked(Struct):
    """False when the anonymous id already belongs to somebody else."""

    linked: bool


class StoredAssignment(Struct):
    experiment: str
    unit: str
    variant: str
    payload: Raw
    assigned_at: datetime
    exposed_at: datetime | None
