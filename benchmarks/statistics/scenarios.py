"""The situations that the statistics are judged in."""

import csv
from collections import defaultdict
from dataclasses import replace

from benchmarks.statistics.world import DRIFTS, Scenario

PAIR = (0.05, 0.056)
FIVE = (0.05, 0.047, 0.052, 0.054, 0.06)
VERDICT_WINDOW = 10
ENDLESS_WINDOW = 100


def standard(rates, window):
    """The four drifts, and conversions that come three days late on average."""
    drifting = {drift: Scenario(rates, drift) for drift in DRIFTS}
    return drifting | {"delay": Scenario(rates, delays=(3,) * len(rates), window=window)}


def the_ten(window):
    return {
        f"{name}, {len(rates)} variants": scenario
        for rates in (PAIR, FIVE)
        for name, scenario in standard(rates, window).items()
    }


def identical(variants):
    """A/A experiments, with a look twice a day."""
    same = (0.05,) * variants
    one_sooner = (3,) * (variants - 1) + (0.5,)
    cases = standard(same, VERDICT_WINDOW) | {
        "rate 0.1%": Scenario((0.001,) * variants),
        "rate 90%": Scenario((0.9,) * variants),
        "20 units a period": Scenario(same, daily_units=40, days=112),
        "log-normal revenue, rise": Scenario(same, "rise", order_sigma=1.5),
        "one added late, rise": Scenario(same, "rise", last_joins_on=10),
        "one sooner, delays fit": Scenario(same, delays=one_sooner, window=10, longest_delay=10),
        "one sooner, delays overrun": Scenario(same, delays=one_sooner, window=3),
    }
    return {name: replace(scenario, ticks_a_day=2) for name, scenario in cases.items()}


def worse_is_sooner(window):
    return Scenario(PAIR, delays=(window / 20, window * 0.3), window=window)


def headline(rates):
    """An hour at 2,000 units a minute, with clicks a minute late and a five-minute window."""
    minute = 1 / 1440
    return Scenario(
        rates,
        days=60 * minute,
        daily_units=2000 * 1440,
        ticks_a_day=1440,
        delays=(minute,) * len(rates),
        window=5 * minute,
    )


class Upworthy:
    """The Upworthy Research Archive (Matias, Munger, Aubin Le Quere and Ebersole; CC BY 4.0).

    The file has a row per arm: test, impressions, clicks, randomization_risk.
    """

    def __init__(self, path):
        self.sound, self.marked = defaultdict(list), defaultdict(list)
        with path.open(newline="") as file:
            for row in csv.DictReader(file):
                tests = self.marked if row["randomization_risk"] == "1" else self.sound
                tests[row["test"]].append((int(row["impressions"]), int(row["clicks"])))

    def rates(self, arms, limit):
        """The click rates of the first sound tests with this many arms."""
        tests = [test for test in self.sound.values() if len(test) == arms][:limit]
        return [tuple(clicks / shown for shown, clicks in test) for test in tests]
