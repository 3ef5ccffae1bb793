"""Source hypothesis transfer."""

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_losses import cross_entropy, entropy
from otdabench.toolkit.training_network import Network
from otdabench_plugins.baselines.centroids import class_centres


def information_loss(logits: Tensor) -> Tensor:
    """Low when each prediction is sure and the batch covers all classes alike."""
    return entropy(logits).mean() - entropy(logits.log_softmax(dim=1).logsumexp(dim=0))


def pseudo_labels(features: Tensor, probabilities: Tensor) -> Tensor:
    """The nearest class centre by cosine: first of soft centres, then of hard ones."""
    points, classes = F.normalize(F.pad(features, (0, 1), value=1)), probabilities.shape[1]

    def nearest(centres: Tensor, labels: Tensor) -> Tensor:
        vacant = labels.bincount(minlength=classes) == 0
        return (points @ centres.T).masked_fill(vacant, -torch.inf).argmax(dim=1)

    labels = nearest(F.normalize(probabilities.T @ points), probabilities.argmax(dim=1))
    return nearest(class_centres(points, labels, classes), labels)


class NormalisedLinear(nn.Linear):
    """A linear layer with weight normalisation. Unlike torch's own, it can be pickled."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.length = nn.Parameter(self.weight.detach().norm(dim=1, keepdim=True))

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(features, self.length * F.normalize(self.weight), self.bias)


class Shot(DeepBaseline):
    """SHOT (Liang et al., 2020): trains on the source, fixes the head, and adapts without it."""

    name = "shot"
    version = 1
    group = "Source-free DA"

    source_share: float = Field(0.5, gt=0, lt=1)
    """The share of the steps spent on the source."""

    weight: NonNegativeFloat = 0.3
    """The weight of the cross-entropy on pseudo-labels."""

    rounds: PositiveInt = 15
    """How often the pseudo-labels are made."""

    def neck(self, inputs: int, width: int) -> nn.Module:
        return nn.Sequential(nn.Linear(inputs, width), nn.BatchNorm1d(width))

    def head(self, width: int, classes: int) -> nn.Module:
        return NormalisedLinear(width, classes)

    def train(self, run: Run) -> Network:
        network = run.supervised(share=self.source_share, smoothing=0.1)
        network.head.requires_grad_(False).eval()
        for step in run.steps(network, share=1 - self.source_share):
            if step.starts_round(self.rounds):
                everything = run.evaluate(network, run.target)
                labels = pseudo_labels(everything.features, everything.probabilities)
            labelled, target = network(run.labelled.draw(), run.target.draw(2 * self.batch_size))
            loss = information_loss(target.logits)
            loss += self.weight * F.cross_entropy(target.logits, labels[target.index])
            step.descend(loss + cross_entropy(labelled) if len(run.labelled) else loss)
        return network
