"""Decides which variant each visit sees, taking the reasons in their documented order."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from experiments import clock
from experiments.facts.assignments import Claim
from experiments.fastpath.bots import is_bot
from experiments.fastpath.cache import Entry, UnitCache, cache_key
from experiments.fastpath.committer import Committer, DatabaseAway
from experiments.fastpath.links import Linker
from experiments.fastpath.messages import Allocation, StoredAssignment, Visit, checked_id
from experiments.fastpath.notes import Notes
from experiments.fastpath.plans import Plan, Replies
from experiments.fastpath.snapshot import Caller
from experiments.problems import Forbidden, NotFound, Problem


class Allocator:
    def __init__(
        self,
        committer: Committer,
        notes: Notes,
        catch_up: Callable[[], Awaitable[bool]],
        patience: float,
    ) -> None:
        self.cache = UnitCache()
        self.linker = Linker(committer, self.cache)
        self._committer = committer
        self._notes = notes
        self._catch_up = catch_up
        self._patience = patience

    async def allocate(self, caller: Caller, visits: Sequence[Visit]) -> list[Allocation | Problem]:
        project = caller.project
        for visit in visits:
            if visit.experiment not in project.plans:
                await self._catch_up()
                break
        answers: list[Any] = []
        claims: dict[int, Claim] = {}
        pairs = []
        for visit in visits:
            try:
                plan = caller.plan(visit.experiment)
                unit = checked_id(visit.unit, "unit")
                answer = _override(caller, plan, unit, visit)
                if visit.anonymous is not None:
                    pair = unit, checked_id(visit.anonymous, "anonymous")
                    if answer is None or answer.reason == "forced":
                        pairs.append(pair)
            except Problem as problem:
                answers.append(problem)
                continue
            if answer is None:
                claims[len(answers)] = Claim(project, plan, unit, visit.attributes or {})
            answers.append(answer)

        try:
            if pairs:
                await self.linker.link(caller, pairs, self._patience)
            if project.holdout:
                await self._hold_out(project.holdout, claims, answers)
            if missed := self._recall(claims, answers):
                await self._consult(missed, answers)
        except DatabaseAway:
            self._recall({at: claim for at, claim in claims.items() if not answers[at]}, answers)

        for index, reply in enumerate(answers):
            if isinstance(reply, Problem) or not reply.enrolled:
                detail = str(reply) if isinstance(reply, Problem) else reply.reason
                visit = visits[index]
                self._notes.sight(project.id, "allocation", visit.experiment, visit.unit, detail)
        return answers

    async def look_up(self, caller: Caller, experiment: str, unit: str) -> StoredAssignment:
        if experiment not in caller.project.plans:
            await self._catch_up()
        claim = Claim(caller.project, caller.plan(experiment), unit, {}, may_enrol=False)
        [(row, _)] = await self._committer.submit("claims", [claim], self._patience)
        if row is None:
            raise NotFound("has no assignment in this experiment", field="unit")
        served = (await self._replies(claim, row.variant_id)).assigned
        assigned_at = clock.to_datetime(row.assigned_at)
        exposed_at = clock.to_datetime(row.exposed_at) if row.exposed_at else None
        return StoredAssignment(
            experiment, unit, served.variant, served.payload, assigned_at, exposed_at
        )

    def _recall(
        self, claims: dict[int, Claim], answers: list[Any]
    ) -> list[tuple[int, bytes, Claim]]:
        """Answers from memory. Returns the other claims, which are `degraded` until consulted."""
        missed = []
        unit, key = "", b""
        variant_ids: Entry = ()
        for index, claim in claims.items():
            plan = claim.plan
            if not plan.is_running:
                answers[index] = plan.when_idle
                continue
            if claim.unit != unit:
                unit, key = claim.unit, cache_key(plan.project_id, claim.unit)
                variant_ids = self.cache.get(key)
            for variant_id in variant_ids:
                if variant_id in plan.by_id:
                    answers[index] = plan.by_id[variant_id].returning
                    break
            else:
                answers[index] = plan.fallback["degraded"]
                missed.append((index, key, claim))
        return missed

    async def _consult(self, missed: list[tuple[int, bytes, Claim]], answers: list[Any]) -> None:
        cache, epoch = self.cache, self.cache.epoch
        stored = await self._committer.submit(
            "claims", [each[2] for each in missed], self._patience
        )
        for (index, key, claim), (row, reply) in zip(missed, stored, strict=True):
            answers[index] = reply or (await self._replies(claim, row.variant_id)).returning
            if row and cache.epoch == epoch:
                cache.add(key, row.variant_id)

    async def _hold_out(self, holdout: Plan, claims: dict[int, Claim], answers: list[Any]) -> None:
        """Answers and removes the claims of the units that are held out."""
        covered = {at: claim for at, claim in claims.items() if claim.plan.holdout_id == holdout.id}
        asked = {at: Claim(each.project, holdout, each.unit, {}) for at, each in covered.items()}
        sides: list[Any] = [None] * len(answers)
        if missed := self._recall(asked, sides):
            await self._consult(missed, sides)
        for index, claim in covered.items():
            if sides[index].variant == holdout.control_key:
                answers[index] = claim.plan.fallback["holdout"]
                del claims[index]

    async def _replies(self, claim: Claim, variant_id: int) -> Replies:
        plan = claim.plan
        if variant_id not in plan.by_id:
            # Another process heard of a new variant first, and assigned it.
            await self._catch_up()
            plan = claim.project.plans.get(plan.key, plan)
            if variant_id not in plan.by_id:
                raise DatabaseAway
        return plan.by_id[variant_id]


def _override(caller: Caller, plan: Plan, unit: str, visit: Visit) -> Allocation | None:
    """The reply for a visit that is served but never counted."""
    if visit.force is not None:
        if caller.is_browser:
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
