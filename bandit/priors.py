"""What is believed about a conversion rate before any unit is seen."""

from dataclasses import dataclass
from typing import Self

from bandit.arrays import MAX_UNITS, require_between
from bandit.integrals import MIN_SHAPE


@dataclass(frozen=True)
class Prior:
    """Beta(alpha, beta), the same for every variant. Only `conversion` metrics use it."""

    alpha: float = 1.0
    beta: float = 1.0

    def __post_init__(self) -> None:
        require_between("the prior's alpha", self.alpha, MIN_SHAPE, MAX_UNITS)
        require_between("the prior's beta", self.beta, MIN_SHAPE, MAX_UNITS)

    @classmethod
    def uniform(cls) -> Self:
        """Every rate is as likely as any other."""
        return cls(1.0, 1.0)

    @classmethod
    def jeffreys(cls) -> Self:
        """The prior that says least, whichever scale the rate is measured on."""
        return cls(0.5, 0.5)

    @classmethod
    def informed(cls, rate: float, units: float) -> Self:
        """A rate of about 4%, held as firmly as 200 visitors would, is `informed(0.04, 200)`."""
        require_between("the prior's rate", rate, 0, 1)
        require_between("the prior's units", units, 0)
        return cls(rate * units, (1 - rate) * units)


UNIFORM = Prior.uniform()
