"""Oddson's statistics: arrays in, frozen results out. docs/statistics.md explains the methods.

    result = bandit.analyze(units, conversions, mode="earn")  # arrays of shape (periods, variants)
    result.prob_best, result.weights, result.verdict.status

analyze             the goal: posteriors, next weights, verdict, health and guardrails
estimate            any other metric: posteriors and lift
summarize           the verdict as a sentence
should_open_period  whether new weights are worth publishing
segments            lift by segment, pooled
base_rate           what a project's finished experiments say about its next win
simulate            days to a decision and conversions lost, before an experiment starts
"""

from bandit.analysis import Analysis, analyze
from bandit.arrays import Direction, Kind, Mode
from bandit.base_rates import BaseRate, Finished, base_rate, bayes
from bandit.counts import Counts
from bandit.estimates import Estimate, Lift, estimate
from bandit.guardrails import Guardrail, GuardrailFinding
from bandit.health import Health, SampleRatio, sample_ratio
from bandit.integrals import expected_loss, prob_best, prob_best_and_loss
from bandit.planner import Forecast, Plan, simulate
from bandit.posterior import Posterior, curves
from bandit.priors import Prior
from bandit.segmentation import Segment, segments
from bandit.traffic import should_open_period
from bandit.verdicts import Evidence, Reason, Status, Thresholds, Verdict
from bandit.wording import percent, quoted, summarize

__all__ = [
    "Analysis",
    "BaseRate",
    "Counts",
    "Direction",
    "Estimate",
    "Evidence",
    "Finished",
    "Forecast",
    "Guardrail",
    "GuardrailFinding",
    "Health",
    "Kind",
    "Lift",
    "Mode",
    "Plan",
    "Posterior",
    "Prior",
    "Reason",
    "SampleRatio",
    "Segment",
    "Status",
    "Thresholds",
    "Verdict",
    "analyze",
    "base_rate",
    "bayes",
    "curves",
    "estimate",
    "expected_loss",
    "percent",
    "prob_best",
    "prob_best_and_loss",
    "quoted",
    "sample_ratio",
    "segments",
    "should_open_period",
    "simulate",
    "summarize",
]
