"""An experiment as people write it down, by page or by API."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, Field, field_validator, model_validator

import bandit
from experiments import limits
from experiments.audience import Audience
from experiments.shapes import Key, Label, Name, Shape, Text, Unit

Share = Annotated[float, Field(ge=0, le=1)]

_DEFAULT_THRESHOLDS = bandit.Thresholds()


def _checked_payload(payload: Any) -> Any:
    level = [payload]
    for _ in range(limits.NESTING + 1):
        containers = (each for each in level if isinstance(each, dict | list))
        level = [
            item
            for each in containers
            for item in (each.values() if isinstance(each, dict) else each)
        ]
    if level:
        raise ValueError(f"must not be nested more than {limits.NESTING} deep")
    if len(payload_text(payload).encode()) > limits.PAYLOAD_BYTES:
        raise ValueError(f"must be under {limits.PAYLOAD_BYTES // 1024} kB as JSON")
    return payload


def payload_text(payload: Any) -> str:
    return json.dumps(payload, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


class VariantDefinition(Shape):
    key: Key
    name: Label = ""
    description: Text = ""
    payload: Annotated[Any, AfterValidator(_checked_payload)] = None
    weight: float = Field(1, ge=1e-6, le=1e6, description="Its relative share in the fixed mode.")

    @model_validator(mode="after")
    def _default_name(self) -> Self:
        self.name = self.name or self.key
        return self


class MetricDefinition(Shape):
    event: Name
    kind: bandit.Kind = "conversion"
    direction: bandit.Direction = "up"
    window_hours: float = Field(72, ge=1e-4, le=limits.WINDOW_HOURS)
    cap: float | None = Field(
        None, ge=1e-6, le=limits.EVENT_VALUE, description="The most that one unit can contribute."
    )
    server_only: bool = Field(False, description="Ignore events sent with a browser key.")


class GuardrailDefinition(MetricDefinition):
    auto_retire: bool = Field(False, description="Retire a variant that is proven to harm it.")


class PriorDefinition(Shape):
    alpha: float = Field(1, ge=0.01, le=1e9)
    beta: float = Field(1, ge=0.01, le=1e9)


class ThresholdsDefinition(Shape):
    error_rate: float = Field(_DEFAULT_THRESHOLDS.error_rate, ge=1e-6, lt=0.5)
    risk: float = Field(_DEFAULT_THRESHOLDS.risk, gt=0, lt=1)
    min_conversions: float = Field(_DEFAULT_THRESHOLDS.min_conversions, ge=0, le=1e9)
    min_effect: float = Field(_DEFAULT_THRESHOLDS.min_effect, gt=0, lt=1)


class LayerDefinition(Shape):
    key: Key
    share: float = Field(0.5, gt=0, le=1, description="How much of the layer this experiment owns.")


class Definition(Shape):
    key: Key
    name: Label = ""
    hypothesis: Text = ""
    mode: bandit.Mode = "earn"
    variants: list[VariantDefinition] = Field(
        min_length=2,
        max_length=limits.VARIANTS,
        description="At creation, the first is the control.",
    )
    goal: MetricDefinition
    metrics: list[MetricDefinition] = Field([], max_length=limits.METRICS)
    guardrails: list[GuardrailDefinition] = Field([], max_length=limits.METRICS)
    prior: PriorDefinition = PriorDefinition()
    thresholds: ThresholdsDefinition = ThresholdsDefinition()
    min_units: int = Field(100, ge=0, le=10**9)
    min_days: float | None = Field(
        None, ge=0, le=3650, description="7, or 0 when the window is an hour or less."
    )
    traffic: Share = 1
    audience: Audience | None = None
    layer: LayerDefinition | None = None
    activation_event: Name | None = None
    browser: bool = False
    segments: list[Name] = Field([], max_length=limits.SEGMENT_ATTRIBUTES)
    pins: dict[Unit, Key] = Field({}, max_length=limits.PINS)
    starts_at: AwareDatetime | None = None
    ends_at: AwareDatetime | None = None
    at_end: Literal["stop", "ship_leader"] = "stop"
    ship_on: Literal["winner", "safe_to_ship"] | None = None
    owner: Label = ""
    tags: list[Name] = Field([], max_length=20)
    conclusion: Text = ""
    archived: bool = False

    @field_validator("variants")
    @classmethod
    def _distinct_keys(cls, variants: list[VariantDefinition]) -> list[VariantDefinition]:
        for key in _repeats(variant.key for variant in variants):
            raise ValueError(f"two variants have the key {key!r}; give each its own")
        return variants

    @field_validator("metrics", "guardrails")
    @classmethod
    def _distinct_metrics(cls, metrics: list[MetricDefinition]) -> list[MetricDefinition]:
        if _repeats(metric.model_dump_json() for metric in metrics):
            raise ValueError("the same metric is listed twice")
        return metrics

    @field_validator("segments", "tags")
    @classmethod
    def _once_each(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))

    @field_validator("starts_at", "ends_at")
    @classmethod
    def _near_future(cls, moment: AwareDatetime | None) -> AwareDatetime | None:
        if moment and not 2000 <= moment.year < 2200:
            raise ValueError("must be between the years 2000 and 2200")
        return moment

    @model_validator(mode="after")
    def _defaults(self) -> Self:
        self.name = self.name or self.key
        if self.min_days is None:
            self.min_days = 7 if self.goal.window_hours > 1 else 0
        return self


def _repeats(values: Iterable[Hashable]) -> list[Hashable]:
    return [value for value, count in Counter(values).items() if count > 1]
