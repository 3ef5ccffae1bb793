"""Sampling from the energy, which the second paper proposes."""

import math

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

import otdabench as ob
from otdabench_plugins.generators.energy import energy_gradient
from otdabench_plugins.generators.fiction import Fiction


class Langevin(Fiction):
    """Short Langevin chains from each row, towards the density exp(−energy / `temperature`)."""

    name = "langevin"
    version = 1

    steps: PositiveInt = 200
    """The length of a chain."""

    step_size: PositiveFloat = 0.2
    """Each step is this multiple of the gradient, plus noise."""

    temperature: NonNegativeFloat = 1e-4
    """At 0 this is `convex-ebm` with `proximal: false`."""

    chains: PositiveInt = 1
    """Anchors made from each row."""

    def move(self, model: ob.SourceModel, origins: Tensor, labels: Tensor) -> ob.Anchors:
        origins, labels = origins.repeat(self.chains, 1), labels.repeat(self.chains)
        deviation = math.sqrt(2 * self.step_size * self.temperature)
        points = origins
        for _ in range(self.steps):
            drift = self.step_size * energy_gradient(model, points, labels)
            points = points - drift + deviation * torch.randn_like(points)
        return ob.Anchors(points, labels, origins=origins)
