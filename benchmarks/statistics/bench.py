"""Plays seeded runs, on several processes, and remembers them for the next study."""

import zlib
from functools import partial

import numpy as np

from benchmarks.statistics import policies
from benchmarks.statistics.report import Report


class Bench:
    def __init__(self, runs, upworthy=None, spread=map):
        self.runs, self.upworthy, self.spread = runs, upworthy, spread
        self.report = Report()
        self.played = {}

    def oddson(self, scenarios, mode="earn"):
        """`runs` runs of one scenario, or one run of each in a list."""
        return self._play(policies.oddson, scenarios, mode)

    def until_shipped(self, scenario):
        """These runs are short, and their mistakes rare, so there are five times as many."""
        return self._play(policies.oddson, [scenario] * 5 * self.runs, "earn", policies.SHIPPABLE)

    def baseline(self, scenarios, policy, every):
        return self._play(policies.baseline, scenarios, policy, every)

    def _play(self, play, scenarios, *arguments):
        scenarios = tuple(scenarios) if isinstance(scenarios, list) else (scenarios,) * self.runs
        key = (scenarios, arguments)
        if key not in self.played:
            self.played[key] = list(
                self.spread(partial(_run, play, arguments), enumerate(scenarios))
            )
        return self.played[key]


def _run(play, arguments, numbered):
    number, scenario = numbered
    seed = [number, zlib.crc32(repr(scenario).encode())]
    return play(scenario, np.random.default_rng(seed), *arguments)
