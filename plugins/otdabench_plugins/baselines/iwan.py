"""Importance-weighted adversarial training, for a target that lacks some classes."""

from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_losses import cross_entropy, entropy
from otdabench.toolkit.training_network import Network
from otdabench_plugins.baselines.dann import domain_loss

_JUDGE_WEIGHT = 1.5


@torch.no_grad()
def importance(judge: nn.Module, source: Tensor) -> Tensor:
    """Each source row's chance of being taken for a target row, scaled to a mean of 1."""
    return F.logsigmoid(-judge(source).flatten()).softmax(dim=0) * len(source)


class Iwan(DeepBaseline):
    """IWAN (Zhang et al., 2018): DANN on those source rows that a second critic finds target-like.

    One network serves both domains, as in Transfer-Learning-Library.
    """

    name = "iwan"
    version = 1

    batch_norm: Literal["joint", "per-domain"] = "joint"
    """Whether batch normalisation pools the two domains or keeps statistics for each."""

    weight: NonNegativeFloat = 3.0
    """The weight of the critics' losses."""

    entropy_weight: NonNegativeFloat = 0.1
    """The weight of the entropy of the target's predictions."""

    critic_width: PositiveInt = 256
    """The width of each critic's two hidden layers."""

    def train(self, run: Run) -> Network:
        network, judge, critic = run.network(), self.critic(run.width), self.critic(run.width)
        for step in run.steps(network, judge, critic):
            source, labelled, target = network(*run.draw())
            pair = source.features, target.features
            weights = F.pad(importance(judge, pair[0]), (0, len(pair[1])), value=1)
            transfer = _JUDGE_WEIGHT * domain_loss(judge, *pair, strength=0)
            transfer += domain_loss(critic, *pair, step.ramp, weights)
            doubt = self.entropy_weight * entropy(target.logits).mean()
            step.descend(cross_entropy(source, labelled) + self.weight * transfer + doubt)
        return network

    def critic(self, inputs: int) -> nn.Module:
        """It has no batch normalisation, so a row's weight does not depend on the other rows."""
        width = self.critic_width
        return nn.Sequential(
            *(nn.Linear(inputs, width), nn.ReLU(), nn.Dropout()),
            *(nn.Linear(width, width), nn.ReLU(), nn.Dropout()),
            nn.Linear(width, 1),
        )
