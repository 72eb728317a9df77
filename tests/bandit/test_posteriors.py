import numpy as np
import pytest
from scipy import stats

import bandit
from bandit import Counts, Prior


def amounts(*variants):
    """One period of a value metric, from each variant's per-unit values."""
    return Counts(
        [len(values) for values in variants],
        [np.count_nonzero(values) for values in variants],
        total=[np.sum(values) for values in variants],
        squares=[np.square(values).sum() for values in variants],
    )


def revenue(rng, units, rate, sigma=1.0):
    return (rng.random(units) < rate) * rng.lognormal(3, sigma, units)


@pytest.mark.parametrize(
    ("prior", "alpha", "beta"),
    [(Prior.uniform(), 1, 1), (Prior.jeffreys(), 0.5, 0.5), (Prior.informed(0.04, 200), 8, 192)],
)
@pytest.mark.parametrize("conversions", [[30, 0], [900, 500]])
def test_one_period_is_the_conjugate_update(prior, alpha, beta, conversions):
    result = bandit.analyze([[1000, 500]], [conversions], prior=prior)
    exact = stats.beta(alpha + np.array(conversions), beta + np.subtract([1000, 500], conversions))
    assert result.alpha == pytest.approx(exact.args[0])
    assert result.beta == pytest.approx(exact.args[1])
    assert result.mean == pytest.approx(exact.mean())
    assert pytest.approx(np.array(exact.interval(0.95))) == result.interval.T
    x, density = result.curves()
    assert pytest.approx(exact.pdf(x.T)) == density.T


def test_a_fixed_split_loses_nothing_by_being_cut_into_periods():
    result = bandit.analyze([[300, 100], [600, 200]], [[30, 20], [10, 3]])
    assert result.alpha == pytest.approx([41, 24])
    assert result.beta == pytest.approx([861, 278])


def test_a_falling_base_rate_does_not_turn_the_ranking_around():
    units = np.array([[5000, 5000], [95_000, 5000]])
    conversions = units * [[0.10, 0.08], [0.05, 0.04]]
    pooled = conversions.sum(axis=0) / units.sum(axis=0)
    result = bandit.analyze(units, conversions)
    assert pooled[1] > pooled[0]
    assert (result.verdict.status, result.verdict.variant) == ("winner", 0)
    assert result.lift[1].estimate == pytest.approx(-0.2, abs=0.005)


def test_traffic_that_swung_completely_is_still_adjusted():
    units = np.array([[1e6, 1000], [1000, 1e6]])
    result = bandit.analyze(units, units * [[0.02, 0.03], [0.2, 0.3]])
    assert result.lift[1].estimate == pytest.approx(0.5, abs=0.02)


def test_traffic_without_a_rival_adds_no_certainty():
    together = bandit.analyze([[2000, 2000]], [[100, 110]])
    then_alone = bandit.analyze([[2000, 2000], [1e6, 0]], [[100, 110], [50_000, 0]])
    assert then_alone.lift[1].error == pytest.approx(together.lift[1].error, rel=0.35)
    assert then_alone.prob_best == pytest.approx(together.prob_best, abs=0.08)


def test_a_late_variant_is_not_punished_for_its_open_windows():
    units = [[10_000, 10_000, 0], [3000, 3000, 3000]]
    result = bandit.analyze(units, [[500, 500, 0], [45, 45, 45]])
    assert result.mean[2] == pytest.approx(result.mean[0], rel=0.03)
    assert result.weights[2] > 0.3


def test_drift_in_a_rate_near_one():
    units = np.array([[9000, 1000], [1000, 9000]])
    result = bandit.analyze(units, units * [[0.99, 0.99], [0.9, 0.9]])
    assert result.prob_best == pytest.approx([0.5, 0.5], abs=0.02)


def test_variants_that_never_ran_together_are_not_ranked():
    units = [[9000, 9000, 0, 0], [0, 0, 9000, 9000]]
    result = bandit.analyze(units, [[100, 300, 0, 0], [0, 0, 2000, 2000]])
    assert result.prob_best == pytest.approx([0, 0.5, 0.25, 0.25], abs=1e-6)
    assert result.lift[2:] == (None, None)
    assert (result.verdict.status, result.verdict.reason) == ("collecting", "not_compared")


def test_when_less_is_better_the_lowest_rate_leads():
    down = bandit.analyze([[5000, 5000]], [[500, 350]], direction="down")
    mirrored = bandit.analyze([[5000, 5000]], [[4500, 4650]])
    assert down.prob_best == pytest.approx(mirrored.prob_best)
    assert down.expected_loss == pytest.approx(mirrored.expected_loss)
    assert (down.verdict.status, down.verdict.variant) == ("winner", 1)
    assert down.lift[1].estimate == pytest.approx(-0.3, abs=0.002)


@pytest.mark.parametrize(
    ("kind", "draw"),
    [
        ("value", lambda rng: revenue(rng, 100_000, 0.05)),
        ("value", lambda rng: rng.normal(100, 1, 5000)),
        ("value", lambda rng: rng.normal(-3, 10, 5000)),
        ("count", lambda rng: rng.poisson(3, 5000)),
    ],
)
def test_amounts_agree_with_the_central_limit_theorem(kind, draw):
    rng = np.random.default_rng(1)
    samples = [draw(rng), draw(rng)]
    result = bandit.estimate(amounts(*samples), kind=kind)
    errors = stats.sem(samples, axis=1)
    assert result.mean == pytest.approx(np.mean(samples, axis=1), abs=0.1 * errors[0])
    assert np.ptp(result.interval, axis=1) == pytest.approx(2 * 1.96 * errors, rel=0.15)


def test_the_currency_does_not_matter():
    rng = np.random.default_rng(2)
    a, b = revenue(rng, 20_000, 0.05), revenue(rng, 20_000, 0.06)
    euros, yen = (bandit.analyze(amounts(a * x, b * x), kind="value") for x in (1, 160))
    assert yen.weights == pytest.approx(euros.weights)
    assert yen.verdict.evidence.e_value == pytest.approx(euros.verdict.evidence.e_value)


def test_one_huge_order_decides_nothing():
    rng = np.random.default_rng(3)
    a, b = revenue(rng, 20_000, 0.05), revenue(rng, 20_000, 0.05)
    b[0] = 1e6
    result = bandit.analyze(amounts(a, b), kind="value")
    assert result.verdict.status == "leading"
    assert result.weights.min() > 0.2


def test_revenue_is_adjusted_for_drift_too():
    units = np.array([[50_000, 5000], [5000, 50_000]])
    orders = units * [[0.02], [0.08]]
    counts = Counts(units, orders, total=30 * orders, squares=1500 * orders)
    assert bandit.analyze(counts, kind="value").lift[1].estimate == pytest.approx(0, abs=0.005)


def test_a_leader_that_hangs_on_the_prior_is_pointed_out():
    units, conversions = [[20, 2000]], [[3, 120]]
    assert bandit.analyze(
        units, conversions, prior=Prior.informed(0.04, 200)
    ).health.prior_sensitive
    assert not bandit.analyze(units, conversions).health.prior_sensitive
    assert bandit.analyze([[100, 50_000]], [[0, 50]]).health.prior_sensitive


def test_a_variant_without_units_does_not_make_the_prior_matter():
    result = bandit.analyze([[900, 900, 0]], [[40, 70, 0]], prior=Prior.informed(0.04, 200))
    assert not result.health.prior_sensitive


def test_gain_is_what_an_even_split_would_have_missed():
    units = np.array([[100_000, 100_000], [10_000, 190_000]])
    result = bandit.analyze(units, units * [0.05, 0.08])
    assert result.gain == pytest.approx(90_000 * 0.03, rel=0.02)
    assert result.gain_interval[0] < 2700 < result.gain_interval[1]
    assert bandit.analyze(units, units * [0.08, 0.05], direction="down").gain > 2600
