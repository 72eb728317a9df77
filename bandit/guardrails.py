"""Metrics that a variant must not harm."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from bandit.arrays import Direction, Flags, Floats, Kind, require_shape, sign_of
from bandit.counts import Counts, require_possible
from bandit.sequential import score


@dataclass(frozen=True)
class Guardrail:
    """A metric's counts over closed windows. `direction` is the way that is better.

    `flagged` holds the variants that were found to harm it last time. They stay flagged on weaker
    evidence, so that one does not win its traffic back on a single good hour.
    """

    closed: Counts
    kind: Kind = "conversion"
    direction: Direction = "up"
    flagged: Collection[int] = ()


@dataclass(frozen=True, eq=False)
class GuardrailFinding:
    """Per variant: whether it is proven worse than the control, and the evidence for that."""

    harmed: Flags
    e_values: Floats
    e_value_needed: float


def check_guardrails(
    guardrails: Sequence[Guardrail], variants: int, error_rate: float
) -> tuple[GuardrailFinding, ...]:
    """`error_rate` bounds the chance of ever flagging any harmless variant on any guardrail."""
    needed = len(guardrails) * max(variants - 1, 1) / error_rate
    findings = []
    for guardrail in guardrails:
        shape = guardrail.closed.units.shape
        require_shape("a guardrail", shape, (shape[0], variants))
        require_possible(guardrail.closed, guardrail.kind)
        control = score(guardrail.closed.sums(guardrail.kind), 0)
        e_values = control.e_values(sign_of(guardrail.direction))
        bars = np.array(
            [needed**0.5 if k in guardrail.flagged else needed for k in range(variants)]
        )
        findings.append(GuardrailFinding(e_values >= bars, e_values, needed))
    return tuple(findings)
