import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import bandit
from bandit import Counts

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@st.composite
def tallies(draw):
    """Possible counts, rich in empty cells, extremes and losses."""
    shape = draw(st.tuples(st.integers(0, 4), st.integers(1, 4)))

    def cells(*choices):
        return draw(arrays(float, shape, elements=st.sampled_from(choices), fill=st.nothing()))

    units = cells(0, 0, 1, 7, 300, 10_000, 10**9)
    conversions = np.floor(units * cells(0, 0.001, 0.05, 0.6, 1))
    value, delay = cells(-40, 0, 1e-6, 1, 25, 1e9), cells(0, 0.01, 0.4, 1)
    return Counts(
        units,
        conversions,
        total=conversions * value,
        squares=conversions * value**2,
        late=np.floor((units - conversions) * cells(0, 0.02)),
        delay=conversions * delay,
        delay_squares=conversions * delay**2,
    )


@given(
    tallies(),
    st.sampled_from(["earn", "learn", "fixed"]),
    st.sampled_from(["conversion", "value"]),
    st.sampled_from(["up", "down"]),
)
def test_odd_input_gets_a_finite_answer(counts, mode, kind, direction):
    guardrails = [bandit.Guardrail(counts, "value")] if mode == "learn" else []
    result = bandit.analyze(
        counts, mode=mode, kind=kind, direction=direction, days=3, guardrails=guardrails
    )
    figures = [result.mean, result.interval, result.expected_loss, *result.curves()]
    assert all(np.isfinite(figure).all() for figure in figures)
    assert result.weights.min() > 0
    assert result.weights.sum() == pytest.approx(1)
    assert result.prob_best.sum() == pytest.approx(1)
    lifts = [asdict(lift) for lift in result.lift if lift]
    json.dumps([asdict(result.verdict), lifts, result.gain, result.gain_interval], allow_nan=False)
    assert bandit.summarize(result, "ABCD"[: len(result.mean)], "goal").endswith(".")


@given(tallies(), st.randoms())
def test_the_order_of_periods_and_variants_does_not_matter(counts, random):
    rows, columns = (random.sample(range(size), size) for size in counts.units.shape)
    before = bandit.analyze(counts.units, counts.conversions)
    after = bandit.analyze(counts.units[rows][:, columns], counts.conversions[rows][:, columns])
    assert after.prob_best == pytest.approx(before.prob_best[columns], abs=1e-4)


def test_empty_periods_change_nothing():
    plain = bandit.analyze([[900, 100], [100, 900]], [[50, 4], [9, 70]])
    padded = bandit.analyze(
        [[0, 0], [900, 100], [0, 0], [100, 900]], [[0, 0], [50, 4], [0, 0], [9, 70]]
    )
    assert padded.alpha == pytest.approx(plain.alpha)
    assert padded.weights == pytest.approx(plain.weights)


@pytest.mark.parametrize("rate", [0, 1])
def test_when_nobody_or_everybody_converts_no_variant_is_favoured(rate):
    units = np.array([[500, 500], [200, 200]])
    result = bandit.analyze(units, units * rate)
    assert result.prob_best == pytest.approx([0.5, 0.5])
    assert result.weights == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"conversions": [[1, 11]]}, "more conversions than units in period 0, variant 1"),
        ({"units": [[-1, 10]]}, "units must not be negative"),
        ({"conversions": [[np.nan, 1]]}, "conversions must be finite"),
        ({"units": [[np.inf, 10]]}, "units must be finite"),
        ({"units": [[1e300, 10]]}, "number of units must be at least 0 and at most"),
        ({"conversions": [[1, 1, 1]]}, "conversions has shape"),
        ({"units": [[1, 2], [3]]}, "units must be numbers"),
        ({"units": 5}, r"shape \(periods, variants\)"),
        ({"conversions": None}, "conversions must be given"),
        ({"mode": "greedy"}, "mode must be one of earn, learn, fixed"),
        ({"direction": "left"}, "direction must be one of"),
        ({"kind": "ratio"}, "kind must be one of"),
        ({"kind": "value"}, "needs total and squares"),
        ({"closed": Counts([[11, 10]], [[0, 0]])}, "more closed units than units"),
        ({"closed": Counts([[10, 10]], [[1, 2]])}, "more closed conversions than conversions"),
        ({"period_weights": [[0, 0]]}, "period_weights are all 0"),
        ({"period_weights": [[1, 1, 1]]}, "period_weights has shape"),
        ({"retired": [True, True]}, "every variant is retired"),
        ({"mode": "fixed", "fixed_weights": [0, 0]}, "no traffic"),
        ({"days": float("nan")}, "days must be at least 0"),
    ],
)
def test_impossible_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        bandit.analyze(**{"units": [[10, 10]], "conversions": [[1, 1]]} | change)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bandit.Prior(0, 1), "alpha"),
        (lambda: bandit.Prior.informed(4, 200), "rate"),
        (lambda: bandit.Thresholds(error_rate=0.95), "error_rate"),
        (lambda: Counts([1], [1], total=[1]), "given together"),
        (lambda: Counts([10], [6], late=[5]), "more late conversions than unconverted units"),
        (lambda: Counts([10], [2], delay=[3], delay_squares=[2]), "more delay than conversions"),
        (lambda: bandit.estimate(Counts([9], [1]), closed=Counts([1, 1], [0, 0])), "closed has"),
    ],
)
def test_impossible_settings_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    ("kind", "units", "total", "squares", "message"),
    [
        ("value", 100, 500, 25, "squares are too small for the total in variant 1"),
        ("count", 0, 500, 250_000, "total must be 0 where there are no units"),
    ],
)
def test_impossible_amounts_are_named_for_every_role(kind, units, total, squares, message):
    counts = Counts([100, units], [5, 0], total=[5, total], squares=[5, squares])
    for use in (
        lambda: bandit.analyze(counts, kind=kind),
        lambda: bandit.estimate(counts, kind=kind),
        lambda: bandit.analyze([9, 9], [1, 1], guardrails=[bandit.Guardrail(counts, kind)]),
    ):
        with pytest.raises(ValueError, match=message):
            use()


def test_revenue_events_without_values_get_no_claim_and_no_lift():
    counts = Counts([1e3, 1e6], [50, 6e4], total=[0, 0], squares=[0, 0])
    result = bandit.analyze(counts, kind="value", days=9)
    verdict = result.verdict
    assert (verdict.status, verdict.reason, verdict.days_left) == ("collecting", "no_values", None)
    assert result.lift == (None, None)
    assert "no purchase event has a value" in bandit.summarize(result, "AB", "purchase")
