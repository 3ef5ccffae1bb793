"""Open-set adaptation by backpropagation."""

from typing import Literal

from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional as F

import otdabench as ob
from otdabench.toolkit.training import DeepBaseline, Run, TrainedClassifier
from otdabench.toolkit.training_losses import cross_entropy, reverse_gradient
from otdabench.toolkit.training_network import Network


def boundary_loss(logits: Tensor, boundary: float) -> Tensor:
    """Least where each row gives the last class, "unknown", the probability `boundary`."""
    log_odds = logits[:, -1] - logits[:, :-1].logsumexp(dim=1)
    return F.binary_cross_entropy_with_logits(log_odds, log_odds.new_full(log_odds.shape, boundary))


class Osbp(DeepBaseline):
    """OSBP (Saito et al., 2018): the features push each target row to "unknown" or away from it.

    The head has one more class, and holds its probability at a boundary. Outside an open label
    space, that class is dropped after training.
    """

    name = "osbp"
    version = 1
    answers_unknown = True

    batch_norm: Literal["joint", "per-domain"] = "joint"
    """Whether batch normalisation pools the two domains or keeps statistics for each."""

    boundary: float = Field(0.5, gt=0, lt=1)
    """The probability of "unknown" that the head aims at on the target."""

    weight: NonNegativeFloat = 1.0
    """The strength of the reversed gradient."""

    def neck(self, inputs: int, width: int) -> nn.Module:
        first, second = super().neck(inputs, width), super().neck(width, width)
        return nn.Sequential(first, nn.Dropout(), second, nn.Dropout())

    def head(self, width: int, classes: int) -> nn.Module:
        return nn.Linear(width, classes + 1)

    def train(self, run: Run) -> Network:
        network = run.network()
        for step in run.steps(network):
            source, labelled, target = network(*run.draw())
            logits = network.head(reverse_gradient(target.features, self.weight))
            step.descend(cross_entropy(source, labelled) + boundary_loss(logits, self.boundary))
        return network

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        if episode.label_space == "open" and not self.adapt:
            raise ob.Skip('osbp learns "unknown" only by adapting; its control is `fine-tune`')
        classifier = super().fit(episode)
        if episode.label_space != "open":
            assert isinstance(classifier, TrainedClassifier)
            drop_unknown = nn.ConstantPad1d((0, -1), 0)
            classifier.trained.head = nn.Sequential(classifier.trained.head, drop_unknown)
        return classifier
