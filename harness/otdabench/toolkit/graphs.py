"""Nearest-neighbour graphs."""

import torch
from torch import Tensor
from torch.nn import functional as F

from otdabench.api.distances import Distances
from otdabench.api.matrices import sparse, sparse_product

_LEAST_WEIGHT = 1e-6


def laplacian(points: Tensor, neighbours: int) -> Tensor:
    """The sparse Laplacian of a graph in which each point's nearest others get half an edge."""
    count = len(points)
    neighbours = min(neighbours, count - 1)
    heads = Distances(points).nearest(None, neighbours)[1].flatten()
    tails = torch.arange(count, device=points.device).repeat_interleave(neighbours)
    ends, others = torch.cat([heads, tails]), torch.cat([tails, heads])
    places = torch.stack([ends.repeat(2), torch.cat([ends, others])])
    halves = torch.full_like(ends, 0.5, dtype=torch.float64)
    values = torch.cat([halves, -halves])
    return torch.sparse_coo_tensor(places, values, (count, count), check_invariants=True).coalesce()


class RandomWalk:
    """A walk among points of unit length, along edges to and from each one's nearest others.

    An edge weighs its squared cosine, and twice that if both ends chose it.
    """

    def __init__(self, points: Tensor, neighbours: int) -> None:
        count = len(points)
        self._distances, self._neighbours = Distances(points), max(1, min(neighbours, count - 1))
        distances, heads = self._distances.nearest(None, self._neighbours)
        tails = torch.arange(count, device=points.device)[:, None]
        both_ways = torch.cat([tails * count + heads, heads * count + tails]).flatten()
        places, edge = both_ways.unique(return_inverse=True)
        weights = _weights(distances).flatten().repeat(2)
        weights = weights.new_zeros(len(places)).index_add_(0, edge, weights)
        degrees = weights.new_zeros(count).index_add_(0, places // count, weights)
        self._chances = sparse(places, weights / degrees[places // count], (count, count))

    def step(self, values: Tensor) -> Tensor:
        """For each point, the mean of its neighbours' rows of `values`."""
        return sparse_product(self._chances, values)

    def propagate(self, values: Tensor, share: float, steps: int, fixed: int = 0) -> Tensor:
        """Label propagation: each step takes this `share` of a point's values from its neighbours.

        The first `fixed` points keep theirs.
        """
        spread = values
        for _ in range(steps):
            spread = values.lerp(self.step(spread), share)
            spread[:fixed] = values[:fixed]
        return spread

    def step_from(self, rows: Tensor, values: Tensor) -> Tensor:
        """The same for unit rows outside the graph, each over its nearest points."""
        distances, found = self._distances.nearest(rows, self._neighbours)
        weights = _weights(distances)
        chances = weights / weights.sum(dim=1, keepdim=True)
        return F.embedding_bag(found, values, mode="sum", per_sample_weights=chances)


def _weights(distances: Tensor) -> Tensor:
    return (1 - distances).clamp_min(0).square() + _LEAST_WEIGHT
