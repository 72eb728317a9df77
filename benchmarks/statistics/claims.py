"""Whether what Oddson says is true as often as it promises."""

import numpy as np

import bandit
from bandit.arrays import MODES
from benchmarks.statistics import scenarios
from benchmarks.statistics.policies import SHIPPABLE
from benchmarks.statistics.report import mean
from benchmarks.statistics.world import Scenario

SIZES = (2, 5, 20)


def false_winners(bench):
    shares = {
        name: [
            mean(["winner" in run.claims for run in bench.oddson(case, mode)])
            for case in (scenarios.identical(variants)[name] for variants in SIZES)
            for mode in MODES
        ]
        for name in scenarios.identical(2)
    }
    bench.report.table(
        "A/A runs that ever name a winner, in %",
        ["scenario", *(f"{variants} `{mode}`" for variants in SIZES for mode in MODES)],
        [[name, *(f"{100 * cell.value:.1f}" for cell in row)] for name, row in shares.items()],
    )
    worst = max(cell for row in shares.values() for cell in row)
    bench.report.target("false winners, worst cell", worst, ".1%", at_most=0.05)


def first_choice(run):
    """The variant shipped by a team that acts on the first `safe_to_ship` or `winner`."""
    calls = [run.claims[status] for status in SHIPPABLE if status in run.claims]
    return min(calls, default=(np.inf, None))


def shipping(bench):
    """With `min_days` at 0, so that nothing but the rule itself holds a team back."""
    cases = scenarios.the_ten(scenarios.VERDICT_WINDOW)
    if bench.upworthy:
        cases["Upworthy, 4 variants"] = [Scenario(rates) for rates in bench.upworthy.rates(4, 500)]
    near_ties = {
        "5.0% against 5.1%": Scenario((0.05, 0.051), ticks_a_day=2),
        "5.0% against 5.25%": Scenario((0.05, 0.0525), ticks_a_day=2),
        "0.45% against 0.50%, 56 days": Scenario((0.0045, 0.005), days=56, ticks_a_day=1),
    }
    costs, rows = {}, []
    for name, case in (cases | near_ties).items():
        is_quick = name in cases and name.endswith("2 variants") and not case.window
        runs = bench.until_shipped(case) if is_quick else bench.oddson(case)
        truths = (
            [each.rates for each in case] if isinstance(case, list) else [case.rates] * len(runs)
        )
        shipped = [
            (day, 1 - rates[variant] / max(rates))
            for (day, variant), rates in zip(map(first_choice, runs), truths, strict=True)
            if variant is not None
        ]
        days, shortfalls = np.reshape(shipped, (-1, 2)).T
        costs[name] = mean(shortfalls)
        day = f"{np.median(days):.1f}" if shipped else ""
        rows.append([name, f"{len(shipped) / len(runs):.0%}", day, f"{costs[name]:.2%}"])
    header = ["scenario", "shipped in time", "their median day", "their cost"]
    bench.report.table("Shipping at the first `safe_to_ship`", header, rows)
    for variants in (2, 5):
        choices = [
            first_choice(run)[1] for run in bench.oddson(scenarios.identical(variants)["flat"])
        ]
        named = mean([choice not in (None, 0) for choice in choices])
        print(f"A/A runs with {variants} variants that call a challenger safe: {named:.0%}")
    worst = max(costs[name] for name in cases)
    bench.report.target("cost of shipping, worst scenario", worst, ".2%", at_most=0.0025)


def coverage(bench):
    cases = scenarios.the_ten(scenarios.VERDICT_WINDOW)
    for variants in (2, 5):
        for name in ("flat", "decay", "rise", "sale", "delay", "log-normal revenue, rise"):
            cases[f"{name}, {variants} identical"] = scenarios.identical(variants)[name]
    covered = {
        name: mean([_share_covered(run.last, case.rates) for run in bench.oddson(case)])
        for name, case in cases.items()
    }
    rows = [[name, f"{share:.1%}"] for name, share in covered.items()]
    bench.report.table("Intervals for lift on day 28, in `earn`", ["scenario", "cover"], rows)
    bench.report.target("coverage, worst scenario", min(covered.values()), ".1%", at_least=0.93)


def _share_covered(result, rates):
    return np.mean(
        [
            lift is not None and lift.interval[0] <= rate / rates[0] - 1 <= lift.interval[1]
            for lift, rate in zip(result.lift[1:], rates[1:], strict=True)
        ]
    )


def sample_ratio(bench):
    sound = [run for case in scenarios.identical(5).values() for run in bench.oddson(case)]
    alarms = mean(["unhealthy" in run.claims for run in sound])
    bench.report.target("false alarms under moving weights", alarms, ".2%", at_most=0.01)
    if bench.upworthy:
        marked, others = _alarms(bench.upworthy.marked), _alarms(bench.upworthy.sound)
        bench.report.target("alarms on marked Upworthy tests", marked, ".1%", at_least=0.55)
        bench.report.target("alarms on the other Upworthy tests", others, ".1%", at_most=0.01)


def _alarms(tests):
    splits = ([shown for shown, _ in test] for test in tests.values())
    return mean([bandit.sample_ratio(split, np.ones(len(split))).failed for split in splits])


def segments(bench):
    """Twenty segments of unequal size and base rate, looked at weekly."""
    sizes = 28_000 / np.arange(1, 21) / (1 / np.arange(1, 21)).sum()
    base = np.linspace(0.02, 0.1, 20)

    def highlights(seed, split, lift_in_second):
        rng = np.random.default_rng(seed)
        units = rng.poisson(sizes[:, None] * split, (4, 20, len(split)))
        rates = np.tile(base[:, None], len(split))
        rates[1, 1] *= 1 + lift_in_second
        looks = zip(units.cumsum(axis=0), rng.binomial(units, rates).cumsum(axis=0), strict=True)
        found = [bandit.segments(list(map(bandit.Counts, *look, strict=True))) for look in looks]
        return np.any([[any(each.highlighted) for each in look] for look in found], axis=0)

    for split in ((0.5, 0.5), (0.05, 0.95), (0.2,) * 5):
        noise = mean([highlights(seed, split, 0).any() for seed in range(bench.runs)])
        bench.report.target(f"A/A runs with a highlight, split {split}", noise, ".1%", at_most=0.05)
    found = mean([highlights(seed, (0.5, 0.5), 0.6)[1] for seed in range(bench.runs)])
    print(f"a lift of 60% in one segment of 16,000 units is highlighted in {found:.0%}")
