"""The Gibbs kernel of a cost, with a potential absorbed so that it cannot underflow."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from otdabench.api.matrices import LazyMatrix, Matrix, empty, row_blocks

_LEAST_EXPONENT = -60
"""Entries below this power of two are zeroed: they are negligible, and denormals are slow."""


class Kernel:
    """exp((offset − cost) / level), with each row divided by its largest entry.

    It is stored if the cost is, and otherwise computed again for each pass over its rows.
    """

    def __init__(self, cost: Matrix) -> None:
        self.like = cost[:1]
        self.shape = cost.shape[0], cost.shape[1]
        self._cost, self.magnitude = cost, 0.0
        """The largest cost, roughly."""

        self._slices = row_blocks(*self.shape, self.like.device)
        self._stored = empty(*self.shape, self.like) if isinstance(cost, Tensor) else None
        self._blocks = None if self._stored is None else [self._stored[r] for r in self._slices]

    def absorb(self, offset: Tensor, level: float) -> None:
        # Far below the cost's magnitude, float32 would round the exponent anew at each absorption.
        self._offset = offset if self.magnitude > 1e5 * level else offset.to(self.like)
        self._level = level
        for rows, block in zip(self._slices, self._blocks or [], strict=False):
            self._compute(rows, block)

    def __iter__(self) -> Iterator[tuple[slice, Tensor]]:
        return zip(self._slices, self._blocks or map(self._compute, self._slices), strict=True)

    def round_trip(self, scaling: Tensor, row_mass: Tensor) -> tuple[Tensor, Tensor]:
        """The rows' sums under a scaling, and the unscaled columns' once rows have their mass."""
        narrow, sums, received = scaling.to(self.like.dtype), [], torch.zeros_like(scaling)
        for rows, block in self:
            sums.append(block.mv(narrow))
            received += block.T.mv(row_mass[rows] / sums[-1])
        return sums[0] if len(sums) == 1 else torch.cat(sums), received

    def column_peaks(self) -> Tensor:
        """The logarithm of each column's largest entry, even where that was zeroed."""
        peaks = torch.stack([self._exponent(rows).amax(dim=0) for rows in self._slices])
        return peaks.amax(dim=0).double() * math.log(2)

    def into_plan(self, scaling: Tensor, row_mass: Tensor) -> Matrix:
        """Scale the columns, and then the rows to their masses. This uses the kernel up."""

        def scaled(rows: slice, block: Tensor) -> Tensor:
            block.mul_(scaling)
            return block.mul_((row_mass[rows] / block.sum(dim=1))[:, None])

        scaling, row_mass = scaling.to(self.like), row_mass.to(self.like)
        if self._stored is None:
            return LazyMatrix(self.shape, lambda rows: scaled(rows, self._compute(rows)))
        for rows, block in self:
            scaled(rows, block)
        return self._stored

    def _exponent(self, rows: slice, out: Tensor | None = None) -> Tensor:
        cost = self._cost[rows]
        if out is None or out.dtype != self._offset.dtype:
            out = empty(len(cost), len(self._offset), self._offset)
        exponent = torch.sub(self._offset, cost, out=out)
        exponent.sub_(exponent.amax(dim=1, keepdim=True))
        return exponent.mul_(1 / (self._level * math.log(2)))

    def _compute(self, rows: slice, out: Tensor | None = None) -> Tensor:
        exponent = torch.threshold_(self._exponent(rows, out), _LEAST_EXPONENT, -math.inf).to(
            self.like
        )
        return torch.exp2(exponent, out=exponent if out is None else out)
