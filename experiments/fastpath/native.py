"""Oddson's own protocol for apps."""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, structs

from experiments import limits
from experiments.fastpath.access import SERVERS, Gate, visitor_agent
from experiments.fastpath.core import Core
from experiments.fastpath.http import Parser, Reply, Request, encode, problem_reply
from experiments.fastpath.messages import (
    Allocation,
    Identity,
    Linked,
    NewEvent,
    Receipt,
    StoredAssignment,
    Timestamp,
    Visit,
    checked_id,
)
from experiments.fastpath.routes import Route, either
from experiments.problems import Problem

_BATCH = Meta(max_length=limits.BATCH_ITEMS)


class Visits[T](Struct, forbid_unknown_fields=True):
    requests: Annotated[list[T], _BATCH]


class Events[T](Struct, forbid_unknown_fields=True):
    events: Annotated[list[T], _BATCH]
    sent_at: Timestamp | None = None


class Refusal(Struct):
    status: int
    detail: str


class FailedVisit(Struct):
    experiment: str | None
    error: Refusal


class Allocations(Struct):
    results: list[Annotated[Any, either(Allocation, FailedVisit)]]


class Health(Struct):
    status: str


_parse_visit = Parser(Visit)
_parse_visits = Parser(Visits[Raw])
_parse_event = Parser(NewEvent)
_parse_events = Parser(Events[Raw])
_parse_identity = Parser(Identity)


async def allocate(core: Core, gate: Gate, request: Request) -> Reply:
    """Get a unit's variant

    The first call enrols the unit, and is on disk before the reply. Later calls give the same
    variant, so a retry is harmless.
    """
    caller = await gate.admit(request)
    gate.charge(request, caller)
    visit = _parse_visit(request.body)
    visit.user_agent = visit.user_agent or visitor_agent(request, caller)
    [answer] = await core.allocate(caller, [visit])
    return problem_reply(answer) if isinstance(answer, Problem) else Reply(encode(answer))


async def allocate_batch(core: Core, gate: Gate, request: Request) -> Reply:
    """Get up to 1,000 variants

    Results are in the order of the requests. A request that fails has an `error` in its place.
    """
    caller = await gate.admit(request)
    items = _parse_visits(request.body).requests
    gate.charge(request, caller, len(items))
    parsed = _parse_visit.each(items)
    visits = [visit for visit in parsed if isinstance(visit, Visit)]
    if agent := visitor_agent(request, caller):
        for visit in visits:
            visit.user_agent = visit.user_agent or agent
    answers = iter(await core.allocate(caller, visits))
    results: list[Allocation | FailedVisit] = []
    for each in parsed:
        name, answer = (each.experiment, next(answers)) if isinstance(each, Visit) else (None, each)
        if isinstance(answer, Problem):
            results.append(FailedVisit(name, Refusal(answer.status, str(answer))))
        else:
            results.append(answer)
    return Reply(encode(Allocations(results)))


async def record(core: Core, gate: Gate, request: Request) -> Reply:
    """Send up to 1,000 events

    Accepted events are on disk before the reply. Bad ones are listed and the rest are kept; when
    all are bad the status is 422. Give each an `id` to make a retry harmless.
    """
    caller = await gate.admit(request)
    batch = _parse_events(request.body)
    gate.charge(request, caller, len(batch.events))
    receipt = await core.record(caller, _parse_event.each(batch.events), batch.sent_at)
    if receipt.rejected and len(receipt.rejected) == len(batch.events):
        problem = Problem(receipt.rejected[0].detail, field="events[0]")
        return problem_reply(problem, **structs.asdict(receipt))
    return Reply(encode(receipt))


async def identify(core: Core, gate: Gate, request: Request) -> Reply:
    """Link an anonymous id to a user

    The two then share their variants and events, and count as one unit.
    """
    caller = await gate.admit(request)
    gate.charge(request, caller)
    identity = _parse_identity(request.body)
    pair = checked_id(identity.unit, "unit"), checked_id(identity.anonymous, "anonymous")
    [linked] = await core.identify(caller, [pair])
    return Reply(encode(Linked(linked)))


async def look_up(core: Core, gate: Gate, request: Request) -> Reply:
    """Look up a unit's assignment

    Never enrols: the status is 404 when the unit has none.
    """
    caller = await gate.admit(request, SERVERS)
    unit = checked_id(request.query("unit") or "", "unit")
    return Reply(encode(await core.look_up(caller, request.argument, unit)))


async def health(core: Core, gate: Gate, request: Request) -> Reply:
    """Check that this process is alive"""
    return Reply(encode(Health("ok")))


ROUTES = [
    Route("POST", "/api/v1/allocate", allocate, body=Visit, reply=Allocation),
    Route(
        "POST",
        "/api/v1/allocate/batch",
        allocate_batch,
        body=Visits[Visit],
        reply=Allocations,
        parts=(FailedVisit,),
    ),
    Route("POST", "/api/v1/events", record, body=Events[NewEvent], reply=Receipt),
    Route("POST", "/api/v1/identify", identify, body=Identity, reply=Linked),
    Route(
        "GET",
        "/api/v1/experiments/{key}/assignment",
        look_up,
        reply=StoredAssignment,
        query=("unit",),
    ),
    Route("GET", "/healthz", health, tag="Operations", reply=Health, public=True),
]
