"""Figures with their standard errors, and whether they meet their targets."""

from typing import NamedTuple

import numpy as np


class Figure(NamedTuple):
    value: float
    error: float

    def __format__(self, spec):
        return f"{self.value:{spec}} ± {self.error:{spec}}"


def mean(values):
    values = np.asarray(values, dtype=float)
    if len(values) < 2:
        return Figure(values.sum(), np.nan)
    return Figure(values.mean(), values.std(ddof=1) / len(values) ** 0.5)


def median(values):
    """The error is half the distance between the order statistics one standard error away."""
    reach = 0.5 / len(values) ** 0.5
    low, middle, high = np.quantile(values, [0.5 - reach, 0.5, 0.5 + reach], method="lower")
    return Figure(middle, (high - low) / 2 if np.isfinite(high) else np.inf)


def geometric_mean(figures):
    value = np.exp(np.mean([np.log(figure.value) for figure in figures]))
    relative = np.linalg.norm([figure.error / figure.value for figure in figures])
    return Figure(value, value * relative / len(figures))


def ratio(top, bottom):
    value = top.value / bottom.value
    return Figure(value, value * np.hypot(top.error / top.value, bottom.error / bottom.value))


class Report:
    def __init__(self):
        self.missed = []

    def table(self, title, header, rows):
        print(f"\n## {title}\n")
        for row in (header, ["---"] * len(header), *rows):
            print("| " + " | ".join(map(str, row)) + " |")
        print(flush=True)

    def target(self, name, figure, spec, *, at_most=np.inf, at_least=-np.inf):
        met = at_least <= figure.value <= at_most
        bound = f"at most {at_most:{spec}}" if at_most < np.inf else f"at least {at_least:{spec}}"
        print(f"{'met' if met else 'MISSED'}: {name}: {figure:{spec}} ({bound})", flush=True)
        if not met:
            self.missed.append(name)
