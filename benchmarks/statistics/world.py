"""Simulated visitors whose true rates are known."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import bandit

DRIFTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "flat": np.ones_like,
    "decay": lambda day: 1 + np.exp(-day / 4),
    "rise": lambda day: 1 + day / 28,
    "sale": lambda day: 1 + ((day >= 5) & (day < 11)),
}
FIELDS = ("units", "conversions", "total", "squares", "late", "delay", "delay_squares")


@dataclass(frozen=True)
class Scenario:
    """`delays` are the means, in days, of each variant's exponential time to convert."""

    rates: tuple[float, ...]
    drift: str = "flat"
    days: float = 28
    daily_units: float = 4000
    ticks_a_day: float = 8
    delays: tuple[float, ...] | None = None
    window: float = 0
    longest_delay: float = math.inf
    order_sigma: float | None = None  # of log-normal revenue, which then is the goal
    last_joins_on: float = 0
    min_days: float = 0

    @property
    def ticks(self):
        return round(self.days * self.ticks_a_day)


class World:
    """One run of a scenario: enrols a tick's units at a time, and keeps the worker's tallies."""

    def __init__(self, scenario, rng):
        self.scenario, self.rng = scenario, rng
        self.tick = 0
        self.rates = np.array(scenario.rates)
        middles = (np.arange(scenario.ticks) + 0.5) / scenario.ticks_a_day
        self.levels = DRIFTS[scenario.drift](middles)
        self.lag = math.ceil(scenario.window * scenario.ticks_a_day - 1e-9)
        shape = (len(FIELDS), scenario.ticks, len(self.rates))
        self.seen, self.closed = np.zeros(shape), np.zeros(shape)  # by period
        self.cohorts = np.zeros(shape)  # by tick of exposure
        # Conversions and their delays, by the tick that they arrive in and then that of exposure.
        self.pending = np.zeros((scenario.ticks, 4, *shape[1:])) if scenario.delays else None
        self.period_of = np.zeros(scenario.ticks, dtype=int)
        self.weights = []
        self.regret = 0.0
        self.gain = 0.0

    @property
    def day(self):
        return self.tick / self.scenario.ticks_a_day

    @property
    def variants(self):
        """How many variants exist by now."""
        return len(self.rates) - (self.day < self.scenario.last_joins_on)

    def open_period(self, weights):
        self.weights.append(np.pad(weights, (0, len(self.rates) - len(weights))))

    def advance(self):
        scenario, tick, period = self.scenario, self.tick, len(self.weights) - 1
        arrivals = round(scenario.daily_units / scenario.ticks_a_day)
        units = self.rng.multinomial(arrivals, self.weights[-1])
        rates = self.rates * self.levels[tick]
        conversions = self.rng.binomial(units, rates)
        self.regret += units @ (rates.max() - rates)
        self.gain += units @ (rates - rates.mean())
        self.period_of[tick] = period

        fresh = self.cohorts[:, tick]
        fresh[0] = units
        if scenario.delays:
            self._schedule(conversions)
        else:
            fresh[1] = conversions
        if scenario.order_sigma:
            buyers = np.repeat(np.arange(len(units)), conversions)
            orders = self.rng.lognormal(3, scenario.order_sigma, len(buyers))
            fresh[2:4] = [np.bincount(buyers, orders**power, len(units)) for power in (1, 2)]
        self.seen[:, period] += fresh
        if scenario.delays:
            self._deliver()
        if tick >= self.lag:
            self.closed[:, self.period_of[tick - self.lag]] += self.cohorts[:, tick - self.lag]
        self.tick += 1

    def _schedule(self, conversions):
        scenario = self.scenario
        variant = np.repeat(np.arange(len(conversions)), conversions)
        mean = np.array(scenario.delays)[variant]
        draws = self.rng.random(len(variant)) * -np.expm1(-scenario.longest_delay / mean)
        delay = -mean * np.log1p(-draws)
        due = self.tick + (self.rng.random(len(variant)) + delay * scenario.ticks_a_day).astype(int)
        inside, share = delay <= scenario.window, delay / scenario.window
        rows = np.array([inside, ~inside, inside * share, inside * share**2]).T
        arrives = due < scenario.ticks
        np.add.at(
            self.pending[:, :, self.tick], (due[arrives], ..., variant[arrives]), rows[arrives]
        )

    def _deliver(self):
        now = self.tick + 1
        arrived = self.pending[self.tick, :, :now]
        periods = self.period_of[:now] == np.arange(len(self.weights))[:, None]
        fields, shut = [1, 4, 5, 6], max(self.tick - self.lag, 0)
        self.cohorts[fields, :now] += arrived
        self.seen[fields, : len(periods)] += periods @ arrived
        self.closed[4, : len(periods)] += periods[:, :shut] @ arrived[1, :shut]

    def counts(self, tallies):
        columns = dict(zip(FIELDS, tallies[:, : len(self.weights), : self.variants], strict=True))
        unused = () if self.scenario.order_sigma else ("total", "squares")
        unused += () if self.scenario.delays else ("late", "delay", "delay_squares")
        return bandit.Counts(**{name: columns[name] for name in FIELDS if name not in unused})

    def period_units(self):
        return self.seen[0, : len(self.weights)].sum(axis=1)
