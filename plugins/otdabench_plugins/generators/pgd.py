"""Projected gradient descent."""

import math
from typing import Literal

import torch
from torch import Tensor

import otdabench as ob
from otdabench_plugins.generators.attack import Attack, loss_direction


class Pgd(Attack):
    """Projected steepest descent towards each row's own label, in a Euclidean ball or a cube."""

    name = "pgd"
    version = 2

    norm: Literal["l2", "linf"] = "linf"
    """The norm of the ball and of the steps. The lemma is stated for `l2`."""

    random_start: bool = True
    """Start at a uniformly random point of the ball."""

    def reach(self, dimensions: int) -> float:
        return 1 if self.norm == "l2" else math.sqrt(dimensions)

    def descend(
        self, model: ob.SourceModel, origins: Tensor, labels: Tensor, radius: float, step: float
    ) -> Tensor:
        shift = radius * self._in_unit_ball(origins) * self.random_start
        for _ in range(self.steps):
            direction = loss_direction(model, origins + shift, labels)
            if self.norm == "l2":
                shift = (shift - step * _unit(direction)).renorm(2, 0, radius)
            else:
                shift = (shift - step * direction.sign()).clamp(-radius, radius)
        return origins + shift

    def _in_unit_ball(self, like: Tensor) -> Tensor:
        if self.norm == "linf":
            return torch.empty_like(like).uniform_(-1, 1)
        lengths = torch.rand_like(like[:, :1]).pow(1 / like.shape[1])
        return _unit(torch.randn_like(like)) * lengths


def _unit(rows: Tensor) -> Tensor:
    return torch.nn.functional.normalize(rows, eps=torch.finfo(rows.dtype).tiny)
