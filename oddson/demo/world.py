"""How simulated visitors behave. Oddson is never told these rates; it has to find them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

_ATTRIBUTES = {
    "device": {"phone": 55, "desktop": 35, "tablet": 10},
    "country": {"US": 40, "GB": 25, "DE": 20, "FR": 15},
}
_ORDER_SPREAD = 0.45


class Action(NamedTuple):
    event: str
    value: float | None


@dataclass(frozen=True)
class Habit:
    """The true chance of one event under each variant. The first stands for any not listed."""

    event: str
    rates: Mapping[str, float]
    typical_values: Mapping[str, float] = field(default_factory=dict)

    def rate(self, variant: str) -> float:
        return self.rates.get(variant, next(iter(self.rates.values())))

    def value(self, variant: str, random: Random) -> float | None:
        if not self.typical_values:
            return None
        typical = self.typical_values.get(variant, next(iter(self.typical_values.values())))
        return round(typical * random.lognormvariate(0, _ORDER_SPREAD), 2)


@dataclass(frozen=True)
class Sample:
    """An experiment, its world, and what its team does. Days count from its start."""

    definition: Mapping[str, Any]
    habits: tuple[Habit, ...] = ()
    """The goal's comes first."""
    daily_units: int = 0
    days_ago: int = 0
    season: Callable[[float], float] = lambda day: 1
    """Multiplies every rate, for all variants alike."""
    edits: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    decided_on: int | None = None
    """The day on which the team ships the verdict's variant, or stops if it names none."""
    lesson: str = ""

    @property
    def key(self) -> str:
        return str(self.definition["key"])

    def actions(self, variant: str, day: float, random: Random) -> Iterator[Action]:
        for habit in self.habits:
            if random.random() < habit.rate(variant) * self.season(day):
                yield Action(habit.event, habit.value(variant, random))

    def truth(self) -> str:
        goal = self.habits[0]
        names = {variant["key"]: variant["name"] for variant in self.definition["variants"]}
        rates = ", ".join(f"{100 * rate:g}% for “{names[key]}”" for key, rate in goal.rates.items())
        return f"The visitors are simulated. Their true {goal.event} rates: {rates}."


def attributes(random: Random) -> dict[str, str]:
    return {
        name: random.choices(list(shares), list(shares.values()))[0]
        for name, shares in _ATTRIBUTES.items()
    }
