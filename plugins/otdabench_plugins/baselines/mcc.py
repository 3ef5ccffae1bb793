"""Minimum class confusion."""

from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_losses import cross_entropy, entropy
from otdabench.toolkit.training_network import Network


def class_confusion(logits: Tensor) -> Tensor:
    """The mean share of a class's probability that it holds in common with other classes.

    Rows weigh 1 + exp(−entropy), so sure ones count up to twice as much.
    """
    probabilities, weights = logits.softmax(dim=1), 1 + (-entropy(logits.detach())).exp()
    confusion = probabilities.T @ (weights[:, None] * probabilities)
    return 1 - (confusion.diagonal() / confusion.sum(dim=1).clamp_min(1e-12)).mean()


class Mcc(DeepBaseline):
    """MCC (Jin et al., 2020): no two classes should share the predictions of target rows."""

    name = "mcc"
    version = 1

    weight: NonNegativeFloat = 1.0
    """The weight of the class confusion."""

    temperature: PositiveFloat = 2.5
    """Divides the target's logits."""

    def train(self, run: Run) -> Network:
        network = run.network()
        for step in run.steps(network):
            source, labelled, target = network(*run.draw())
            confusion = class_confusion(target.logits / self.temperature)
            step.descend(cross_entropy(source, labelled) + self.weight * confusion)
        return network
