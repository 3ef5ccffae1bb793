"""Robust spherical domain adaptation."""

import math

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_losses import call_frozen, cross_entropy, entropy
from otdabench.toolkit.training_network import Network, Output
from otdabench_plugins.baselines.centroids import class_centres
from otdabench_plugins.baselines.dann import domain_loss
from otdabench_plugins.baselines.spheres import OntoSphere, SphericalLayer, SphericalLogits

_FIRST_STAGE_LENGTH = 3
_MAX_ITERATIONS = 1000


def inlier_chances(values: Tensor, members: Tensor) -> Tensor:
    """Fit a Gaussian and uniform mixture to each class's values, by expectation-maximisation.

    `members` is K×N, with a 1 where a row is in a class. Gives each row's chance to be Gaussian.
    """
    counts = members.sum(dim=1)
    share, density, variance = (torch.full_like(counts, start) for start in (0.1, 0.2, 1.0))
    chances = torch.zeros_like(values)
    for _ in range(_MAX_ITERATIONS):
        spread = (variance + 1e-3) @ members
        gaussian = (-values.square() / (2 * spread)).exp() / (2 * math.pi * spread).sqrt()
        gaussian *= share @ members
        chances, before = gaussian / (gaussian + ((1 - share) * density) @ members), chances
        if (chances - before).abs().max() < 1e-5:
            break
        mass = (members @ chances).clamp(min=1e-12)
        variance = members @ (chances * values.square()) / mass
        share = (mass / counts.clamp(min=1)).clamp(max=0.5)
        first, second = (
            members @ ((1 - chances) * values**j) / ((1 - share) * mass) for j in (1, 2)
        )
        radicand = 3 * second - first.square()
        density = torch.where(radicand < 1e-3, 1e-3, radicand.rsqrt() / 2)
    return chances


def label_weights(features: Tensor, labels: Tensor, classes: int) -> Tensor:
    """How far to trust each pseudo-label, by its row's angle to the centre of its class."""
    points, device, labels = F.normalize(features).cpu().double(), labels.device, labels.cpu()
    angles = (points * class_centres(points, labels, classes)[labels]).sum(1).clamp(-1, 1).arccos()
    values = torch.zeros_like(angles)
    for label in labels.unique():
        mirrored = angles[labels == label] - angles[labels == label].min()
        mirrored[1::2] *= -1
        spread = mirrored.std(correction=0).clamp(min=1e-6)
        values[labels == label] = (mirrored - mirrored.mean()) / spread
    chances = inlier_chances(values, F.one_hot(labels, classes).T.double())
    return chances.where(chances >= 0.5, 0).float().to(device)


def robust_loss(probabilities: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean of the probability that pseudo-labels miss."""
    missed = 1 - probabilities.gather(1, labels[:, None]).flatten()
    return (weights * missed).sum() / weights.sum().clamp(min=1e-6)


class RsdaDann(DeepBaseline):
    """RSDA-DANN (Gu et al., 2020): DANN on a sphere, retrained on weighted pseudo-labels."""

    name = "rsda-dann"
    version = 1

    bottleneck: int = Field(256, ge=2)
    """The dimension of the space that holds the sphere."""

    learning_rate: PositiveFloat = 0.03
    """The first rate of the new layers in each stage."""

    stages: NonNegativeInt = 2
    """Stages on pseudo-labels, each from a new network, after a first one three times as long."""

    weight: NonNegativeFloat = 1.0
    """The strength that the reversed gradient ramps up to."""

    entropy_weight: NonNegativeFloat = 1.0
    """The weight that the target's entropy ramps up to."""

    critic_width: int = Field(256, ge=2)
    """The width of the critic's two hidden layers."""

    def neck(self, inputs: int, width: int) -> nn.Module:
        return nn.Sequential(nn.Linear(inputs, width), OntoSphere())

    def head(self, width: int, classes: int) -> nn.Module:
        return SphericalLogits(width, classes)

    def train(self, run: Run) -> Network:
        share = 1 / (_FIRST_STAGE_LENGTH + self.stages)
        network = self.stage(run, _FIRST_STAGE_LENGTH * share, None)
        for _ in range(self.stages):
            network = self.stage(run, share, run.evaluate(network, run.target))
        return network

    def stage(self, run: Run, share: float, previous: Output | None) -> Network:
        network, hidden = run.network(), self.critic_width
        layers = SphericalLayer(run.width, hidden), SphericalLayer(hidden, hidden)
        critic = nn.Sequential(*layers, SphericalLogits(hidden, 1))
        if previous:
            labels = previous.logits.argmax(dim=1)
            weights = label_weights(previous.features, labels, run.classes)
        for step in run.steps(network, critic, share=share):
            source, labelled, target = network(*run.draw())
            loss = cross_entropy(source, labelled)
            loss += domain_loss(critic, source.features, target.features, self.weight * step.ramp)
            if previous:
                loss += robust_loss(
                    target.probabilities, labels[target.index], weights[target.index]
                )
                doubt = entropy(call_frozen(network.head, target.features)).mean()
                loss += self.entropy_weight * step.ramp * doubt
            step.descend(loss)
        return network
