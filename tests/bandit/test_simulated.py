"""A quick, seeded cut of benchmarks/statistics: whole experiments, looked at every period."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.statistics import policies, scenarios
from benchmarks.statistics.bench import Bench
from benchmarks.statistics.world import Scenario, World


def coarse(scenario):
    return replace(scenario, ticks_a_day=0.5)


def test_the_simulated_world_matches_its_description():
    scenario = Scenario((0.2, 0.2), days=40, ticks_a_day=1, delays=(3, 0.5), window=3)
    world = World(scenario, np.random.default_rng(0))
    world.open_period([0.5, 0.5])
    for _ in range(scenario.ticks):
        world.advance()
    closed = world.counts(world.closed)
    assert closed.units.sum() == 37 * 4000
    inside = 1 - np.exp([-1, -6])
    assert (closed.conversions / closed.units)[0] == pytest.approx(0.2 * inside, rel=0.03)
    assert closed.late[0, 0] / closed.units[0, 0] == pytest.approx(0.2 / np.e, rel=0.12)


@pytest.mark.parametrize("mode", ["earn", "fixed"])
@pytest.mark.parametrize(
    "name",
    ["rise", "rate 90%", "log-normal revenue, rise", "one sooner, delays overrun"],
)
def test_identical_variants_seldom_yield_a_winner(name, mode):
    runs = Bench(runs=40).oddson(coarse(scenarios.identical(2)[name]), mode)
    assert sum("winner" in run.claims for run in runs) <= 2


def test_earn_loses_less_than_growthbooks_formulas_under_drift():
    bench, case = Bench(runs=20), Scenario(scenarios.FIVE, "decay", ticks_a_day=2)
    ours = np.mean([run.regret for run in bench.oddson(case)])
    assert ours < 0.65 * np.mean(bench.baseline(case, policies.growthbook, 2))


def test_fifty_units_a_second_move_traffic_within_a_minute():
    minute = Scenario((0.04, 0.05, 0.08), days=1, daily_units=3000, ticks_a_day=30)
    shares = [run.last.weights[2] for run in Bench(runs=11).oddson(minute)]
    assert np.median(shares) > 0.8
