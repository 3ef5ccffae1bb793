"""The first paper's source fiction."""

import math
from typing import Self

import torch
from pydantic import model_validator
from torch import Tensor

import otdabench as ob
from otdabench_plugins.generators.attack import Attack, loss_direction


class Fsgd(Attack):
    """Fast sign gradient descent towards each row's own label, within ±`epsilon` a coordinate.

    The authors' released experiments use `relative_step: 1`, `jitter: true` and `clamp: [0, 1]`.
    """

    name = "fsgd"
    version = 2

    jitter: bool = False
    """Take each gradient at a random point within ±`epsilon` of the current one."""

    clamp: tuple[float, float] | None = None
    """Keep every coordinate in this range, even where that moves it by more than `epsilon`."""

    @model_validator(mode="after")
    def _has_a_rising_range(self) -> Self:
        if self.clamp and self.clamp[0] >= self.clamp[1]:
            raise ValueError("`clamp` is [lowest, highest]")
        return self

    def reach(self, dimensions: int) -> float:
        return math.sqrt(dimensions)

    def descend(
        self, model: ob.SourceModel, origins: Tensor, labels: Tensor, radius: float, step: float
    ) -> Tensor:
        lowest, highest = origins - radius, origins + radius
        if self.clamp:
            if self.epsilon == "auto" and not origins.clamp(*self.clamp).equal(origins):
                raise ob.Skip("the rows lie outside `clamp`, which would break `epsilon: auto`")
            lowest, highest = lowest.clamp(*self.clamp), highest.clamp(*self.clamp)
        points = origins
        for _ in range(self.steps):
            probe = points
            if self.jitter:
                probe = points + torch.empty_like(points).uniform_(-radius, radius)
            signs = loss_direction(model, probe, labels).sign_()
            points = points.sub(signs, alpha=step).clamp_(lowest, highest)
        return points
