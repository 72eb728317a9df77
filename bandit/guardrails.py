"""Metrics that a variant must not harm."""

from collections.abc import Sequence
from dataclasses import dataclass

from bandit.arrays import Direction, Flags, Floats, Kind, require_shape, sign_of
from bandit.counts import Counts
from bandit.sequential import score


@dataclass(frozen=True)
class Guardrail:
    """A metric's counts over closed windows. `direction` is the way that is better."""

    closed: Counts
    kind: Kind = "conversion"
    direction: Direction = "up"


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
        control = score(guardrail.closed.sums(guardrail.kind), 0)
        e_values = control.e_values(sign_of(guardrail.direction))
        findings.append(GuardrailFinding(e_values >= needed, e_values, needed))
    return tuple(findings)
