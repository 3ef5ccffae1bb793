import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from otdabench.report import statistics
from otdabench.report.statistics import Draw
from tests.report import simulation

scores = st.lists(st.integers(0, 1000).map(lambda n: n / 10), min_size=2, max_size=8)


@given(scores, scores)
def test_tests_intervals_and_ranks_agree_with_scipy(first, second):
    a, b = ({Draw(0, seed): x for seed, x in enumerate(side)} for side in (first, second))
    shared = min(len(a), len(b))
    assert statistics.ranks(first) == list(stats.rankdata(-np.array(first)))
    if np.ptp(np.subtract(first[:shared], second[:shared])) > 1e-6:
        expected = stats.ttest_rel(first[:shared], second[:shared], alternative="greater")
        assert statistics.paired(a, b).p == pytest.approx(expected.pvalue)
    if np.ptp(first) and np.ptp(second):
        expected = stats.ttest_ind(first, second, equal_var=False, alternative="greater")
        assert statistics.unpaired(a, b).p == pytest.approx(expected.pvalue)
        low, high = stats.ttest_1samp(first, 0).confidence_interval()
        assert statistics.estimate(a).reach() == pytest.approx((high - low) / 2)


@given(scores, st.integers(2, 5), st.booleans())
def test_repeating_a_factor_that_changes_nothing_adds_no_certainty(values, copies, swapped):
    once = {Draw(0, n): x for n, x in enumerate(values)}
    repeated = {
        Draw(n, copy) if swapped else Draw(copy, n): x
        for n, x in enumerate(values)
        for copy in range(copies)
    }
    assert statistics.deviation(repeated) == pytest.approx(np.std(values, ddof=1), abs=1e-9)
    expected = statistics.estimate(once).reach()
    assert statistics.estimate(repeated).reach() == pytest.approx(expected, abs=1e-9)


def test_the_squared_deviation_of_crossed_draws_is_unbiased():
    random = np.random.default_rng(0)
    squares = [statistics.deviation(simulation.noisy(random, 3, 4)) ** 2 for _ in range(3000)]
    assert np.mean(squares) == pytest.approx(simulation.NOISE**2, rel=0.04)


@pytest.mark.parametrize(("models", "seeds"), [(1, 2), (1, 5), (2, 2), (3, 5), (5, 3), (3, 10)])
def test_intervals_cover_the_true_mean(models, seeds):
    assert simulation.covered(models, seeds, trials=1000) >= 0.93


@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
def test_a_much_worse_method_is_seldom_bold_and_a_large_fall_seldom_passes(seeds):
    assert simulation.bold(1, seeds, gap=5, trials=500) <= 0.05
    assert simulation.gate_fails(1, seeds, fall=10, trials=20, results=5) >= 0.95
