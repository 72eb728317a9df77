"""The one `allocate`, `record` and `identify` behind every protocol."""

from collections.abc import Sequence
from datetime import datetime

from django.conf import settings

from experiments import clock
from experiments.facts.assignments import Claim
from experiments.facts.events import TOO_MANY_NAMES, event_row
from experiments.fastpath.bots import is_bot
from experiments.fastpath.cache import UnitCache, cache_key
from experiments.fastpath.committer import Committer, DatabaseAway
from experiments.fastpath.messages import (
    Allocation,
    NewEvent,
    Receipt,
    Rejection,
    StoredAssignment,
    Visit,
    checked_id,
)
from experiments.fastpath.meter import Meter
from experiments.fastpath.notes import Notes
from experiments.fastpath.plans import Plan
from experiments.fastpath.snapshot import Caller, ProjectView, Snapshot, Update
from experiments.fastpath.watcher import Watcher
from experiments.models import Scope
from experiments.problems import Forbidden, NotFound, Problem
from experiments.rows import LinkRow

_BROWSER = Scope.BROWSER.value
_EVENT_PATIENCE = 3.0
_LINK_REFUSED, _LINK_HOLDS = 0, 1


class Core:
    """One for each API process. Create it on the event loop."""

    def __init__(self) -> None:
        self.snapshot = Snapshot()
        self.meter = Meter()
        self.notes = Notes()
        self.patience: float = settings.DATABASE_PATIENCE
        self._committer = Committer(self.meter)
        self._assignments = UnitCache()
        self._links = UnitCache(generation=50_000)
        self._watcher = Watcher(self.snapshot, self._forget)

    def stop(self) -> None:
        self._watcher.stop()
        self.notes.stop()
        self._committer.stop()

    async def catch_up(self, patience: float | None = None) -> bool:
        """Reads the latest changes. Returns whether the database answered."""
        return await self._watcher.catch_up(patience or self.patience)

    async def allocate(self, caller: Caller, visits: Sequence[Visit]) -> list[Allocation | Problem]:
        project = caller.project
        answers: list[Allocation | Problem | None] = [None] * len(visits)
        open_claims: dict[int, Claim] = {}
        pairs = []
        if any(visit.experiment not in project.plans for visit in visits):
            await self.catch_up()
        for index, visit in enumerate(visits):
            try:
                plan = _plan(caller, visit.experiment)
                unit = checked_id(visit.unit, "unit")
                anonymous = (
                    None if visit.anonymous is None else checked_id(visit.anonymous, "anonymous")
                )
                answers[index] = answer = _override(caller, plan, unit, visit)
            except Problem as problem:
                answers[index] = problem
                continue
            if anonymous is not None and (answer is None or answer.reason == "forced"):
                pairs.append((unit, anonymous))
            if answer is None:
                open_claims[index] = Claim(project, plan, unit, visit.attributes or {})
        try:
            if pairs:
                await self._link(caller, pairs, self.patience)
            if project.holdout:
                await self._hold_out(project, project.holdout, open_claims, answers)
            away = False
        except DatabaseAway:
            away = True
        await self._place(open_claims, answers, away=away)

        settled: list[Allocation | Problem] = answers  # type: ignore[assignment]
        for visit, reply in zip(visits, settled, strict=True):
            if isinstance(reply, Problem) or not reply.enrolled:
                detail = str(reply) if isinstance(reply, Problem) else reply.reason
                self.notes.sight(project.id, "allocation", visit.experiment, visit.unit, detail)
        return settled

    async def record(
        self, caller: Caller, events: Sequence[NewEvent | Problem], sent_at: datetime | None = None
    ) -> Receipt:
        """`sent_at` is what the sender's clock showed just now. A `Problem` is rejected as is."""
        project, now = caller.project, clock.now()
        skew = now - clock.to_micros(sent_at) if sent_at else 0
        named = {event.experiment for event in events if isinstance(event, NewEvent)} - {None}
        if not named.issubset(project.plans) and not await self.catch_up():
            raise DatabaseAway
        receipt = Receipt()
        rows, indexes = [], []
        for index, event in enumerate(events):
            try:
                if isinstance(event, Problem):
                    raise event
                experiment_id = _plan(caller, event.experiment).id if event.experiment else None
                rows.append(event_row(event, project.id, caller.scope, experiment_id, now, skew))
                indexes.append(index)
            except Problem as problem:
                receipt.rejected.append(Rejection(index, str(problem)))
        if rows:
            patience = max(_EVENT_PATIENCE, self.patience)
            fates = await self._committer.submit("events", rows, patience)
            receipt.accepted, receipt.duplicates = fates.count("accepted"), fates.count("duplicate")
            if "too_many_names" in fates:
                refused = (
                    at for at, fate in zip(indexes, fates, strict=True) if fate == "too_many_names"
                )
                receipt.rejected += [Rejection(index, TOO_MANY_NAMES) for index in refused]
                receipt.rejected.sort(key=lambda rejection: rejection.index)
        for rejection in receipt.rejected:
            event = events[rejection.index]
            name, unit = (event.event, event.unit) if isinstance(event, NewEvent) else ("", "")
            self.notes.sight(project.id, "event", name, unit, rejection.detail)
        return receipt

    async def identify(self, caller: Caller, pairs: Sequence[tuple[str, str]]) -> list[bool]:
        """Links each (unit, anonymous) pair of checked ids, and returns whether the link holds."""
        return await self._link(caller, pairs, max(_EVENT_PATIENCE, self.patience))

    async def look_up(self, caller: Caller, experiment: str, unit: str) -> StoredAssignment:
        if experiment not in caller.project.plans:
            await self.catch_up()
        claim = Claim(caller.project, _plan(caller, experiment), unit, {}, may_enrol=False)
        [(row, _)] = await self._committer.submit("claims", [claim], self.patience)
        if row is None:
            raise NotFound("has no assignment in this experiment", field="unit")
        served = (await self._plan_with(claim, row.variant_id)).by_id[row.variant_id].assigned
        assigned_at = clock.to_datetime(row.assigned_at)
        exposed_at = clock.to_datetime(row.exposed_at) if row.exposed_at else None
        return StoredAssignment(
            experiment, unit, served.variant, served.payload, assigned_at, exposed_at
        )

    async def _place(
        self, claims: dict[int, Claim], answers: list[Allocation | Problem | None], *, away: bool
    ) -> None:
        """Answers each claim from the cache, or else from the database."""
        cache, missed = self._assignments, []
        for index, claim in claims.items():
            plan = claim.plan
            if not plan.is_running:
                answers[index] = plan.when_idle
                continue
            key = cache_key(plan.project_id, claim.unit)
            for variant_id in cache.get(key):
                if replies := plan.by_id.get(variant_id):
                    answers[index] = replies.returning
                    break
            else:
                answers[index] = plan.fallback["degraded"]
                missed.append((index, key, claim))
        if not missed or away:
            return
        epoch = cache.epoch
        try:
            stored = await self._committer.submit(
                "claims", [each[2] for each in missed], self.patience
            )
            for (index, key, claim), (row, reply) in zip(missed, stored, strict=True):
                if reply is None:
                    known = claim.plan.by_id
                    if row.variant_id not in known:
                        known = (await self._plan_with(claim, row.variant_id)).by_id
                    reply = known[row.variant_id].returning
                answers[index] = reply
                if row and cache.epoch == epoch:
                    cache.add(key, row.variant_id)
        except DatabaseAway:
            return

    async def _hold_out(
        self,
        project: ProjectView,
        holdout: Plan,
        claims: dict[int, Claim],
        answers: list[Allocation | Problem | None],
    ) -> None:
        """Answers and removes the claims of the units that are held out."""
        covered = [index for index, claim in claims.items() if claim.plan.holdout_id == holdout.id]
        units = list({claims[index].unit for index in covered})
        sides: list[Allocation | Problem | None] = [None] * len(units)
        asked = {at: Claim(project, holdout, unit, {}) for at, unit in enumerate(units)}
        await self._place(asked, sides, away=False)
        side_of = dict(zip(units, sides, strict=True))
        for index in covered:
            side = side_of[claims[index].unit]
            if isinstance(side, Allocation) and side.variant == holdout.control_key:
                plan = claims.pop(index).plan
                answers[index] = plan.fallback["holdout" if side.enrolled else "degraded"]

    async def _link(
        self, caller: Caller, pairs: Sequence[tuple[str, str]], patience: float
    ) -> list[bool]:
        project_id, now = caller.project.id, clock.now()
        keys = {
            pair: cache_key(project_id, "\0".join(pair)) for pair in pairs if pair[0] != pair[1]
        }
        holds = {
            pair: known == (_LINK_HOLDS,) for pair in keys if (known := self._links.get(keys[pair]))
        }
        if unknown := [pair for pair in keys if pair not in holds]:
            rows = [
                LinkRow(project_id, anonymous, unit, now, caller.scope)
                for unit, anonymous in unknown
            ]
            results = await self._committer.submit("links", rows, patience)
            for pair, person in zip(unknown, results, strict=True):
                holds[pair] = person is not None
                self._links.add(keys[pair], _LINK_HOLDS if person else _LINK_REFUSED)
                for unit in person.ids if person else ():
                    self._assignments.drop(cache_key(project_id, unit))
        return [holds.get(pair, True) for pair in pairs]

    async def _plan_with(self, claim: Claim, variant_id: int) -> Plan:
        """Another process may have heard of a new variant first, and assigned it."""
        if variant_id in claim.plan.by_id:
            return claim.plan
        await self.catch_up()
        plan = self.snapshot.projects[claim.project.id].plans[claim.plan.key]
        if variant_id not in plan.by_id:
            raise DatabaseAway
        return plan

    def _forget(self, update: Update) -> None:
        if update.is_whole:
            self._assignments.clear()
        if update.is_whole or update.origins:
            self._links.clear()
        for project_id, unit in update.units:
            self._assignments.drop(cache_key(project_id, unit))


def _plan(caller: Caller, key: str) -> Plan:
    plan = caller.project.plans.get(key)
    if plan is None or (caller.scope == _BROWSER and not plan.browser):
        cure = ' that is marked "browser": true' if caller.scope == _BROWSER else ""
        raise NotFound(f"this project has no experiment {key!r}{cure}", field="experiment")
    return plan


def _override(caller: Caller, plan: Plan, unit: str, visit: Visit) -> Allocation | None:
    """The reply for a visit that is served but never counted."""
    if visit.force is not None:
        if caller.scope == _BROWSER:
            raise Forbidden("needs a server key; pin the unit to test in a browser", field="force")
        if visit.force not in plan.by_key:
            raise Problem(f"must be one of {', '.join(plan.by_key)}", field="force")
        return plan.by_key[visit.force].forced
    if plan.pins:
        for known_as in (unit, visit.anonymous):
            if known_as is not None and (pinned := plan.pins.get(str(known_as))):
                return pinned
    if visit.user_agent and is_bot(visit.user_agent):
        return plan.fallback["bot"] if plan.is_running else plan.when_idle
    return None
