"""What the generators that descend the source model's energy share."""

import torch
from pydantic import PositiveFloat
from torch import Tensor

import otdabench as ob
from otdabench_plugins.generators.fiction import Fiction, spread_of


class Descent(Fiction):
    """Steps down the energy of each row under its own label."""

    step_size: PositiveFloat | None = None
    """The multiple of the gradient that a step takes, in the features' units squared. By default
    it follows `relative_step`."""

    relative_step: PositiveFloat = 0.005
    """Without `step_size`, the length of a typical row's first step, as a share of the rows' root
    mean squared distance from their mean."""

    def step_size_for(self, model: ob.SourceModel, origins: Tensor, labels: Tensor) -> float:
        if self.step_size:
            return self.step_size
        slopes = energy_gradient(model, origins, labels).norm(dim=1)
        slope = float(slopes[slopes > 0].median().nan_to_num(1))
        return self.relative_step * spread_of(origins)[0] / slope


@torch.enable_grad()
def energy_gradient(model: ob.SourceModel, points: Tensor, labels: Tensor) -> Tensor:
    """∇ₓ f(x, y) for each point and its label, where the energy f is minus the logit."""
    points = points.detach().requires_grad_()
    # A head with `energy` works out one class a row in place of all of them.
    if energy := getattr(model.head, "energy", None):
        energies = energy(points, labels)
    else:
        energies = -model.logits(points).gather(1, labels[:, None])
    return torch.autograd.grad(energies.sum(), points)[0]
