"""The results of an experiment, as the API returns them and the pages read them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

import bandit


class Lift(BaseModel):
    """Against the control: 0.1 is 10% higher, whichever way is better."""

    estimate: float
    interval: tuple[float, float]
    shrunken: float = Field(description="The lift to expect after shipping.")
    error: float = Field(description="The standard error of the logarithm of 1 + `estimate`.")


class VariantEstimate(BaseModel):
    key: str
    name: str
    control: bool
    retired: bool
    units: int = Field(description="A raw count, like `conversions`.")
    conversions: int
    late: int = Field(description="Units whose only events came after the window.")
    total: float = Field(description="The sum of values or counts.")
    mean: float = Field(description="Adjusted for the periods.")
    interval: tuple[float, float]
    prob_best: float
    lift: Lift | None
    harmed: bool = Field(False, description="Proven worse than the control on a guardrail.")


class VariantResult(VariantEstimate):
    alpha: float | None = Field(description="Null unless the goal is a conversion, like `beta`.")
    beta: float | None
    expected_loss: float
    weight: float = Field(description="Its share of new units.")


class MetricName(BaseModel):
    id: int
    event: str
    kind: bandit.Kind
    direction: bandit.Direction
    window_hours: float


class MetricResult(MetricName):
    variants: list[VariantEstimate]
    evidence: dict[str, Any] | None = Field(
        None, description="For a guardrail: `e_values` of harm by variant, and `e_value_needed`."
    )


class Verdict(BaseModel):
    status: bandit.Status
    variant: str | None
    summary: str
    reason: str | None = Field(description="What stands in the way of a claim.")
    days_left: float | None = Field(description="A rough time to the next claim.")
    days_to_winner: float | None
    chance_real: float | None = Field(description="That a challenger's proven win is real.")
    evidence: dict[str, Any] = Field(
        description="From closed windows. Lists follow `variants` here."
    )


class BaseRate(BaseModel):
    win_rate: float
    experiments: int = Field(description="How many finished ones it rests on; 0 for the default.")
    spread: float = Field(0, description="How far a change usually moves the goal: 0.05 is 5%.")
    summary: str = ""


class Finding(BaseModel):
    code: str
    severity: Literal["alarm", "warning", "note"]
    summary: str


class ResultsDocument(BaseModel):
    goal: MetricName
    variants: list[VariantResult] = Field(description="In their order of display.")
    verdict: Verdict
    gain: float = Field(description="Conversions, or value, gained so far over an even split.")
    gain_interval: tuple[float, float] = (0, 0)
    base_rate: BaseRate
    metrics: list[MetricResult]
    guardrails: list[MetricResult]
    health: list[Finding]
    final: bool
    updated_at: datetime

    @property
    def leader(self) -> VariantResult:
        """The one to choose if a choice had to be made now. The control wins a tie."""
        named = [variant for variant in self.variants if variant.key == self.verdict.variant]
        eligible = [each for each in self.variants if not each.retired and not each.harmed]
        return max(named or eligible, key=lambda each: (round(each.prob_best, 9), each.control))
