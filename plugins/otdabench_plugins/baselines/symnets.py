"""Domain-symmetric networks."""

from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn import functional as F

from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_losses import call_frozen, entropy
from otdabench.toolkit.training_network import Network


def joint_log_softmax(logits: Tensor) -> Tensor:
    """One softmax over all 2K logits, as N×2×K: the source's half, then the target's."""
    return logits.log_softmax(dim=1).view(len(logits), 2, -1)


def head_loss(source: Tensor, labels: Tensor, target: Tensor) -> Tensor:
    """Each half classifies the source, and their masses tell the domains apart."""
    halves = sum(F.cross_entropy(half, labels) for half in source.chunk(2, dim=1))
    source_mass = joint_log_softmax(source)[:, 0].logsumexp(dim=1)
    target_mass = joint_log_softmax(target)[:, 1].logsumexp(dim=1)
    return halves - source_mass.mean() - target_mass.mean()


def feature_loss(source: Tensor, labels: Tensor, target: Tensor, strength: float) -> Tensor:
    """Both halves get equal mass: by class on the source, and as a whole on the target."""
    by_class = sum(F.nll_loss(half, labels) for half in joint_log_softmax(source).unbind(dim=1)) / 2
    joint = joint_log_softmax(target)
    by_domain = -joint.logsumexp(dim=2).mean()
    return by_class + strength * (by_domain + entropy(joint.logsumexp(dim=1)).mean())


class TwinHead(nn.Module):
    """A classifier for each domain. The target's makes the predictions."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.both = nn.Linear(width, 2 * classes)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.both(features)
        return logits.chunk(2, dim=1)[1]


class SymNets(DeepBaseline):
    """SymNets (Zhang et al., 2019): features learn to confuse a source and a target classifier."""

    name = "symnets"
    version = 1

    weight: NonNegativeFloat = 1.0
    """The weight that the target's confusion and entropy ramp up to."""

    def head(self, width: int, classes: int) -> nn.Module:
        return TwinHead(width, classes)

    def train(self, run: Run) -> Network:
        network = run.network()
        both = network.get_submodule("head.both")
        for step in run.steps(network):
            source, labelled, target = network(*run.draw())
            strength = self.weight * step.ramp
            loss = self.loss(both, source.features, source.labels, target.features, strength)
            if len(labelled.labels):
                loss = loss + F.cross_entropy(labelled.logits, labelled.labels)
            step.descend(loss)
        return network

    def loss(
        self, both: nn.Module, source: Tensor, labels: Tensor, target: Tensor, strength: float
    ) -> Tensor:
        """The two losses, each of which reaches its own parameters only."""
        return head_loss(both(source.detach()), labels, both(target.detach())) + feature_loss(
            call_frozen(both, source), labels, call_frozen(both, target), strength
        )
