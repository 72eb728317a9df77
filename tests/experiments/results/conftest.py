import itertools
from types import SimpleNamespace

import pytest

from experiments import clock
from experiments.models import fields


class Visitors:
    """Sends units through the API, converts exact shares of them, and lets time pass."""

    def __init__(self, api):
        self.api, self.ahead, self._numbers = api, 0, itertools.count()

    def arrive(self, count, experiment="checkout"):
        """Variant to its new units."""
        units = itertools.islice(self._numbers, count)
        groups = {}
        for unit, allocation in self.api.allocate_all(units, experiment).items():
            groups.setdefault(allocation["variant"], []).append(unit)
        return groups

    def convert(self, groups, event="purchase", details=None, **shares):
        for variant, share in shares.items():
            units = groups[variant][: round(share * len(groups[variant]))]
            self.api.track_all(units, event, **details or {})

    def wait(self, **span):
        self.api.run_jobs()
        self.ahead += sum(getattr(clock, unit[:-1].upper()) * span[unit] for unit in span)


@pytest.fixture
def visitors(api, monkeypatch):
    visitors, now = Visitors(api), clock.now
    monkeypatch.setattr(clock, "now", lambda: now() + visitors.ahead)
    # Fixed salts, so that every run splits the units alike.
    salts = itertools.count()
    monkeypatch.setattr(fields, "secrets", SimpleNamespace(token_hex=lambda _: f"{next(salts):x}"))
    return visitors
