"""Semi-supervised adaptation by minimax entropy."""

from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional as F

from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_losses import cross_entropy, entropy, reverse_gradient
from otdabench.toolkit.training_network import Network


class CosineHead(nn.Linear):
    """Reads only the direction of the features."""

    def __init__(self, width: int, classes: int, temperature: float) -> None:
        super().__init__(width, classes, bias=False)
        self.temperature = temperature

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(F.normalize(features)) / self.temperature


class Mme(DeepBaseline):
    """MME (Saito et al., 2019): the head raises the target's entropy, and the features lower it."""

    name = "mme"
    version = 1
    group = "Semi-supervised DA"

    target_labels: bool = True
    """Also train on the labelled target rows, which make up half of each labelled batch."""

    weight: NonNegativeFloat = 0.1
    """The weight of the entropy."""

    temperature: PositiveFloat = 0.05
    """Divides the logits."""

    def neck(self, inputs: int, width: int) -> nn.Module:
        return nn.Linear(inputs, width)

    def head(self, width: int, classes: int) -> nn.Module:
        return CosineHead(width, classes, self.temperature)

    def train(self, run: Run) -> Network:
        network = run.network()
        for step in run.steps(network):
            step.descend(cross_entropy(*network(run.source.draw(), run.labelled.draw())))
            (target,) = network(run.target.draw(2 * self.batch_size))
            step.descend(self.minimax(network.head, target.features))
        return network

    def minimax(self, head: nn.Module, features: Tensor) -> Tensor:
        return -self.weight * entropy(head(reverse_gradient(features))).mean()
