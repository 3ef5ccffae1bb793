"""Domain-adversarial training."""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_losses import cross_entropy, reverse_gradient
from otdabench.toolkit.training_network import Network, Output


def domain_loss(
    critic: nn.Module,
    source: Tensor,
    target: Tensor,
    strength: float,
    weights: Tensor | None = None,
) -> Tensor:
    """The critic's logistic loss on two equal batches, which get its gradient reversed."""
    # One pass: batch normalisation of each domain alone would hide the shift from the critic.
    logits = critic(reverse_gradient(torch.cat([source, target]), strength)).flatten()
    from_source = torch.arange(len(logits), device=logits.device) < len(source)
    return F.binary_cross_entropy_with_logits(logits, from_source.to(logits.dtype), weights)


class Dann(DeepBaseline):
    """DANN (Ganin et al., 2016): features learn to fool a critic that tells the domains apart."""

    name = "dann"
    version = 1

    weight: NonNegativeFloat = 1.0
    """The strength that the reversed gradient ramps up to."""

    critic: tuple[PositiveInt, ...] = (256, 256)
    """The widths of the critic's hidden layers."""

    def train(self, run: Run) -> Network:
        network, critic = run.network(), self.adversary(run.width, run.classes)
        for step in run.steps(network, critic):
            source, labelled, target = network(*run.draw())
            transfer = self.transfer(critic, source, target, self.weight * step.ramp)
            step.descend(cross_entropy(source, labelled) + transfer)
        return network

    def adversary(self, width: int, classes: int) -> nn.Module:
        layers: list[nn.Module] = []
        for hidden in self.critic:
            layers += [nn.Linear(width, hidden), nn.BatchNorm1d(hidden), nn.ReLU()]
            width = hidden
        return nn.Sequential(*layers, nn.Linear(width, 1))

    def transfer(
        self, critic: nn.Module, source: Output, target: Output, strength: float
    ) -> Tensor:
        return domain_loss(critic, source.features, target.features, strength)
