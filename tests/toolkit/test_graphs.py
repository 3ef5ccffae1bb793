import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from otdabench.toolkit.graphs import RandomWalk


def unit_rows(count, seed):
    return normalize(np.random.default_rng(seed).normal(size=(count, 5)) + 1)


def chosen_edges(points, neighbours, rows=None):
    chosen = NearestNeighbors(n_neighbors=neighbours).fit(points).kneighbors_graph(rows).toarray()
    cosines = (points if rows is None else rows) @ points.T
    return chosen * (cosines.clip(0) ** 2 + 1e-6)


@given(st.sampled_from([2, 9, 600]), st.integers(1, 12), st.integers(0, 99))
def test_a_step_follows_scikit_learns_neighbours(count, neighbours, seed):
    points, rows, values = unit_rows(count, seed), unit_rows(7, seed + 1), unit_rows(count, 200)
    walk = RandomWalk(torch.tensor(points), neighbours)
    neighbours = min(neighbours, count - 1)
    edges = chosen_edges(points, neighbours)
    assert np.allclose(walk.step(torch.tensor(values)), normalize(edges + edges.T, "l1") @ values)
    entering = normalize(chosen_edges(points, neighbours, rows), "l1") @ values
    assert np.allclose(walk.step_from(torch.tensor(rows), torch.tensor(values)), entering)


def test_a_lone_point_steps_to_itself():
    values = torch.tensor([[3.0, 4.0]])
    assert torch.equal(RandomWalk(values / 5, 12).step(values), values)
