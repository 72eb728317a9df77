import numpy as np
import pytest

import bandit
from bandit import Finished


@pytest.mark.parametrize(
    ("prior", "if_true", "if_false", "posterior"),
    [
        (0.001, 0.99, 0.01, 0.090164),
        (0.005, 0.99, 0.05, 0.090494),
        (0.2, 0.6, 0.05, 0.75),
        (0.01, 0.95, 0.05, 0.161017),
        (0.1, 0.8, 0.025, 0.780488),
    ],
)
def test_worked_examples(prior, if_true, if_false, posterior):
    assert bandit.bayes(prior, if_true, if_false) == pytest.approx(posterior, abs=5e-7)


def test_each_posterior_is_the_next_prior():
    twice = bandit.bayes(bandit.bayes(0.001, 0.99, 0.01), 0.99, 0.01)
    assert twice == pytest.approx(0.907500, abs=5e-7)
    assert bandit.bayes(twice, 0.99, 0.01) == pytest.approx(0.998971, abs=5e-7)


def test_without_a_history_one_idea_in_ten_works():
    default = bandit.base_rate([])
    assert default.experiments == 0
    assert default.chance_real == pytest.approx(0.780488, abs=5e-7)


def test_a_long_history_recovers_the_true_win_rate():
    # 30% of ideas work: 80% of those are declared, and 2.5% of the others.
    history = [Finished(won=number < 515) for number in range(2000)]
    assert bandit.base_rate(history).win_rate == pytest.approx(0.3, abs=0.002)


def test_only_tests_that_could_have_found_a_win_lower_the_rate():
    assert bandit.base_rate([Finished(False, [(0.0, 0.01)])] * 30).win_rate < 0.03
    assert bandit.base_rate([Finished(False, [(0.0, 0.3)])] * 30).win_rate > 0.095


@pytest.mark.parametrize("spread", [0.02, 0.2])
def test_shrinking_undoes_the_winners_curse(spread):
    rng = np.random.default_rng(0)
    true = rng.normal(0, spread, 3000)
    measured = rng.normal(true, 0.04)
    learnt = bandit.base_rate([Finished(False, [(lift, 0.04)]) for lift in np.expm1(measured)])
    wins = measured > 0.08
    expected = learnt.shrink(measured[wins], np.full(wins.sum(), 0.04))
    assert expected.mean() == pytest.approx(true[wins].mean(), abs=0.012)


def test_a_huge_lift_that_is_well_measured_is_believed():
    lift = bandit.analyze([[500, 500]], [[50, 250]]).lift[1]
    assert lift.shrunken == pytest.approx(4, rel=0.05)
