"""Names and numbers as people read them, with no more digits than the data carry."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import bandit
from experiments.results.document import Lift

Interval = tuple[float, float]

_MOST_DECIMALS = 4


def chance(probability: float) -> str:
    """A probability is never shown as certain."""
    if probability > 0.99:
        return ">99%"
    return "<1%" if probability < 0.01 else f"{probability:.0%}"


def share(fraction: float) -> str:
    """A share of traffic, which can really be all or nothing."""
    return f"{fraction:.0%}" if fraction in (0, 1) else chance(fraction)


def exact_percent(fraction: float) -> str:
    """A share that somebody chose."""
    return f"{100 * fraction:g}%"


def number(value: float, decimals: int = 0, *, signed: bool = False) -> str:
    text = f"{value:{'+' if signed else ''}z,.{decimals}f}".replace("-", "−")
    return text.removeprefix("+") if round(value, decimals) == 0 else text


def rough(value: float, *, signed: bool = False) -> str:
    """Two significant digits, and no fractions."""
    spare = max(0, len(f"{abs(value):.0f}") - 2)
    return number(round(value, -spare), signed=signed)


def cost(fraction: float) -> str:
    return "<0.01%" if fraction < 1e-4 else bandit.percent(fraction)


def span(hours: float) -> str:
    """A window, in the largest unit that measures it evenly."""
    amount, unit = (hours * 60, "minute") if hours < 1 else (hours, "hour")
    if hours < 1 / 60:
        amount, unit = hours * 3600, "second"
    elif hours >= 24 and hours % 24 == 0:
        amount, unit = hours / 24, "day"
    text = f"{amount:.4g}"
    return f"{text} {unit}{'' if text == '1' else 's'}"


def wait(days: float) -> str:
    if days < 1:
        return "less than a day"
    if days < 1.5:
        return "about a day"
    return f"about {days:.0f} days" if days < 14 else f"about {days / 7:.0f} weeks"


@dataclass(frozen=True)
class Format:
    """Writes the figures of one column alike."""

    percent: bool
    decimals: int
    signed: bool = False

    @classmethod
    def fitting(cls, intervals: Sequence[Interval], *, percent: bool) -> Self:
        """The last digit shown is about as fine as the narrowest interval can tell."""
        width = min((high - low for low, high in intervals), default=1) * (100 if percent else 1)
        decimals = -math.floor(math.log10(width / 6)) if width > 0 else 0
        return cls(percent, min(max(decimals, 0), _MOST_DECIMALS))

    @classmethod
    def of_lift(cls, lift: Lift) -> Self:
        return cls(True, min(cls.fitting([lift.interval], percent=True).decimals, 2), signed=True)

    def __call__(self, value: float) -> str:
        text = number(100 * value if self.percent else value, self.decimals, signed=self.signed)
        return f"{text}%" if self.percent else text

    def between(self, interval: Interval) -> str:
        return f"{self(interval[0])} to {self(interval[1])}"
