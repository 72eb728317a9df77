"""Remembers committed assignments, in bounded memory."""

from functools import lru_cache
from hashlib import blake2b

_GENERATION = 250_000

Entry = tuple[int, ...]


def cache_key(project_id: int, unit: str) -> bytes:
    """The same size for any unit, so that the bound on entries bounds the memory."""
    return blake2b(f"{project_id}:{unit}".encode(), digest_size=15).digest()


@lru_cache(maxsize=4096)
def _only(variant_id: int) -> Entry:
    """One tuple for all the units that have just this variant."""
    return (variant_id,)


class UnitCache:
    """The ids of each unit's variants.

    When the young generation is full the old one goes, with every unit not seen in between.
    """

    def __init__(self, generation: int = _GENERATION) -> None:
        self.epoch = 0
        """Grows with each drop. What was read under an older epoch may be out of date."""
        self._generation = self._room = generation
        self._young: dict[bytes, Entry] = {}
        self._old: dict[bytes, Entry] = {}

    def get(self, key: bytes) -> Entry:
        entry = self._young.get(key)
        if entry is None:
            entry = self._old.pop(key, ())
            if entry:
                self._keep(key, entry, len(entry))
        return entry

    def add(self, key: bytes, variant_id: int) -> None:
        entry = self.get(key)
        if variant_id not in entry:
            self._keep(key, (*entry, variant_id) if entry else _only(variant_id), 1)

    def drop(self, key: bytes) -> None:
        self.epoch += 1
        self._young.pop(key, None)
        self._old.pop(key, None)

    def clear(self) -> None:
        self.epoch += 1
        self._young, self._old = {}, {}

    def _keep(self, key: bytes, entry: Entry, size: int) -> None:
        self._young[key] = entry
        self._room -= size
        if self._room <= 0:
            self._young, self._old, self._room = {}, self._young, self._generation
