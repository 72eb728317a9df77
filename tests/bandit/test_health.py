import numpy as np

import bandit
from bandit import Counts


def test_a_variant_without_its_units_raises_the_alarm():
    result = bandit.analyze([[0, 500, 500]], [[0, 20, 90]], period_weights=[[1 / 3] * 3])
    assert (result.verdict.status, result.verdict.reason) == ("unhealthy", "sample_ratio")
    assert result.health.sample_ratio.variant == 0


def test_counts_that_follow_moving_weights_raise_none():
    units = [[5030, 4970], [8985, 1015]]
    followed = bandit.sample_ratio(units, [[0.5, 0.5], [0.9, 0.1]])
    assert not followed.failed
    assert followed.expected.tolist() == [14_000, 6000]
    assert bandit.sample_ratio(units, [[0.5, 0.5]] * 2).failed


def test_losing_two_in_a_hundred_is_found():
    assert bandit.sample_ratio([200_000, 196_000], [1, 1]).failed


def test_the_e_value_of_sound_traffic_averages_one():
    rng = np.random.default_rng(0)
    weights = np.array([[0.5, 0.3, 0.2], [0.02, 0.98, 0]])
    runs = [bandit.sample_ratio(rng.multinomial(20, weights), weights) for _ in range(2000)]
    assert abs(np.mean([run.e_value for run in runs]) - 1) < 0.03


def test_many_late_conversions_are_reported():
    health = bandit.analyze(Counts([1000, 1000], [60, 60], late=[40, 40])).health
    assert (health.late_share, health.many_late, health.late_differs) == (0.4, True, False)


def test_a_blast_that_outran_its_outcomes_is_reported():
    blast = np.array([[50_000, 50_000], [10, 900]])
    assert bandit.analyze(blast, blast * 0.1, days=1).health.enrolled_blind
    assert not bandit.analyze(blast[::-1], blast[::-1] * 0.1, days=1).health.enrolled_blind
    assert not bandit.analyze(blast, blast * 0.1, "fixed", days=1).health.enrolled_blind
