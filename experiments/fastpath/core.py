"""The one `allocate`, `record` and `identify` behind every protocol."""

from collections.abc import Sequence
from datetime import datetime

from django.conf import settings

from experiments import clock
from experiments.facts.events import TOO_MANY_NAMES, event_row
from experiments.fastpath.allocator import Allocator
from experiments.fastpath.cache import cache_key
from experiments.fastpath.committer import Committer, DatabaseAway
from experiments.fastpath.links import Pair
from experiments.fastpath.messages import NewEvent, Receipt, Rejection
from experiments.fastpath.meter import Meter
from experiments.fastpath.notes import Notes
from experiments.fastpath.snapshot import Caller, Snapshot, Update
from experiments.fastpath.watcher import Watcher
from experiments.problems import Problem

# No page waits for an event, so it can afford to sit out a slow commit.
_EVENT_PATIENCE = 3.0


class Core:
    """One for each API process. Create it on the event loop."""

    def __init__(self) -> None:
        self.snapshot = Snapshot()
        self.meter = Meter()
        self.notes = Notes()
        self.patience: float = settings.DATABASE_PATIENCE
        self._long_patience = max(_EVENT_PATIENCE, self.patience)
        self._committer = Committer(self.meter)
        self._allocator = Allocator(self._committer, self.notes, self.catch_up, self.patience)
        self._watcher = Watcher(self.snapshot, self._forget)
        self.allocate = self._allocator.allocate
        self.look_up = self._allocator.look_up

    def stop(self) -> None:
        self._watcher.stop()
        self.notes.stop()
        self._committer.stop()

    async def catch_up(self, patience: float | None = None) -> bool:
        """Reads the latest changes. Returns whether the database answered."""
        return await self._watcher.catch_up(patience or self.patience)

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
                experiment_id = caller.plan(event.experiment).id if event.experiment else None
                rows.append(event_row(event, project.id, caller.scope, experiment_id, now, skew))
                indexes.append(index)
            except Problem as problem:
                receipt.rejected.append(Rejection(index, str(problem)))
        if rows:
            fates = await self._committer.submit("events", rows, self._long_patience)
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

    async def identify(self, caller: Caller, pairs: Sequence[Pair]) -> list[bool]:
        """Links each (unit, anonymous) pair of checked ids, and returns whether the link holds."""
        return await self._allocator.linker.link(caller, pairs, self._long_patience)

    def _forget(self, update: Update) -> None:
        if update.is_whole:
            self._allocator.cache.clear()
        if update.is_whole or update.origins:
            self._allocator.linker.settled.clear()
        for project_id, unit in update.units:
            self._allocator.cache.drop(cache_key(project_id, unit))
