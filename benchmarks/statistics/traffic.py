"""How many conversions each mode loses, and how soon it moves traffic."""

from collections import Counter

import numpy as np

from benchmarks.statistics import scenarios
from benchmarks.statistics.policies import even_split, growthbook, pooled_thompson
from benchmarks.statistics.report import geometric_mean, mean, median, ratio
from benchmarks.statistics.world import Scenario

NEVER = (np.inf, None)


def regret(bench):
    """Oddson and pooled Thompson sampling update every 3 hours, GrowthBook's formulas daily."""
    cases = scenarios.the_ten(scenarios.ENDLESS_WINDOW)
    ten = list(cases)
    if bench.upworthy:
        cases["Upworthy, 4 variants"] = [Scenario(rates) for rates in bench.upworthy.rates(4, 500)]
    lost = {
        name: (
            [run.regret for run in bench.oddson(case)],
            bench.baseline(case, growthbook, 8),
            bench.baseline(case, pooled_thompson, 1),
        )
        for name, case in cases.items()
    }
    means = {name: [mean(runs) for runs in row] for name, row in lost.items()}
    tails = {name: np.percentile(row, 95, axis=1) for name, row in lost.items()}
    overall = "geometric mean of the ten"
    means[overall] = [geometric_mean(column) for column in zip(*map(means.get, ten), strict=True)]
    tails[overall] = np.exp(np.log([tails[name] for name in ten]).mean(axis=0))
    bench.report.table(
        "Conversions lost: mean (95th percentile)",
        ["scenario", "Oddson `earn`", "GrowthBook's formulas", "pooled Thompson sampling"],
        [
            [name, *(f"{m:.0f} ({tail:.0f})" for m, tail in zip(row, tails[name], strict=True))]
            for name, row in means.items()
        ],
    )
    for name, (ours, growthbooks, pooled) in means.items():
        if name not in ten:
            against = ratio(ours, growthbooks)
            bench.report.target(f"{name}, against GrowthBook", against, ".2f", at_most=0.65)
        if name.startswith("flat"):
            bench.report.target(f"{name}, against pooled", ratio(ours, pooled), ".2f", at_most=1.15)


def sooner(bench):
    for window in (3, 10):
        case = scenarios.worse_is_sooner(window)
        ours = [run.regret for run in bench.oddson(case)]
        even = mean(bench.baseline(case, even_split, case.ticks))
        name = (
            f"the worse variant converts sooner, {window}-day window: lost {mean(ours):.0f} "
            f"({np.percentile(ours, 95):.0f}), against an even split's {even.value:.0f}"
        )
        bench.report.target(name, ratio(mean(ours), even), ".2f", at_most=0.5)


def learn(bench):
    case = Scenario(scenarios.FIVE, days=56, ticks_a_day=2)
    days, lost, rows = {}, {}, []
    for mode in ("earn", "learn", "fixed"):
        runs = bench.oddson(case, mode)
        proofs = [run.claims.get("winner", NEVER)[0] for run in runs]
        safe = median([run.claims.get("safe_to_ship", NEVER)[0] for run in runs])
        days[mode], lost[mode] = median(proofs), mean([run.regret for run in runs])
        proven = mean(np.isfinite(proofs))
        rows.append(
            [mode, f"{safe:.1f}", f"{days[mode]:.1f}", f"{proven:.0%}", f"{lost[mode]:.0f}"]
        )
    header = ["mode", "days to `safe_to_ship`", "days to `winner`", "proven", "conversions lost"]
    bench.report.table("Five variants, 56 days", header, rows)
    sooner_by = ratio(days["learn"], days["fixed"])
    bench.report.target("learn's days to a winner, against fixed", sooner_by, ".2f", at_most=1)
    cost = ratio(lost["learn"], lost["fixed"])
    bench.report.target("learn's regret, against fixed", cost, ".2f", at_most=0.6)


def headlines(bench):
    if not bench.upworthy:
        return
    cases = [scenarios.headline(rates) for rates in bench.upworthy.rates(6, bench.runs)]
    runs = bench.oddson(cases)
    outcomes = [
        (run.last.verdict, np.array(case.rates)) for run, case in zip(runs, cases, strict=True)
    ]
    rows = []
    for status, count in Counter(verdict.status for verdict, _ in outcomes).most_common():
        named = [
            rates[verdict.variant] / rates.max()
            for verdict, rates in outcomes
            if verdict.status == status and verdict.variant is not None
        ]
        best, cost = mean(np.equal(named, 1)), mean(np.subtract(1, named))
        rows.append(
            [status, count, *([f"{best:.0%}", f"{cost:.2%}"] if len(named) > 1 else ["", ""])]
        )
    header = ["verdict", "tests", "names the best", "clicks given up"]
    bench.report.table(f"{len(runs)} headline tests after an hour", header, rows)
    even = mean([120_000 * (max(case.rates) - np.mean(case.rates)) for case in cases])
    print(f"clicks lost: {mean([run.regret for run in runs]):.0f}; by an even split: {even:.0f}")
    minutes = np.array([run.steered_on for run in runs]) * 1440
    print(f"steered within ten minutes: {mean(minutes <= 10.01):.0%}")
    name = "median minutes until the best headline has twice its even share"
    bench.report.target(name, median(minutes), ".0f", at_most=10)


def gains(bench):
    cases = {
        "identical, 5 variants": scenarios.identical(5)["flat"],
        **{name: case for name, case in scenarios.the_ten(1).items() if "delay" not in name},
    }
    rows = []
    for name, case in cases.items():
        runs = bench.oddson(case)
        shown, true = mean([run.last.gain for run in runs]), mean([run.true_gain for run in runs])
        ranges = np.array([(*run.last.gain_interval, run.true_gain) for run in runs]).T
        covered = mean((ranges[0] <= ranges[2]) & (ranges[2] <= ranges[1]))
        rows.append(
            [
                name,
                f"{shown:.0f}",
                f"{true:.0f}",
                f"{covered:.0%}",
                max(run.periods for run in runs),
            ]
        )
    header = ["scenario", "shown", "true", "in its range", "most periods"]
    bench.report.table("Conversions gained over an even split", header, rows)
