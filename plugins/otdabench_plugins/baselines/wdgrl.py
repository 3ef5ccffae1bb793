"""Alignment by a critic's estimate of the Wasserstein distance."""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_losses import cross_entropy
from otdabench.toolkit.training_network import Network


def distance(critic: nn.Module, source: Tensor, target: Tensor) -> Tensor:
    gap: Tensor = critic(source).mean() - critic(target).mean()
    return gap


def gradient_penalty(critic: nn.Module, source: Tensor, target: Tensor) -> Tensor:
    """How far the critic's slope is from 1, at the rows and between pairs of them."""
    between = source.lerp(target, torch.rand_like(source[:, :1]))
    points = torch.cat([source, target, between]).requires_grad_()
    (slopes,) = torch.autograd.grad(critic(points).sum(), points, create_graph=True)
    lengths: Tensor = slopes.norm(dim=1)
    return (lengths - 1).square().mean()


class Wdgrl(DeepBaseline):
    """WDGRL (Shen et al., 2018): minimises the Wasserstein distance between the features."""

    name = "wdgrl"
    version = 1

    weight: NonNegativeFloat = 0.1
    """The weight that the distance ramps up to."""

    critic_width: PositiveInt = 100
    """The width of the critic's hidden layer."""

    critic_steps: PositiveInt = 5
    """The critic's steps on each batch."""

    critic_rate: PositiveFloat = 1e-3
    """The critic's learning rate, with Adam."""

    penalty: PositiveFloat = 10.0
    """The weight of the critic's gradient penalty."""

    def train(self, run: Run) -> Network:
        network, hidden = run.network(), self.critic_width
        critic = nn.Sequential(nn.Linear(run.width, hidden), nn.ReLU(), nn.Linear(hidden, 1))
        optimiser = torch.optim.Adam(
            critic.to(run.device).parameters(), self.critic_rate, fused=True
        )
        for step in run.steps(network):
            source, labelled, target = network(*run.draw())
            for _ in range(self.critic_steps):
                optimiser.zero_grad()
                self.critic_loss(critic, source.features, target.features).backward()
                optimiser.step()
            transfer = self.weight * step.ramp * distance(critic, source.features, target.features)
            step.descend(cross_entropy(source, labelled) + transfer)
        return network

    def critic_loss(self, critic: nn.Module, source: Tensor, target: Tensor) -> Tensor:
        pair = source.detach(), target.detach()
        return self.penalty * gradient_penalty(critic, *pair) - distance(critic, *pair)
