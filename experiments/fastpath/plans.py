"""An experiment as the fast path needs it: in memory, unchanging, with its replies ready-made."""

from bisect import bisect_right
from hashlib import blake2b
from itertools import accumulate
from typing import get_args

from msgspec import Raw

from experiments import limits, storage
from experiments.audience import Attributes, Audience
from experiments.fastpath.messages import Allocation, Reason
from experiments.models import Experiment, Variant


def position(salt: bytes, unit: str) -> float:
    """Places a unit in [0, 1): uniformly, and independently for each salt."""
    digest = blake2b(salt + unit.encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48


class Replies:
    """What to say when one variant is served."""

    __slots__ = ("assigned", "forced", "returning")

    def __init__(self, experiment: Experiment, variant: Variant) -> None:
        self.forced = _reply(experiment, variant, "forced")
        self.assigned = _reply(experiment, variant, "assigned")
        self.returning = (
            _reply(experiment, experiment.control, "retired")
            if variant.retired_at
            else _reply(experiment, variant, "sticky")
        )


class Plan:
    def __init__(self, experiment: Experiment) -> None:
        variants = {variant.key: variant for variant in experiment.variants.all()}
        self.id = experiment.id
        self.key = experiment.key
        self.project_id = experiment.project_id
        self.browser = experiment.browser
        self.is_holdout = experiment.is_holdout
        self.is_live = experiment.is_live
        self.is_running = experiment.status == Experiment.Status.RUNNING
        self.is_draft = experiment.status == Experiment.Status.DRAFT
        self.archived = experiment.archived
        self.holdout_id = experiment.holdout_id
        self.layer_id = experiment.layer_id
        self.counts_on_assignment = not experiment.activation_event

        self.by_id = {each.id: Replies(experiment, each) for each in variants.values()}
        self.by_key = {key: self.by_id[variant.id] for key, variant in variants.items()}
        self.pins = {unit: self.by_key[key].forced for unit, key in experiment.pins.items()}
        self.control_key = experiment.control.key
        self.fallback = {
            why: _reply(experiment, experiment.control, why) for why in get_args(Reason)
        }
        shipped = [each for each in variants.values() if each.id == experiment.shipped_variant_id]
        self.when_idle = (
            _reply(experiment, shipped[0], "shipped") if shipped else self.fallback["not_running"]
        )

        audience = experiment.audience and Audience.model_validate(experiment.audience)
        self._matches = audience.matcher() if audience else None
        self._segments: list[str] = experiment.segments
        self._traffic = experiment.traffic
        self._traffic_salt = experiment.traffic_salt.encode()
        self._layer_salt = experiment.layer.salt.encode() if experiment.layer else b""
        self._layer_range = experiment.layer_start, experiment.layer_start + experiment.layer_share

        period = experiment.period
        weights = {key: share for key, share in period.weights.items() if share} if period else {}
        self.period_id = experiment.period_id or 0
        self._variant_salt = experiment.variant_salt.encode()
        self._drawn_ids: list[int] = [variants[key].id for key in weights]
        self._bounds = list(accumulate(weights.values()))[:-1]

    def exclusion(self, unit: str, attributes: Attributes) -> Reason | None:
        """Why a unit with no assignment gets none now."""
        if self._matches and not self._matches(attributes):
            return "not_targeted"
        low, high = self._layer_range
        if self._layer_salt and not low <= position(self._layer_salt, unit) < high:
            return "other_experiment"
        if self._traffic < 1 and position(self._traffic_salt, unit) >= self._traffic:
            return "not_in_traffic"
        return None

    def draw(self, unit: str) -> int:
        """The id of a variant, with the probability of its weight."""
        return self._drawn_ids[bisect_right(self._bounds, position(self._variant_salt, unit))]

    def segments_of(self, attributes: Attributes) -> str:
        if not self._segments:
            return ""
        return storage.as_json({name: _label(attributes.get(name)) for name in self._segments})


def _reply(experiment: Experiment, variant: Variant, reason: Reason) -> Allocation:
    enrolled = reason in ("assigned", "sticky")
    return Allocation(experiment.key, variant.key, Raw(variant.payload.encode()), enrolled, reason)


def _label(value: object) -> str:
    text = value if isinstance(value, str) else "" if value is None else storage.as_json(value)
    return text.replace("\0", "")[: limits.SEGMENT_VALUE_LENGTH]
