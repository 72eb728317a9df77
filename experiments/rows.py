"""Light twins of the fact and count models, for code that handles thousands of rows a second.

Fields are named after their columns; `experiments.storage` reads and writes them in bulk.
"""

from msgspec import Struct


class Row(Struct, array_like=True, gc=False):
    pass


class NewAssignment(Row, order=True):
    unit: str
    experiment_id: int
    project_id: int
    variant_id: int
    period_id: int
    assigned_at: int
    exposed_at: int | None
    segments: str


class AssignmentRow(NewAssignment):
    id: int


class EventRow(Row):
    project_id: int
    unit: str
    name: str
    value: int | None
    occurred_at: int
    received_at: int
    client_timed: bool
    scope: str
    key: str | None
    reverses: str | None
    experiment_id: int | None


class LinkRow(Row):
    project_id: int
    anonymous: str
    unit: str
    linked_at: int
    scope: str


class OutcomeRow(Row):
    assignment_id: int
    metric_id: int
    converted_at: int | None
    value: int


class TallyRow(Row):
    experiment_id: int
    segment_id: int
    bucket: int
    period_id: int
    variant_id: int
    metric_id: int
    count: int
    late: int
    # As text, because SQLite reads a JSON number beyond 64 bits as a float.
    total: str
    squares: str
    delay: str
    delay_squares: str


class InboxRow(Row):
    project_id: int
    created_at: int
    size: int
    news: str


class News(Struct, omit_defaults=True):
    """What one commit of facts asks of the worker."""

    exposures: list[tuple[int, int, int, int, str, int]] = []
    """Units that count from now: experiment, period, variant, time, segments, how many."""
    enrolled: list[str] = []
    events: dict[str, list[str]] = {}
    """Event name to the unit of each event."""
    events_since: int = 0
    """None of those events occurred or arrived before this."""
    valued: set[str] = set()
    """The names of the events that carried a value."""
    touched: list[str] = []
    """Units whose outcomes may have changed for another reason: a link, a reversal."""
