import numpy as np
import pytest

import bandit
from bandit import Counts


def test_a_small_segment_is_pooled_toward_the_rest():
    large = [Counts([20_000, 20_000], [1000, 1100])] * 5
    *_, small = bandit.segments([*large, Counts([100, 100], [3, 9])])
    assert small.lift[1].estimate > 1
    assert small.lift[1].shrunken == pytest.approx(0.1, abs=0.02)
    assert small.highlighted == (False, False)


def test_a_real_difference_stands_out():
    alike = [Counts([20_000, 20_000], [1000, 1000])] * 9
    *others, odd = bandit.segments([*alike, Counts([20_000, 20_000], [1000, 1500])])
    assert odd.highlighted == (False, True)
    assert odd.lift[1].shrunken == pytest.approx(0.5, abs=0.07)
    assert not any(other.highlighted[1] for other in others)


def test_twenty_slices_of_noise_yield_no_discovery():
    rng = np.random.default_rng(0)
    discoveries = 0
    for _ in range(100):
        units = rng.poisson(20_000 / np.arange(1, 21)[:, None] ** 1.5 * [0.1, 0.9])
        found = bandit.segments(list(map(Counts, units, rng.binomial(units, 0.05), strict=True)))
        discoveries += any(segment.highlighted[1] for segment in found)
    assert discoveries <= 5


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_empty_and_lone_segments():
    cases = [Counts([0, 0], [0, 0]), Counts([9, 0], [3, 0]), Counts([500, 500], [20, 40])]
    empty, one_sided, lone = bandit.segments(cases)
    assert empty.lift == one_sided.lift == (None, None)
    assert lone.lift[1].shrunken == pytest.approx(lone.lift[1].estimate)
    assert not lone.highlighted[1]
    assert bandit.segments(cases[:1])[0].lift == (None, None)
    assert bandit.segments([]) == ()
