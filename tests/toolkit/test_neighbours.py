import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from otdabench.toolkit import neighbours


@pytest.mark.parametrize("count", [60, 2100])  # One block of rows, and two.
def test_neighbours_are_exact_in_tight_clusters_far_apart(count):
    torch.manual_seed(0)
    rows, candidates = torch.randn(2, count, 8) / 10 + 1000 * (torch.arange(count) % 2)[:, None]
    assert np.array_equal(neighbours.nearest(rows, candidates), cdist(rows, candidates).argmin(1))
    assert np.array_equal(neighbours.nearest(rows), cdist(rows, rows).argsort(1)[:, 1])


@pytest.mark.parametrize(("unit", "apart"), [(1, 0), (1, 1e5), (1e-25, 0), (1e25, 0)])
def test_screening_many_candidates_in_float32_loses_none(unit, apart):
    torch.manual_seed(0)
    points = (torch.randn(4800, 64).double() + apart * (torch.arange(4800) % 2)[:, None]) * unit
    rows, candidates = points[:300], points[300:]
    candidates[-300:] = candidates[cdist(rows, candidates).argmin(1)] * (1 + 1e-9 / (1 + apart))
    found = cdist(rows, candidates)
    chosen = found[np.arange(300), neighbours.nearest(rows, candidates)]
    assert chosen == pytest.approx(found.min(1), rel=1e-5 if apart else 1e-13, abs=0)


def test_of_equal_candidates_the_first_is_taken():
    torch.manual_seed(0)
    rows, candidates = torch.randn(100, 8), torch.randn(1500, 8)
    expected = cdist(rows, candidates).argmin(1)
    assert np.array_equal(neighbours.nearest(rows, candidates.repeat(3, 1)), expected)
