"""The OpenFeature Remote Evaluation Protocol, in which a flag is an experiment."""

from typing import Annotated, Any, Literal

from msgspec import Raw, Struct, structs

from experiments.fastpath.access import Gate, visitor_agent
from experiments.fastpath.core import Core
from experiments.fastpath.etags import cacheable, etag_of
from experiments.fastpath.http import Parser, Reply, Request, encode
from experiments.fastpath.messages import Allocation, Attributes, Reason, Visit, checked_id
from experiments.fastpath.routes import Route, either
from experiments.fastpath.snapshot import Caller
from experiments.problems import Malformed, NotFound, Problem

FlagReason = Literal["STATIC", "TARGETING_MATCH", "SPLIT", "DISABLED", "UNKNOWN"]
ErrorCode = Literal["PARSE_ERROR", "TARGETING_KEY_MISSING", "INVALID_CONTEXT", "FLAG_NOT_FOUND"]

# Providers refuse any reason outside the standard's. The rest of ours are STATIC.
_FLAG_REASONS: dict[Reason, FlagReason] = {
    "assigned": "SPLIT",
    "sticky": "SPLIT",
    "forced": "TARGETING_MATCH",
    "not_running": "DISABLED",
    "degraded": "UNKNOWN",
}
_NO_PAYLOAD = Raw(b"null")


class Evaluate(Struct, gc=False):
    """The context needs a `targetingKey`, which is the unit. The rest of it are attributes.

    Three of them, when they are text, also act as in /api/v1/allocate: `anonymous`, `force` and
    `user_agent`.
    """

    context: Attributes | None = None


class FlagMetadata(Struct, gc=False):
    reason: Reason
    enrolled: bool


class Flag(Struct, gc=False):
    """`value` is the variant's payload, or its key when it has none."""

    key: str
    value: Any
    variant: str
    reason: FlagReason
    metadata: FlagMetadata


class FlagError(Struct, rename="camel", omit_defaults=True):
    error_code: ErrorCode
    error_details: str
    key: str = ""


class Flags(Struct):
    flags: list[Annotated[Any, either(Flag, FlagError)]]


class _TargetingKeyMissing(Problem):
    pass


_ERROR_CODES: dict[type[Problem], ErrorCode] = {
    Malformed: "PARSE_ERROR",
    NotFound: "FLAG_NOT_FOUND",
    _TargetingKeyMissing: "TARGETING_KEY_MISSING",
}
_parse = Parser(Evaluate)


async def evaluate_flag(core: Core, gate: Gate, request: Request) -> Reply:
    """Evaluate one experiment as a flag

    Enrols the unit as /api/v1/allocate does. Errors with status 400 and 404 are OFREP's: they hold
    `key`, `errorCode` and `errorDetails`.
    """
    caller = await gate.admit(request)
    gate.charge(request, caller)
    try:
        visit = _visit(request, caller)
    except Problem as problem:
        return _refuse(core, request, caller, problem)
    [answer] = await core.allocate(caller, [visit])
    if isinstance(answer, Problem):
        return _error_reply(answer, request.argument)
    return Reply(encode(_flag(answer)))


async def evaluate_flags(core: Core, gate: Gate, request: Request) -> Reply:
    """Evaluate every experiment that is marked `browser`

    Enrols the unit in all that are running, so give them an `activation_event`. The status is 304
    when `If-None-Match` holds the `ETag` of the same values.
    """
    caller = await gate.admit(request)
    gate.charge(request, caller)
    try:
        visit = _visit(request, caller)
    except Problem as problem:
        return _refuse(core, request, caller, problem)
    keys = sorted(key for key, plan in caller.project.plans.items() if plan.browser)
    answers = await core.allocate(caller, [structs.replace(visit, experiment=key) for key in keys])
    flags = [
        _error(answer, key) if isinstance(answer, Problem) else _flag(answer)
        for key, answer in zip(keys, answers, strict=True)
    ]
    body = encode(Flags(flags))
    # A unit's second visit says "sticky" where its first said "assigned", and is no change.
    etag = etag_of(body.replace(b'{"reason":"assigned",', b'{"reason":"sticky",'))
    return cacheable(request, Reply(body), etag)


def _visit(request: Request, caller: Caller) -> Visit:
    context = _parse(request.body).context or {}
    unit = context.get("targetingKey")
    if unit is None or unit == "":
        raise _TargetingKeyMissing("is required: it names the unit", field="context.targetingKey")
    if type(unit) not in (str, int):
        raise Problem("must be text or a whole number", field="context.targetingKey")
    return Visit(
        request.argument,
        checked_id(unit, "context.targetingKey"),
        context,
        user_agent=_text(context.get("user_agent")) or visitor_agent(request, caller),
        force=_text(context.get("force")),
        anonymous=_text(context.get("anonymous")),
    )


def _text(value: object) -> str | None:
    """Apps share one context between providers, so `"anonymous": true` is only an attribute."""
    return value if value and isinstance(value, str) else None


def _flag(allocation: Allocation) -> Flag:
    return Flag(
        allocation.experiment,
        allocation.variant if allocation.payload == _NO_PAYLOAD else allocation.payload,
        allocation.variant,
        _FLAG_REASONS.get(allocation.reason, "STATIC"),
        FlagMetadata(allocation.reason, allocation.enrolled),
    )


def _error(problem: Problem, key: str) -> FlagError:
    return FlagError(_ERROR_CODES.get(type(problem), "INVALID_CONTEXT"), str(problem), key)


def _error_reply(problem: Problem, key: str) -> Reply:
    return Reply(encode(_error(problem, key)), 404 if isinstance(problem, NotFound) else 400)


def _refuse(core: Core, request: Request, caller: Caller, problem: Problem) -> Reply:
    core.notes.sight(caller.project.id, "request", request.scope["path"], "", str(problem))
    return _error_reply(problem, request.argument)


_PATH = "/ofrep/v1/evaluate/flags"

ROUTES = [
    Route("POST", _PATH + "/{key}", evaluate_flag, tag="OpenFeature", body=Evaluate, reply=Flag),
    Route(
        "POST",
        _PATH,
        evaluate_flags,
        tag="OpenFeature",
        body=Evaluate,
        reply=Flags,
        parts=(FlagError,),
    ),
]
