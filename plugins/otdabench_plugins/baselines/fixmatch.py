"""Consistency between a weak and a strong view."""

from dataclasses import replace
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from otdabench.toolkit.augment import strong_view
from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_losses import cross_entropy
from otdabench.toolkit.training_network import Network
from otdabench.toolkit.training_steps import inverse_decay, trapezoid


class FixMatch(DeepBaseline):
    """FixMatch (Sohn et al., 2020): a weak view's confident label supervises a strong view."""

    name = "fixmatch"
    version = 1
    group = "Semi-supervised DA"

    target_labels: bool = True
    """Also train on the labelled target rows, which make up half of each labelled batch."""

    augment: Literal["none", "shift", "shift-mirror"] = "shift"
    """End to end, the weak view: images shifted at random, and mirrored too (not for digits)."""

    weight: NonNegativeFloat = 1.0
    """The weight of the strong views' cross-entropy."""

    threshold: float = Field(0.95, ge=0, le=1)
    """The confidence that a weak view must pass."""

    unlabelled_ratio: PositiveInt = 1
    """Unlabelled rows a step, as a multiple of `batch_size`."""

    schedule: Literal["inverse-decay", "trapezoid"] = "inverse-decay"
    """How the rate changes. `trapezoid` is that of `transport-match`."""

    def rate_share(self, progress: float) -> float:
        return trapezoid(progress) if self.schedule == "trapezoid" else inverse_decay(progress)

    def train(self, run: Run) -> Network:
        network = run.network()
        for step in run.steps(network):
            view = run.target.draw(self.unlabelled_ratio * self.batch_size)
            views = view, replace(view, inputs=strong_view(view.inputs))
            source, labelled, weak, strong = network(run.source.draw(), run.labelled.draw(), *views)
            consistency = self.consistency(weak.logits, strong.logits)
            step.descend(cross_entropy(source, labelled) + self.weight * consistency)
        return network

    def consistency(self, weak: Tensor, strong: Tensor) -> Tensor:
        """The mean over all rows, where those that are not confident count as zero."""
        confidence, labels = weak.detach().softmax(dim=1).max(dim=1)
        losses = F.cross_entropy(strong, labels, reduction="none")
        return (losses * (confidence > self.threshold)).mean()
