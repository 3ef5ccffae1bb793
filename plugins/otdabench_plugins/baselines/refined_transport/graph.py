"""The graph of the target's rows. Unlike the toolkit's, it never waits for the device."""

import torch
from torch import Tensor
from torch.nn import functional as F

from otdabench_plugins.baselines.refined_transport.embedding import BLOCK, TINY, Sphere, whitener

_RIDGE = 1.0
"""Axes with more than the mean variance are shortened."""

_STEPS = 8


class Graph:
    """Joins each row to and from its nearest others, by edges that weigh their cubed cosine."""

    def __init__(self, rows: Tensor, neighbours: int) -> None:
        count, self._centre = len(rows), rows.mean(dim=0)
        self._neighbours = max(1, min(neighbours, count - 1))
        centred = rows - self._centre
        points = Sphere(centred)(centred)
        self._metric = whitener(points.T @ points, _RIDGE)
        self._sphere = Sphere(centred @ self._metric)
        self.points = self.placed(rows)

        weights, heads = self._nearest(self.points, own=True)
        tails = torch.arange(count, device=rows.device).repeat_interleave(self._neighbours)
        starts, order = torch.cat([tails, heads.flatten()]).sort(stable=True)
        self._ends = torch.cat([heads.flatten(), tails])[order]
        self._weights = weights.flatten().repeat(2)[order]
        self._offsets = torch.searchsorted(starts, torch.arange(count, device=rows.device))
        self._degrees = self._sums(rows.new_ones(count, 1))

    def step(self, values: Tensor) -> Tensor:
        """For each row, the mean of its neighbours' `values`."""
        return self._sums(values) / self._degrees

    def step_from(self, points: Tensor, values: Tensor) -> Tensor:
        """The same for `placed` rows outside the graph."""
        weights, found = self._nearest(points, own=False)
        return F.embedding_bag(
            found, values, mode="sum", per_sample_weights=F.normalize(weights, 1)
        )

    def smooth(self, values: Tensor, share: Tensor) -> Tensor:
        """Label propagation, in which this `share` of a row's values comes from its neighbours."""
        spread = values
        for _ in range(_STEPS):
            spread = values.lerp(self.step(spread), share)
        return spread

    def agreement(self, values: Tensor) -> Tensor:
        """How alike the neighbours' values are, from 0 for chance to 1: Moran's I.

        For one-hot labels it is Cohen's kappa between the two ends of an edge.
        """
        centred = values - values.mean(dim=0)
        return ((centred * self.step(centred)).sum() / (centred.square().sum() + TINY)).clamp(0, 1)

    def placed(self, rows: Tensor) -> Tensor:
        """Rows as the unit vectors whose cosines the graph compares."""
        return self._sphere.padded((rows - self._centre) @ self._metric)

    def _nearest(self, points: Tensor, *, own: bool) -> tuple[Tensor, Tensor]:
        weights, positions = [], []
        for number, block in enumerate(points.split(BLOCK)):
            cosines = block @ self.points.T
            if own:
                cosines.diagonal(number * BLOCK).fill_(-2)
            best = cosines.topk(self._neighbours)
            weights.append(best.values.clamp_min(0) ** 3 + 1e-6)
            positions.append(best.indices)
        return torch.cat(weights), torch.cat(positions)

    def _sums(self, values: Tensor) -> Tensor:
        return F.embedding_bag(
            self._ends, values, self._offsets, mode="sum", per_sample_weights=self._weights
        )
