"""The Gibbs kernel of a cost, with a potential absorbed so that it cannot underflow."""

import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from otdabench.api.matrices import LazyMatrix, Matrix, empty, row_blocks

_LEAST_EXPONENT = -60
"""Entries below this power of two are zeroed: they are negligible, and denormals are slow."""


class Kernel:
    """exp((offset − cost) / level), with each row divided by its largest entry.

    It is stored if the cost is, and otherwise computed again for each pass over its rows.
    """

    def __init__(self, cost: Matrix, magnitude: float) -> None:
        self.like = cost[:1]
        self.shape = cost.shape[0], cost.shape[1]
        self._cost, self._magnitude = cost, magnitude
        self._slices = row_blocks(*self.shape, self.like.device)
        self._stored = empty(*self.shape, self.like) if isinstance(cost, Tensor) else None

    def absorb(self, offset: Tensor, level: float) -> None:
        # Far below the cost's magnitude, float32 would round the exponent anew at each absorption.
        self._offset = offset if self._magnitude > 1e5 * level else offset.to(self.like)
        self._level = level
        if self._stored is not None:
            for rows in self._slices:
                self._compute(rows, self._stored[rows])

    def __iter__(self) -> Iterator[tuple[slice, Tensor]]:
        for rows in self._slices:
            yield rows, self._compute(rows) if self._stored is None else self._stored[rows]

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
        exponent = self._exponent(rows, out).clamp_min_(_LEAST_EXPONENT - 1).to(self.like)
        entries = torch.exp2(exponent, out=exponent if out is None else out)
        return F.threshold(entries, 2.0**_LEAST_EXPONENT, 0, inplace=True)
