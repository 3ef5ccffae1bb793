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
