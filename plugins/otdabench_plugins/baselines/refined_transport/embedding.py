"""One map for the rows of both domains, which evens out their columns and keeps the main axes."""

import torch
from torch import Tensor

from otdabench.toolkit.numerics import in_float64

TINY = 1e-20
BLOCK = 2048
"""The rows that are worked on at once."""

_FENCE = 5.0
"""Outliers lie over this many times as far from the median as 95% of the rows do."""

_POWER_STEPS = 3


def spaced(count: int, most: int, device: torch.device) -> Tensor:
    """Up to `most` evenly spaced positions among `count`."""
    kept = min(count, most)
    return torch.arange(kept, device=device) * count // max(kept, 1)


class Sphere:
    """Scales rows to length 1, after adding a constant column that keeps a trace of their length.

    That column is twice as large as a typical one, so it matters only where columns are few.
    """

    def __init__(self, rows: Tensor) -> None:
        self._extra = 4 * rows.square().mean() + TINY

    def lengths(self, rows: Tensor) -> Tensor:
        return (rows.square().sum(dim=1, keepdim=True) + self._extra).sqrt()

    def __call__(self, rows: Tensor) -> Tensor:
        """Without the added column."""
        return rows / self.lengths(rows)

    def padded(self, rows: Tensor) -> Tensor:
        """With it."""
        extra = self._extra.sqrt().expand(len(rows), 1)
        return torch.cat([rows, extra], dim=1) / self.lengths(rows)


class Embedding:
    """Fitted to some rows of each domain. The features' unit and order make no difference."""

    def __init__(self, domains: list[Tensor], dimensions: int) -> None:
        rows, sizes = torch.cat(domains), [len(each) for each in domains]
        self._varies = torch.stack([each.amax(dim=0) > each.amin(dim=0) for each in domains]).any(0)
        self._varies |= ~self._varies.any()
        rows *= self._varies
        self._unit = rows.abs().amax(dim=1).sort().values[len(rows) * 9 // 10] + TINY
        self._rooted = rows.min() >= 0
        self._sparse = (rows != 0).sum() < len(rows) * self._varies.sum() / 4
        rows = self._root(rows)

        sample = rows[spaced(len(rows), 255, rows.device)]
        self._median = sample.sort(dim=0).values[len(sample) // 2]
        edges = [(each - self._median).norm(dim=1).sort().values for each in rows.split(sizes)]
        edge = torch.stack([each[len(each) * 19 // 20] for each in edges]).max()
        self._fence = _FENCE * edge + TINY
        rows = self._pulled_in(rows)

        # Few columns may each have their own unit. Of many, the weak ones are mostly noise.
        variances, columns = _centred(rows, sizes).square().mean(dim=0), self._varies.sum()
        typical = variances.sort(descending=True).values.gather(0, (columns // 2)[None])
        self._scales = (variances + typical * columns / (columns + 100) + TINY).rsqrt()
        rows *= self._scales
        self._sphere = Sphere(rows)
        rows = self._evened(rows)

        self._centre = rows.mean(dim=0)
        wide = rows.shape[1] > dimensions
        self._axes = main_axes(_centred(rows, sizes), dimensions) if wide else None

    def __call__(self, rows: Tensor) -> Tensor:
        return torch.cat([self._embed(block) for block in rows.split(BLOCK)])

    def _embed(self, rows: Tensor) -> Tensor:
        rows = self._pulled_in(self._root(rows * self._varies))
        rows = self._evened(rows * self._scales) - self._centre
        return rows if self._axes is None else rows @ self._axes

    def _root(self, rows: Tensor) -> Tensor:
        """Counts and rectified activations have long tails, which a square root shortens."""
        rows = rows / self._unit
        return torch.where(self._rooted, rows.abs().sqrt().copysign(rows), rows)

    def _pulled_in(self, rows: Tensor) -> Tensor:
        """An outlier is moved towards the median, until it lies on the fence."""
        excess = (rows - self._median).norm(dim=1, keepdim=True) / self._fence
        return torch.where(excess > 1, self._median + (rows - self._median) / excess, rows)

    def _evened(self, rows: Tensor) -> Tensor:
        """The length of a sparse row, such as a text's, says little of its class."""
        return torch.where(self._sparse, self._sphere(rows), rows)


def whitener(scatter: Tensor, ridge: float) -> Tensor:
    """The matrix that whitens rows of this scatter plus `ridge` times its mean variance."""
    precise = in_float64(scatter)
    identity = torch.eye(len(precise), dtype=precise.dtype, device=precise.device)
    precise = precise / (precise.diagonal().mean().abs() + TINY) + ridge * identity
    factor = torch.linalg.cholesky_ex(precise).L
    inverse: Tensor = torch.linalg.solve_triangular(factor, identity, upper=False)
    return inverse.T.to(scatter)


def _centred(rows: Tensor, sizes: list[int]) -> Tensor:
    return torch.cat([each - each.mean(dim=0) for each in rows.split(sizes)])


def main_axes(rows: Tensor, count: int) -> Tensor:
    """Orthonormal columns that about span the principal axes (Halko et al., 2011)."""
    shape, generator = (len(rows), min(count, len(rows))), torch.Generator().manual_seed(0)
    mixtures = torch.randn(shape, generator=generator, device="cpu").to(rows)
    for step in range(1, _POWER_STEPS + 1):
        axes: Tensor = torch.linalg.qr(in_float64(rows.T @ mixtures)).Q.to(rows)
        if step < _POWER_STEPS:
            mixtures = rows @ axes
    return axes
