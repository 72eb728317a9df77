import numpy as np
import pytest

import bandit
from bandit import Counts
from bandit.traffic import second_choice


def test_a_hopeless_variant_keeps_only_the_floor():
    result = bandit.analyze([[10_000, 10_000]], [[0, 500]])
    assert result.prob_best[0] < 1e-9
    assert result.weights == pytest.approx([0.0025, 0.9975])


def test_the_floors_fit_however_many_variants_there_are():
    weights = bandit.analyze([[5000] * 200], [[900] + [50] * 199]).weights
    assert weights[0] > 0.99
    assert weights.min() > 0


@pytest.mark.parametrize("mode", ["earn", "learn"])
@pytest.mark.parametrize(
    ("units", "conversions"), [([99, 500, 500], [0, 50, 200]), ([900, 900, 900], [0, 4, 25])]
)
def test_weights_stay_even_while_warming_up(mode, units, conversions):
    assert bandit.analyze([units], [conversions], mode).weights == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize("its_units", [0, 99])
def test_a_newcomer_gets_an_even_share_while_the_others_stay_steered(its_units):
    units = [[5000, 5000, 0], [100, 100, its_units]]
    weights = bandit.analyze(units, [[100, 500, 0], [2, 10, 0]]).weights
    assert weights == pytest.approx([0, 2 / 3, 1 / 3], abs=0.005)


def test_a_retired_variant_gets_nothing_and_cannot_lead():
    result = bandit.analyze([[5000] * 3], [[250, 250, 900]], retired=[False, False, True])
    assert result.weights == pytest.approx([0.5, 0.5, 0])
    assert result.prob_best == pytest.approx([0.5, 0.5, 0])
    assert result.verdict.evidence.e_value_needed == 60


def test_fixed_weights_are_kept_whatever_the_data():
    options = {"mode": "fixed", "fixed_weights": [30, 10, 60], "retired": [0, 0, 1]}
    weights = bandit.analyze([[5000] * 3], [[10, 900, 5]], **options).weights
    assert weights == pytest.approx([0.75, 0.25, 0])


def test_learn_keeps_half_of_the_traffic_for_challengers():
    weights = bandit.analyze([[9000] * 3], [[300, 560, 700]], "learn").weights
    assert weights == pytest.approx([0, 0.5, 0.5], abs=0.01)


def test_the_second_choice_is_a_redraw():
    # The first draw is 1 or 2, and the redraw then lands on 0 with 5/7 or 5/8.
    assert second_choice(np.array([0.5, 0.3, 0.2]))[0] == pytest.approx(0.3 * 5 / 7 + 0.2 * 5 / 8)


def test_a_variant_that_only_converts_sooner_does_not_take_the_traffic():
    units = [[9000, 9000], [9000, 9000]]
    conversions = np.array([[450, 450], [100, 440]])
    delays = np.array([0.3, 0.05])
    timed = Counts(
        units, conversions, delay=conversions * delays, delay_squares=2 * conversions * delays**2
    )
    closed = Counts([[9000, 9000], [0, 0]], [[450, 450], [0, 0]])
    result = bandit.analyze(timed, closed=closed)
    assert result.health.speed_differs
    assert result.weights == pytest.approx([0.5, 0.5])
    assert bandit.estimate(timed, closed=closed).lift[1].estimate == pytest.approx(0)
    assert bandit.analyze(units, conversions, closed=closed).weights[1] > 0.99


def test_seconds_sooner_in_a_window_of_days_do_not_stop_the_steering():
    conversions, delays = np.array([5000, 6000]), np.array([2e-4, 1e-4])
    timing = {"delay": conversions * delays, "delay_squares": 2 * conversions * delays**2}
    result = bandit.analyze(
        Counts([1e5, 1e5], conversions, **timing), closed=Counts([0, 0], [0, 0])
    )
    assert result.weights[1] > 0.99


@pytest.mark.parametrize(
    ("proposed", "period_units", "total_units", "opens"),
    [
        ([0.7, 0.3], 50, 400, True),
        ([0.7, 0.3], 49, 400, False),
        ([0.7, 0.3], 1999, 100_000, False),
        ([0.51, 0.49], 100_000, 100_000, False),
        ([1, 0], 0, 400, True),
        ([0.4, 0.3, 0.3], 0, 400, True),
    ],
)
def test_when_a_period_opens(proposed, period_units, total_units, opens):
    sizes = {"period_units": period_units, "total_units": total_units}
    assert bandit.should_open_period([0.5, 0.5], proposed, **sizes) is opens


def test_restless_weights_make_hundreds_of_periods_for_a_billion_units():
    periods, total, in_period = 1, 0.0, 0.0
    while total < 1e9:
        step = max(1, total / 1000)
        total, in_period = total + step, in_period + step
        if bandit.should_open_period(
            [0.9, 0.1], [0.1, 0.9], period_units=in_period, total_units=total
        ):
            periods, in_period = periods + 1, 0
    assert 500 < periods <= 700
