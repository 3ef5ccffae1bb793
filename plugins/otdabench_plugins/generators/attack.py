"""What the inverse adversarial attacks share: their radius, step and gradient."""

import math
from abc import abstractmethod
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

import otdabench as ob
from otdabench.toolkit.monotonicity import lemma_bound
from otdabench_plugins.generators.fiction import Fiction, log_odds_against, spread_of


class Attack(Fiction):
    """Descends the source model's cross-entropy within a ball around each row."""

    epsilon: NonNegativeFloat | Literal["auto"] | None = None
    """The ball's radius, in the features' units and the attack's own norm. `auto` is the largest
    that the lemma on cyclical monotonicity covers. By default it follows `relative_epsilon`."""

    relative_epsilon: NonNegativeFloat = 1.5
    """Without `epsilon`, each feature may move by this multiple of the features' deviation: the
    root of their mean variance over the rows that are moved. A Euclidean ball reaches as far."""

    steps: PositiveInt = 50
    """Gradient steps."""

    relative_step: PositiveFloat | None = None
    """A step's length as a share of `epsilon`; by default 2.5 / `steps`."""

    @abstractmethod
    def reach(self, dimensions: int) -> float:
        """The Euclidean length of the longest move in the ball of radius 1."""

    @abstractmethod
    def descend(
        self, model: ob.SourceModel, origins: Tensor, labels: Tensor, radius: float, step: float
    ) -> Tensor:
        """The attacked rows."""

    def move(self, model: ob.SourceModel, origins: Tensor, labels: Tensor) -> ob.Anchors:
        bound = lemma_bound(origins) / self.reach(origins.shape[1])
        radius = bound if self.epsilon == "auto" else self.epsilon
        if radius is None:
            length, dimensions = spread_of(origins)
            radius = self.relative_epsilon * length / self.reach(dimensions)
        if math.isinf(radius):
            raise ob.Skip("`epsilon: auto` needs two distinct rows")
        step = radius * (self.relative_step or 2.5 / self.steps)
        points = self.descend(model, origins, labels, radius, step)
        metrics = {"epsilon": radius} | ({"epsilon_bound": bound} if bound < math.inf else {})
        return ob.Anchors(points, labels, origins=origins, metrics=metrics)


@torch.enable_grad()
def loss_direction(model: ob.SourceModel, points: Tensor, labels: Tensor) -> Tensor:
    """A positive multiple of the gradient of each row's cross-entropy."""
    points = points.detach().requires_grad_()
    return torch.autograd.grad(log_odds_against(model.logits(points), labels).sum(), points)[0]
