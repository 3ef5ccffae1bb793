import math
from itertools import permutations

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from otdabench.toolkit.monotonicity import is_monotone, lemma_bound


@given(st.integers(0, 999), st.floats(0, 1))
def test_monotone_means_that_no_reordering_is_cheaper(seed, noise):
    random = torch.Generator().manual_seed(seed)
    rows = torch.randn(5, 2, generator=random).double()
    cost = torch.cdist(rows, rows + noise * torch.randn(5, 2, generator=random)).square()
    cheapest = min(float(cost[range(5), order].sum()) for order in permutations(range(5)))
    assert is_monotone(cost) == (float(cost.trace()) <= cheapest + 1e-12)


@given(st.integers(0, 999), st.integers(1, 8), st.sampled_from([0.0, 1e4]))
def test_the_bound_is_half_the_least_gap_between_distinct_rows(seed, count, offset):
    rows = torch.randn(count, 3, generator=torch.Generator().manual_seed(seed)) + offset
    expected = pdist(rows.double()).min(initial=math.inf) / 2
    assert lemma_bound(rows.repeat(2, 1)) == pytest.approx(expected, rel=1e-12)
