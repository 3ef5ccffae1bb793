"""Consistency training with aligned class shares and a threshold that follows the source."""

import math
from collections import deque
from dataclasses import replace
from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional as F

from otdabench.toolkit.augment import strong_view
from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_feeds import Batch
from otdabench.toolkit.training_losses import cross_entropy
from otdabench.toolkit.training_network import Network, Output

_REMEMBERED_STEPS = 128


class DistributionAlignment:
    """Rescales the target's probabilities towards the source's class shares in recent steps."""

    def __init__(self) -> None:
        self._shares: deque[Tensor] = deque(maxlen=_REMEMBERED_STEPS)

    def __call__(self, source: Tensor, target: Tensor) -> Tensor:
        self._shares.append(torch.stack([source.mean(dim=0), target.mean(dim=0)]))
        wanted, found = torch.stack(list(self._shares)).mean(dim=0) + 1e-6
        return F.normalize(target * wanted / found, p=1)


def both_views(batch: Batch) -> list[Batch]:
    return [batch, replace(batch, inputs=strong_view(batch.inputs)) if len(batch.index) else batch]


def interpolated(network: Network, labelled: list[Batch], others: list[Batch]) -> list[Output]:
    """The outputs of all batches. Each logit of a `labelled` one lies at random between its values
    with and without the `others` in the batch normalisation.
    """
    spare_statistics = {name: values.clone() for name, values in network.named_buffers()}
    alone = functional_call(network, spare_statistics, tuple(labelled))
    outputs: list[Output] = network(*labelled, *others)
    mixed = [
        replace(joint, logits=joint.logits.lerp(own.logits, torch.rand_like(own.logits)))
        for joint, own in zip(outputs, alone, strict=False)
    ]
    return mixed + outputs[len(mixed) :]


class AdaMatch(DeepBaseline):
    """AdaMatch (Berthelot et al., 2022): FixMatch for two domains, with or without labels."""

    name = "adamatch"
    version = 1

    batch_norm: Literal["joint", "per-domain"] = "joint"
    """Whether batch normalisation pools the two domains or keeps statistics for each."""

    augment: Literal["none", "shift", "shift-mirror"] = "shift"
    """End to end, the weak view: images shifted at random, and mirrored too (not for digits)."""

    weight: NonNegativeFloat = 1.0
    """The weight that the unlabelled rows' cross-entropy reaches halfway through the steps."""

    threshold: float = Field(0.9, ge=0, le=1)
    """The confidence that a weak view must reach, as a share of the source's mean confidence."""

    unlabelled_ratio: PositiveInt = 3
    """Unlabelled rows a step, as a multiple of `batch_size`."""

    def train(self, run: Run) -> Network:
        network, align = run.network(), DistributionAlignment()
        for step in run.steps(network):
            known = both_views(run.source.draw()) + both_views(run.labelled.draw())
            unknown = both_views(run.target.draw(self.unlabelled_ratio * self.batch_size))
            *labelled, weak, strong = interpolated(network, known, unknown)
            source = labelled[0].probabilities.detach()
            guesses = align(source, weak.probabilities.detach())
            warm_up = (1 - math.cos(math.pi * min(1, 2 * step.progress))) / 2
            consistency = self.consistency(source, guesses, strong.logits)
            step.descend(cross_entropy(*labelled) + self.weight * warm_up * consistency)
        return network

    def consistency(self, source: Tensor, guesses: Tensor, strong: Tensor) -> Tensor:
        """The mean over all rows, where those far less sure than the `source` count as zero."""
        confidence, labels = guesses.max(dim=1)
        sure = confidence >= self.threshold * source.amax(dim=1).mean()
        return (F.cross_entropy(strong, labels, reduction="none") * sure).mean()
