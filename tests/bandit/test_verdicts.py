import numpy as np
import pytest
from scipy import integrate, stats

import bandit
from bandit import Counts, Guardrail, Thresholds, Verdict

NAMES = ["Blue", "Green", "Red"]
CLEAR = ([[10_000, 10_000]], [[500, 700]])


def said(result):
    return bandit.summarize(result, NAMES[: len(result.mean)], "purchase")


@pytest.mark.parametrize(
    ("units", "conversions", "status", "variant", "words"),
    [
        ([50, 50], [5, 30], "collecting", None, "enough units"),
        ([900, 900], [2, 9], "collecting", None, "too few"),
        ([10_000, 10_000], [500, 520], "leading", 1, "“Green” is ahead"),
        ([2000, 2000], [90, 125], "leading", 1, "could still be chance"),
        ([10_000, 10_000], [500, 570], "safe_to_ship", 1, "not proven better"),
        ([10_000, 10_000], [500, 700], "winner", 1, "“Green” is the winner"),
        ([10_000, 10_000], [700, 500], "winner", 0, "“Blue” is the winner"),
        ([10_000] * 3, [500, 700, 695], "leading", 1, "“Green” is ahead"),
        ([5e6, 5e6], [250_000, 250_100], "no_difference", None, "other grounds"),
    ],
)
def test_each_status(units, conversions, status, variant, words):
    result = bandit.analyze([units], [conversions])
    assert (result.verdict.status, result.verdict.variant) == (status, variant)
    assert words in said(result)


def test_the_e_value_is_a_mixture_over_the_hypergeometric_score():
    draw = stats.hypergeom(20_000, 1100, 10_000)
    excess, variance = 600 - draw.mean(), draw.var()
    mixture, _ = integrate.quad(
        lambda x: np.exp(x * excess - x * x * variance / 2) * stats.halfnorm.pdf(x, scale=0.2), 0, 2
    )
    evidence = bandit.analyze([[10_000, 10_000]], [[500, 600]]).verdict.evidence
    assert evidence.e_values == (pytest.approx(mixture), None)


def test_only_closed_windows_count():
    result = bandit.analyze(*CLEAR, closed=Counts([[1000, 1000]], [[60, 50]]))
    assert result.prob_best[1] > 0.99
    assert (result.verdict.status, result.verdict.variant) == ("leading", 0)
    assert result.verdict.evidence.conversions == (60, 50)


def test_min_days_hold_even_a_clear_winner():
    verdict = bandit.analyze(*CLEAR, days=2, min_days=7).verdict
    assert (verdict.status, verdict.reason, verdict.days_left) == ("collecting", "min_days", 5)
    assert bandit.analyze(*CLEAR, days=7, min_days=7).verdict.status == "winner"


def test_teams_set_the_thresholds():
    def status(conversions, **thresholds):
        result = bandit.analyze([[10_000] * 2], [conversions], thresholds=Thresholds(**thresholds))
        return result.verdict.status

    assert status([500, 600]) == "winner"
    assert status([500, 600], error_rate=0.01) == "safe_to_ship"
    assert status([500, 570], min_conversions=2000) == "leading"
    assert status([500, 520], risk=0.02) == "safe_to_ship"
    assert status([500, 500], min_effect=0.25) == "no_difference"


@pytest.mark.parametrize(
    ("conversions", "kept", "fresh"),
    [([500, 550], "safe_to_ship", "leading"), ([500, 585], "winner", "safe_to_ship")],
)
def test_a_claim_outlasts_a_small_setback(conversions, kept, fresh):
    def status(previous):
        return bandit.analyze([[10_000] * 2], [conversions], previous=previous).verdict.status

    assert status(Verdict(kept, 1)) == kept
    assert status(None) == status(Verdict(kept, 0)) == fresh


def test_no_difference_is_not_inherited_as_safe_to_ship():
    result = bandit.analyze([[10_000] * 2], [[500, 550]], previous=Verdict("no_difference"))
    assert result.verdict.status == "leading"


def test_the_time_to_a_winner_is_when_the_same_rates_would_prove_it():
    def after(days):
        units = np.full((1, 2), 2000 * days)
        return bandit.analyze(units, units * [0.05, 0.056], "fixed", days=days).verdict

    left = after(5).days_to_winner
    assert after(5 + 0.8 * left).status != "winner"
    assert after(5 + 1.2 * left).status == "winner"


def test_before_any_window_closes_the_wait_is_the_window():
    nothing = Counts([[0, 0]], [[0, 0]])
    verdict = bandit.analyze(*CLEAR, closed=nothing, days=1, window_days=3).verdict
    assert verdict.status == "collecting"
    assert verdict.days_to_winner == pytest.approx(3, abs=0.01)


def test_late_conversions_that_would_close_the_gap_hold_the_verdict():
    held = bandit.analyze(Counts(*CLEAR, late=[[210, 10]]))
    assert (held.verdict.status, held.verdict.reason) == ("leading", "late_conversions")
    assert held.health.late_differs
    assert "longer window" in said(held)
    for harmless in ([[100, 140]], [[0, 200]], [[15, 0]]):
        assert bandit.analyze(Counts(*CLEAR, late=harmless)).verdict.status == "winner"


def test_delays_that_press_on_the_window_hold_it_before_any_late_conversion():
    def verdict(means, **options):
        delay = np.array(CLEAR[1]) * means
        counts = Counts(*CLEAR, delay=delay, delay_squares=1.5 * delay * means)
        return bandit.analyze(counts, **options).verdict

    assert verdict([0.42, 0.1]).reason == "late_conversions"
    assert verdict([0.42, 0.1], direction="down").reason == "late_conversions"
    assert verdict([0.1, 0.02]).status == verdict([0.42, 0.42]).status == "winner"


def test_a_variant_that_harms_a_guardrail_is_never_recommended():
    units = [[10_000] * 3]
    refunds = Guardrail(Counts(units, [[100, 105, 220]]), direction="down")
    result = bandit.analyze(units, [[500, 700, 900]], guardrails=[refunds])
    assert result.harmed.tolist() == [False, False, True]
    assert (result.verdict.status, result.verdict.variant) == ("winner", 1)
    assert result.weights[2] < 0.005
    assert said(result).endswith("guardrail: “Red”.")


def test_a_flagged_variant_stays_flagged_on_weaker_evidence():
    def harmed(flagged):
        guardrail = Guardrail(Counts(CLEAR[0], [[600, 515]]), flagged=flagged)
        return bandit.analyze(*CLEAR, guardrails=[guardrail]).harmed.tolist()

    assert harmed([]) == [False, False]
    assert harmed([1]) == [False, True]


def test_the_control_alone_is_no_winner():
    result = bandit.analyze(*CLEAR, guardrails=[Guardrail(Counts(CLEAR[0], [[900, 500]]))])
    assert (result.verdict.status, result.verdict.variant) == ("leading", 0)
    assert "only variant" in said(result)


def test_no_claim_once_events_have_stopped():
    result = bandit.analyze(*CLEAR, events_stopped=True)
    assert (result.verdict.status, result.verdict.variant) == ("unhealthy", None)


def test_a_right_to_left_name_cannot_reorder_the_sentence():
    result = bandit.analyze([[10_000, 10_000]], [[500, 700]])
    sentence = bandit.summarize(result, ["Blue", "ירוק"], "purchase")
    assert sentence.startswith("“\u2068ירוק\u2069” is the winner")
    assert sentence.endswith("against “Blue”.")
