import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betaln

import bandit

REFERENCE = json.loads((Path(__file__).parents[1] / "data" / "prob_best.json").read_text())

shapes = st.floats(-1.5, 8).map(lambda power: 10**power)
arms = st.lists(st.tuples(shapes, shapes), min_size=2, max_size=8).map(lambda arm: np.array(arm).T)


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: case["name"])
def test_reference_values(case):
    alpha, beta = case["alpha"], case["beta"]
    assert bandit.prob_best(alpha, beta) == pytest.approx(case["prob_best"], abs=1e-9)
    assert bandit.expected_loss(alpha, beta) == pytest.approx(case["expected_loss"], abs=1e-9)


@given(st.floats(0.01, 500), st.floats(0.01, 20_000), st.integers(1, 500), st.floats(0.01, 20_000))
def test_a_pair_matches_the_closed_form(a0, b0, a1, b1):
    i = np.arange(a1)
    terms = betaln(a0 + i, b0 + b1) - np.log(b1 + i) - betaln(1 + i, b1) - betaln(a0, b0)
    assert bandit.prob_best([a0, a1], [b0, b1])[1] == pytest.approx(np.exp(terms).sum(), abs=1e-9)


@pytest.mark.parametrize("alpha", [[1e-4, 3e-4], [0.01, 0.02, 0.5], [1, 2, 3], [7] * 300])
def test_power_laws_win_in_proportion_to_their_exponents(alpha):
    alpha = np.array(alpha)
    chances, loss = bandit.prob_best_and_loss(alpha, np.ones(len(alpha)))
    assert chances == pytest.approx(alpha / alpha.sum(), abs=1e-9)
    assert loss == pytest.approx(alpha.sum() / (alpha.sum() + 1) - alpha / (alpha + 1), abs=1e-9)


def test_the_rarest_of_events_are_exponential():
    assert bandit.prob_best([1, 1], [1e12, 3e12]) == pytest.approx([0.75, 0.25], abs=1e-9)


@given(arms)
def test_probabilities_sum_to_one_and_follow_their_variants(pairs):
    chances, loss = bandit.prob_best_and_loss(*pairs)
    assert chances.sum() == pytest.approx(1)
    assert min(chances.min(), loss.min()) >= 0
    assert bandit.prob_best(*pairs[:, ::-1])[::-1] == pytest.approx(chances, abs=1e-9)


@given(arms)
def test_swapping_success_and_failure_swaps_a_pair(pairs):
    alpha, beta = pairs[:, :2]
    assert bandit.prob_best(beta, alpha)[0] == pytest.approx(
        bandit.prob_best(alpha, beta)[1], abs=1e-8
    )


@given(arms, st.floats(0.1, 100))
def test_more_conversions_never_hurt(pairs, more):
    alpha, beta = pairs
    before = bandit.prob_best(alpha, beta)[0]
    alpha[0] += more
    assert bandit.prob_best(alpha, beta)[0] >= before - 1e-9


@pytest.mark.parametrize(
    ("alpha", "beta", "message"),
    [
        ([1, 0], [1, 1], "above 0"),
        ([1, -1], [1, 1], "alpha must not be negative"),
        ([1, 1], [1, np.nan], "beta must be finite"),
        ([1, 1], [1], "beta has shape"),
        ([], [], "one number per variant"),
    ],
)
def test_impossible_parameters_are_named(alpha, beta, message):
    with pytest.raises(ValueError, match=message):
        bandit.prob_best(alpha, beta)
