"""Sampling from the energy, which the second paper proposes."""

import math

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

import otdabench as ob
from otdabench_plugins.generators.energy import Descent, energy_gradient


class Langevin(Descent):
    """Short Langevin chains from each row, towards the density exp(−energy / `temperature`)."""

    name = "langevin"
    version = 2

    steps: PositiveInt = 200
    """The length of a chain."""

    temperature: NonNegativeFloat = 1e-4
    """At 0 this is `convex-ebm` with `proximal: false`."""

    chains: PositiveInt = 1
    """Anchors made from each row."""

    def move(self, model: ob.SourceModel, origins: Tensor, labels: Tensor) -> ob.Anchors:
        step_size = self.step_size_for(model, origins, labels)
        origins, labels = origins.repeat(self.chains, 1), labels.repeat(self.chains)
        deviation = math.sqrt(2 * step_size * self.temperature)
        points = origins
        for _ in range(self.steps):
            drift = step_size * energy_gradient(model, points, labels)
            points = points - drift + deviation * torch.randn_like(points)
        return ob.Anchors(points, labels, origins=origins, metrics={"step_size": step_size})
