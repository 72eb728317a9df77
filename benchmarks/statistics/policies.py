"""Oddson as its worker runs it, and the policies that it is measured against."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

import bandit
from benchmarks.statistics.world import World

SHIPPABLE = ("safe_to_ship", "winner")


@dataclass
class Run:
    """`claims` maps a status to the day and variant of its first appearance."""

    regret: float = 0.0
    true_gain: float = 0.0
    periods: int = 0
    last: bandit.Analysis | None = None
    claims: dict = field(default_factory=dict)
    steered_on: float = np.inf  # the day on which the best variant first had twice its even share
    alarmed: bool = False


def oddson(scenario, rng, mode="earn", until=()):
    """Call `analyze` and the period rule after every tick, `until` one of some statuses."""
    world, run = World(scenario, rng), Run()
    world.open_period(np.full(world.variants, 1 / world.variants))
    for _ in range(scenario.ticks):
        world.advance()
        result = run.last = bandit.analyze(
            world.counts(world.seen),
            mode=mode,
            closed=world.counts(world.closed) if scenario.window else None,
            kind="value" if scenario.order_sigma else "conversion",
            period_weights=np.array(world.weights)[:, : world.variants],
            days=world.day if scenario.min_days else None,
            min_days=scenario.min_days,
            previous=run.last and run.last.verdict,
        )
        run.claims.setdefault(result.verdict.status, (world.day, result.verdict.variant))
        if result.verdict.status in until:
            break
        units = world.period_units()
        if world.tick < scenario.ticks and bandit.should_open_period(
            world.weights[-1][: world.variants],
            result.weights,
            period_units=units[-1],
            total_units=units.sum(),
        ):
            world.open_period(result.weights)
        if world.weights[-1][world.rates.argmax()] > 2 / len(world.rates):
            run.steered_on = min(run.steered_on, world.day)
    run.regret, run.true_gain, run.periods = world.regret, world.gain, len(world.weights)
    return run


def baseline(scenario, rng, policy, every):
    """The regret of a policy that turns units and conversions into weights `every` few ticks."""
    world = World(scenario, rng)
    world.open_period(np.full(world.variants, 1 / world.variants))
    for tick in range(scenario.ticks):
        if tick and tick % every == 0:
            world.open_period(policy(*world.seen[:2, : len(world.weights)]))
        world.advance()
    return world.regret


def even_split(units, conversions):
    return np.full(units.shape[1], 1 / units.shape[1])


def pooled_thompson(units, conversions):
    """The textbook bandit, on counts summed over all time, with a floor of 1% for each variant."""
    hits = conversions.sum(axis=0)
    return _floored(bandit.prob_best(1 + hits, 1 + units.sum(axis=0) - hits))


def growthbook(units, conversions):
    """A re-implementation of GrowthBook's formulas for a conversion metric.

    Each period's rates are weighted by its share of all units, and the posterior is normal.
    """
    mean = units.sum(axis=1) / units.sum() @ (conversions / np.maximum(units, 1))
    if not mean.all():
        return even_split(units, conversions)
    error = np.sqrt(mean * (1 - mean) / units.sum(axis=0))
    x = np.linspace((mean - 6 * error).max(), (mean + 6 * error).max(), 400)
    z = (x - mean[:, None]) / error[:, None]
    cdf = ndtr(z)
    chances = (np.exp(-z * z / 2) / error[:, None] / cdf * cdf.prod(axis=0)).sum(axis=1)
    return _floored(chances / chances.sum())


def _floored(chances):
    return 0.01 + (1 - 0.01 * len(chances)) * chances
