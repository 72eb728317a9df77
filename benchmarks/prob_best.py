"""Wall-clock figures for the statistics: python -m benchmarks.prob_best

P(best) with expected loss beside `bayesian-testing`, then `analyze` and the planner. Each figure
is a median of repeated calls. Exits with 1 when a target is missed.
"""

import statistics
import sys
import timeit
from functools import partial
from importlib.metadata import version

import numpy as np
from bayesian_testing.metrics import evaluation

import bandit

PEER_DRAWS = 20_000  # its default


def milliseconds(call, repeat):
    call()
    return 1000 * statistics.median(timeit.repeat(call, number=1, repeat=repeat))


def peer(units, conversions):
    """The steps of its `eval_bernoulli_agg`, less the intervals, which ours leaves out too."""
    ones = [1] * len(units)
    draws = evaluation.beta_posteriors_all(units, conversions, PEER_DRAWS, ones, ones, 0)
    return evaluation.estimate_probabilities(draws), evaluation.estimate_expected_loss(draws)


def beside_the_peer(rng):
    print(f"| variants | Oddson, ms | bayesian-testing {version('bayesian-testing')}, ms ", end="")
    print("| times faster | largest gap in P(best) |\n| --: | --: | --: | --: | --: |")
    for variants in (2, 5, 20, 100):
        units = rng.integers(2_000, 20_000, variants)
        conversions = rng.binomial(units, 0.05)
        ours = partial(bandit.prob_best_and_loss, 1 + conversions, 1 + units - conversions)
        theirs = partial(peer, units.tolist(), conversions.tolist())
        our_time, their_time = milliseconds(ours, 300), milliseconds(theirs, 15)
        gap, speed_up = np.abs(ours()[0] - theirs()[0]).max(), their_time / our_time
        print(f"| {variants} | {our_time:.3f} | {their_time:.2f} | {speed_up:.0f} | {gap:.4f} |")
        yield speed_up >= 10


def analyses(rng, periods, variants):
    """The plain call, and the worker's, with open windows, delays and each period's weights."""
    weights = rng.dirichlet(np.ones(variants), periods)
    units = rng.multinomial(400 * variants, weights)
    conversions = rng.binomial(units, 0.05)
    tallies = {
        "units": units,
        "conversions": conversions,
        "late": rng.binomial(units - conversions, 0.002),
        "delay": conversions * 0.2,
        "delay_squares": conversions * 0.08,
    }
    shut = (np.arange(periods) < 0.9 * periods)[:, None]
    closed = {name: tally * shut for name, tally in tallies.items()}

    def as_the_worker():
        counts, settled = bandit.Counts(**tallies), bandit.Counts(**closed)
        bandit.analyze(counts, closed=settled, period_weights=weights, days=28, window_days=3)

    return {"plain": partial(bandit.analyze, units, conversions), "worker's": as_the_worker}


def against_the_clock(rng):
    calls = [
        (f"analyze, {name} call, {variants} variants, {periods:,} periods", call, limit)
        for periods, variants, limit in ((100, 5, 1), (2000, 100, 100))
        for name, call in analyses(rng, periods, variants).items()
    ]
    for variants in (2, 5):
        plan = partial(bandit.simulate, 4000, 0.05, 0.1, variants=variants)
        calls.append((f"simulate, {variants} variants", plan, 1000))
    print("\n| call | ms | target |\n| --- | --: | --: |")
    for name, call, limit in calls:
        taken = milliseconds(call, max(500 // limit, 5))
        print(f"| {name} | {taken:.2f} | {limit:,} |")
        yield taken < limit


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    sys.exit(not all([*beside_the_peer(generator), *against_the_clock(generator)]))
