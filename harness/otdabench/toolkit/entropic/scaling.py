"""Sinkhorn's steps, extrapolated by Anderson's method."""

import torch
from torch import Tensor

_MEMORY = 20
_LEAST_SHARE = 0.1


class Extrapolation:
    """Mixes the latest points so that their Sinkhorn steps cancel as far as they can."""

    def __init__(self, column_mass: Tensor) -> None:
        self._column_mass = column_mass
        self._history = column_mass.new_empty(_MEMORY, 2, len(column_mass))
        self._ones = column_mass.new_ones(_MEMORY)
        self.forget()

    def forget(self) -> None:
        self._count, self._norm = 0, self._column_mass
        self._lengths = torch.ones_like(self._column_mass)

    def lengthen(self, contested: Tensor) -> None:
        """Lengthen each column's steps, given the share of its mass that others compete for."""
        self._lengths = contested.nan_to_num(1).clamp(_LEAST_SHARE, 1).reciprocal()
        self._norm = self._column_mass * self._lengths

    def __call__(self, point: Tensor, step: Tensor) -> Tensor:
        """The step to take from `point`, where Sinkhorn's own is `step`."""
        torch.stack([point, step], out=self._history[self._count % _MEMORY])
        self._count += 1
        if self._count == 1:
            return step * self._lengths
        points, steps = self._history[: self._count].unbind(dim=1)
        gram = (steps * self._norm).mm(steps.T)
        gram.diagonal().mul_(1 + 1e-6)
        weights = torch.linalg.solve_ex(gram, self._ones[: self._count]).result
        mixed = points.addcmul(steps, self._lengths).T.mv(weights)
        return mixed.div_(weights.sum()).sub_(point).nan_to_num_(0, 0, 0)
