"""The paired comparison, against SciPy and against simulated trials."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from geoentropy_ros.experiments.trials.paired import further_rounds, holm, mcnemar_p


@given(st.integers(0, 200), st.integers(1, 200))
def test_mcnemar_is_the_binomial_test_of_the_rounds_that_differ(wins, losses):
    expected = stats.binomtest(wins, wins + losses).pvalue
    assert mcnemar_p(wins, losses) == mcnemar_p(losses, wins) == pytest.approx(expected)


def test_known_values():
    assert mcnemar_p(0, 0) == 1
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([]) == []
    assert further_rounds(5, 0, 5) == 1
    assert further_rounds(4, 4, 20) is None
    assert further_rounds(41, 40, 200) is None


def test_equal_checkpoints_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    plain = corrected = 0
    for _ in range(1000):
        successes = rng.random((5, 60)) < rng.uniform(0.1, 0.9, 60)  # placements differ in ease
        p = [mcnemar_p((a & ~b).sum(), (b & ~a).sum()) for a, b in combinations(successes, 2)]
        plain, corrected = plain + (min(p) <= 0.05), corrected + (min(holm(p)) <= 0.05)
    assert corrected <= 50 < 100 < plain


@pytest.mark.parametrize(
    ("wins", "losses", "rounds", "alpha"), [(9, 3, 40, 0.05), (3, 0, 10, 0.05), (4, 8, 20, 0.0167)]
)
def test_the_further_rounds_decide_four_times_in_five(wins, losses, rounds, alpha):
    more = further_rounds(wins, losses, rounds, alpha)
    shares = np.array([wins, losses, rounds - wins - losses]) / rounds

    def power(count):
        draws = np.random.default_rng(0).multinomial(count, shares, 20_000)[:, :2] + (wins, losses)
        return np.mean(2 * stats.binom.cdf(draws.min(1), draws.sum(1), 0.5) <= alpha)

    assert power(more - 1) - 0.01 < 0.8 < power(more) + 0.01
