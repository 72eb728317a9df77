"""Segment's tracking API: `track` is an event, and `identify` and `alias` are links."""

import json
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct, structs

from experiments import clock, limits
from experiments.fastpath.access import Gate
from experiments.fastpath.core import Core
from experiments.fastpath.http import Parser, Reply, Request, encode, problem_reply
from experiments.fastpath.links import Pair
from experiments.fastpath.messages import Name, NewEvent, Rejection, Timestamp, checked_id
from experiments.fastpath.routes import Route
from experiments.fastpath.snapshot import Caller
from experiments.problems import Malformed, Problem

SegmentId = str | int | None

BATCH_MESSAGES = 2500
_ORDERS = ("order completed", "purchase")
_REFUND = "order refunded"
_USED_TYPES = ("track", "identify", "alias")
_AMOUNT = Annotated[float, Meta(ge=-limits.EVENT_VALUE, le=limits.EVENT_VALUE)]
_LONGEST_QUEUED = timedelta(hours=1)
_TRANSIT = timedelta(seconds=2)


class SegmentProperties(Struct, gc=False):
    """The value of an event is its `revenue`, else its `value`, else an order's `total`."""

    revenue: Any = None
    value: Any = None
    total: Any = None
    order_id: Any = None
    oddson_experiment: Name | None = None


class SegmentMessage(Struct, rename="camel", gc=False):
    type: str | None = None
    user_id: SegmentId = None
    anonymous_id: SegmentId = None
    previous_id: SegmentId = None
    message_id: SegmentId = None
    event: Name | None = None
    properties: SegmentProperties | None = None
    timestamp: Timestamp | None = None
    original_timestamp: Timestamp | None = None
    sent_at: Timestamp | None = None


class SegmentBatch[T](Struct, rename="camel"):
    batch: Annotated[list[T], Meta(max_length=BATCH_MESSAGES)]
    sent_at: Timestamp | None = None


class SegmentReceipt(Struct):
    """`ignored` counts the messages that say nothing about events or identity."""

    success: bool
    accepted: int
    duplicates: int
    ignored: int
    rejected: list[Rejection]


class _Heading(Struct, rename="camel", gc=False):
    type: str | None = None
    write_key: str | None = None


_parse_heading = Parser(_Heading)
_parse_message = Parser(SegmentMessage)
_parse_batch = Parser(SegmentBatch[Raw])


async def segment_batch(core: Core, gate: Gate, request: Request) -> Reply:
    """Send up to 2,500 Segment messages

    The write key is an Oddson key, sent by Basic auth or as `writeKey`. Bad messages are listed and
    the rest are kept; when all are bad the status is 400.
    """
    caller = await _admit(gate, request)
    try:
        batch = _parse_batch(request.body)
    except Malformed as problem:
        batch = _parse_batch(_strict_json(request.body, problem))
    gate.charge(request, caller, len(batch.batch))
    return await _receive(core, caller, batch.batch, batch.sent_at)


async def segment_message(core: Core, gate: Gate, request: Request) -> Reply:
    """Send one Segment message

    The path gives its type. Page, screen and group messages are accepted and not kept.
    """
    caller = await _admit(gate, request)
    gate.charge(request, caller)
    kind = request.scope["path"].rpartition("/")[2]
    return await _receive(core, caller, [Raw(request.body)], None, kind)


def _strict_json(body: bytes, problem: Malformed) -> bytes:
    """Python's library writes NaN, and Node's the half of an emoji that a slice left behind.

    Neither may cost the batch. They become values that no field of ours accepts: {} and NUL.
    """
    try:
        text = json.dumps(json.loads(body, parse_constant=lambda _: {}), ensure_ascii=False)
    except ValueError, RecursionError:
        raise problem from None
    return re.sub("[\ud800-\udfff]", r"\\u0000", text).encode()


async def _admit(gate: Gate, request: Request) -> Caller:
    in_body = request.body and b"authorization" not in request.headers
    secret = _parse_heading(request.body).write_key if in_body else None
    return await gate.admit(request, secret=secret)


async def _receive(
    core: Core, caller: Caller, messages: Sequence[Raw], sent_at: datetime | None, kind: str = ""
) -> Reply:
    events: dict[int, NewEvent | Problem] = {}
    pairs: list[Pair] = []
    for index, raw in enumerate(messages):
        try:
            meaning = _translate(raw, kind, sent_at, caller)
        except Problem as problem:
            events[index] = problem
        else:
            if isinstance(meaning, NewEvent):
                events[index] = meaning
            elif meaning:
                pairs.append(meaning)

    linked = sum(await core.identify(caller, pairs))
    recorded = await core.record(caller, list(events.values()))
    indexes = list(events)
    rejected = [Rejection(indexes[each.index], each.detail) for each in recorded.rejected]
    success = not rejected or len(rejected) < len(messages)
    ignored = len(messages) - len(events) - linked
    accepted = recorded.accepted + linked
    receipt = SegmentReceipt(success, accepted, recorded.duplicates, ignored, rejected)
    if success:
        return Reply(encode(receipt))
    return problem_reply(Malformed(rejected[0].detail), **structs.asdict(receipt))


def _translate(
    raw: Raw, kind: str, sent_at: datetime | None, caller: Caller
) -> NewEvent | Pair | None:
    kind = kind or _parse_heading(raw).type or ""
    if not kind:
        raise Problem('is required, such as "track"', field="type")
    if kind not in _USED_TYPES:
        return None
    message = _parse_message(raw)
    user = _id(message.user_id, "userId")
    if kind == "alias":
        previous = _id(message.previous_id, "previousId")
        if not (user and previous):
            raise Problem("an alias needs both userId and previousId")
        return user, previous
    anonymous = _id(message.anonymous_id, "anonymousId")
    unit = user or anonymous
    if not unit:
        raise Problem("is required, unless there is an anonymousId", field="userId")
    if kind == "identify":
        return (user, anonymous) if user and anonymous else None
    return _event(message, unit, _occurred_at(message, message.sent_at or sent_at, caller))


def _event(message: SegmentMessage, unit: str, occurred_at: datetime | None) -> NewEvent:
    if not message.event:
        raise Problem("is required in a track message", field="event")
    properties = message.properties or SegmentProperties()
    name = message.event.lower()
    about_order = name in _ORDERS or name == _REFUND
    event = NewEvent(
        unit,
        message.event,
        value=_value(properties, about_order=about_order),
        id=_id(message.message_id, "messageId"),
        timestamp=occurred_at,
        experiment=properties.oddson_experiment,
    )
    # Other events name orders too, many for each, so only the order itself takes its id.
    if about_order and (order := _id(properties.order_id, "properties.order_id")):
        if name == _REFUND:
            event.reverses = order
        else:
            event.id = order
    return event


def _value(properties: SegmentProperties, *, about_order: bool) -> float | None:
    for name in ("revenue", "value", "total") if about_order else ("revenue", "value"):
        if (given := getattr(properties, name)) is None:
            continue
        try:
            return float(msgspec.convert(given, _AMOUNT, strict=False))
        except msgspec.ValidationError as error:
            # Outside an order, "value" is as often a colour or a search term.
            if about_order or name == "revenue":
                raise Problem(str(error), field=f"properties.{name}") from None
    return None


def _occurred_at(
    message: SegmentMessage, sent_at: datetime | None, caller: Caller
) -> datetime | None:
    """Corrects a time that was read off the sender's clock, and keeps a historical one."""
    stamped = message.timestamp or message.original_timestamp
    if stamped is None or sent_at is None:
        return stamped
    now, age = clock.to_datetime(clock.now()), sent_at - stamped
    # Libraries stamp every message, so only its age tells history from a wait in their queue.
    # A device may be offline for days, and imports no history.
    from_device = caller.is_browser or message.timestamp is None
    if abs(now - sent_at) < _TRANSIT or (abs(age) > _LONGEST_QUEUED and not from_device):
        return stamped
    try:
        return now - age
    except OverflowError:
        raise Problem("is too far from sentAt; check the clock", field="timestamp") from None


def _id(value: object, field: str) -> str | None:
    if value is None or value == "":
        return None
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise Problem("must be text or a whole number", field=field)
    return checked_id(value, field)


ROUTES = [
    Route("POST", f"/v1/{path}", handler, tag="Segment", body=body, reply=SegmentReceipt)
    for handler, body, paths in (
        (segment_batch, SegmentBatch[SegmentMessage], ["batch"]),
        (segment_message, SegmentMessage, [*_USED_TYPES, "page", "screen", "group"]),
    )
    for path in paths
]
