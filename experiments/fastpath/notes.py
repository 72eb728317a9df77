"""Notes that help people and that nothing depends on: sightings, and when a key was last used."""

import asyncio
from collections import defaultdict, deque
from contextlib import suppress
from functools import partial

from django.db import Error
from django.utils import timezone

from experiments import clock, limits
from experiments.fastpath.threads import DatabaseThread
from experiments.locks import writing
from experiments.models import ApiKey, Sighting

_FLUSH_SECONDS = 1
_SIGHTINGS_PER_FLUSH = 10
_KEY_USE_PRECISION = clock.MINUTE

_Sightings = dict[tuple[int, str], deque[tuple[str, object, str]]]


class Notes:
    def __init__(self) -> None:
        self.used_keys: set[int] = set()
        self._sightings: _Sightings = defaultdict(partial(deque, maxlen=_SIGHTINGS_PER_FLUSH))
        self._key_noted_at: dict[int, int] = {}
        self._thread = DatabaseThread("notes")
        self._task = asyncio.create_task(self._keep())

    def sight(self, project_id: int, kind: str, subject: str, unit: object, detail: str) -> None:
        self._sightings[project_id, kind].append((subject, unit, detail))

    def stop(self) -> None:
        self._task.cancel()
        self._thread.stop()

    async def _keep(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            now = clock.now()
            noted = self._key_noted_at
            keys = [key for key in self.used_keys if now - noted.get(key, 0) > _KEY_USE_PRECISION]
            noted.update(dict.fromkeys(keys, now))
            self.used_keys.clear()
            sightings = dict(self._sightings)
            self._sightings.clear()
            if keys or sightings:
                with suppress(Error, OSError):
                    await self._thread.run(partial(_write, keys, sightings, now))


def _write(keys: list[int], sightings: _Sightings, now: int) -> None:
    rows = [
        Sighting(
            project_id=project_id,
            kind=kind,
            subject=_storable(subject),
            unit=_storable(unit),
            detail=_storable(detail),
            at=now,
        )
        for (project_id, kind), notes in sightings.items()
        for subject, unit, detail in notes
    ]
    with writing():
        ApiKey.objects.filter(id__in=keys).update(last_used_at=timezone.now())
        Sighting.objects.bulk_create(rows)


def _storable(text: object) -> str:
    return str(text)[: limits.ID_LENGTH].replace("\0", "\N{SYMBOL FOR NULL}")
