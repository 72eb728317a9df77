"""Links anonymous ids to users, and remembers the pairs that are settled."""

from collections.abc import Sequence

from experiments import clock
from experiments.fastpath.cache import UnitCache, cache_key
from experiments.fastpath.committer import Committer
from experiments.fastpath.snapshot import Caller
from experiments.rows import LinkRow

Pair = tuple[str, str]
"""A unit and an anonymous id."""

_REFUSED, _HOLDS = 0, 1


class Linker:
    def __init__(self, committer: Committer, assignments: UnitCache) -> None:
        self.settled = UnitCache(generation=50_000)
        self._committer = committer
        self._assignments = assignments

    async def link(self, caller: Caller, pairs: Sequence[Pair], patience: float) -> list[bool]:
        """Returns whether each link holds."""
        project_id, now = caller.project.id, clock.now()
        holds: dict[Pair, bool] = {}
        unsettled: dict[Pair, bytes] = {}
        for pair in pairs:
            key = cache_key(project_id, "\0".join(pair))
            if pair[0] == pair[1]:
                holds[pair] = True
            elif known := self.settled.get(key):
                holds[pair] = _HOLDS in known
            else:
                unsettled[pair] = key
        if unsettled:
            rows = [
                LinkRow(project_id, alias, unit, now, caller.scope) for unit, alias in unsettled
            ]
            people = await self._committer.submit("links", rows, patience)
            for (pair, key), person in zip(unsettled.items(), people, strict=True):
                holds[pair] = person is not None
                self.settled.add(key, _HOLDS if person else _REFUSED)
                for unit in person.ids if person else ():
                    self._assignments.drop(cache_key(project_id, unit))
        return [holds[pair] for pair in pairs]
