"""Self-training on strong views, with labels that partial transport allocates."""

from dataclasses import replace
from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from otdabench.toolkit.augment import strong_view
from otdabench.toolkit.entropic import sinkhorn
from otdabench.toolkit.graphs import RandomWalk
from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_feeds import Batch, Feed
from otdabench.toolkit.training_network import Network
from otdabench.toolkit.training_steps import OptimiserName, trapezoid

_ROWS_A_ROUND = 3000
_ROWS_A_CLASS_A_ROUND = 30
_PROPAGATION_STEPS = 10
_LABEL_SMOOTHING = 0.1
_LAST_COVERAGE = 0.98


class TransportMatch(DeepBaseline):
    """Trains on strong views, with labels for the unlabelled rows that Sinkhorn allocates.

    Each round propagates the network's beliefs over a graph of the target, estimates the class
    shares, and transports a growing part of the rows onto the classes.
    """

    name = "transport-match"
    version = 1
    group = "Transport on labels"

    mode: Literal["features", "end-to-end"] = "end-to-end"
    """`features` trains a bottleneck on cached features; `end-to-end` trains the backbone too."""

    target_labels: bool = True
    """Also train on the labelled target rows, half of `batch_size` a step."""

    steps: PositiveInt = 2400
    """Training steps in all. Every schedule is stretched to them."""

    optimiser: OptimiserName = "adam"
    """`sgd` has Nesterov momentum 0.9."""

    learning_rate: PositiveFloat = 3e-3
    """The rate at its peak. It rises briefly, stays level, and falls over the last 60%."""

    weight_decay: NonNegativeFloat = 0.0
    """The L2 penalty on every parameter."""

    batch_norm: Literal["joint", "per-domain"] = "joint"
    """Whether batch normalisation pools the two domains or keeps statistics for each."""

    backbone_rate: PositiveFloat = 1.0
    """End to end, the backbone's learning rate as a share of `learning_rate`."""

    unlabelled_ratio: PositiveInt = 2
    """Unlabelled rows a step, as a multiple of `batch_size`."""

    strong_views: bool = True
    """Whether every training row is distorted, occluded, recoloured and perhaps inverted."""

    rounds: PositiveInt = 20
    """Equal parts of the run. Each after the warm-up allocates labels to a new sample of rows."""

    warm_up: float = Field(0.15, ge=0, le=1)
    """The share of the run that trains on true labels alone."""

    first_coverage: float = Field(0.3, gt=0, le=_LAST_COVERAGE)
    """The share of the rows that the first allocation labels. It grows evenly towards 0.98."""

    neighbours: PositiveInt = 10
    """Each row's edges in the graph, but no more than there are rows to a class."""

    smoothing: float = Field(0.8, ge=0, lt=1)
    """The share of a row's beliefs that comes from its neighbours'; 0 uses no graph."""

    allocation: Literal["transport", "confidence"] = "transport"
    """`confidence` labels the surest rows whatever their classes, with no transport."""

    equality: float = Field(0.2, ge=0, le=1)
    """The weight of equal class shares beside the estimated ones."""

    reg: PositiveFloat = 0.1
    """The entropic regulariser, on a cost of minus the logarithm of a belief."""

    def rate_share(self, progress: float) -> float:
        return trapezoid(progress)

    def train(self, run: Run) -> Network:
        network, allocated = run.network(), None
        size = self.unlabelled_ratio * self.batch_size
        for step in run.steps(network):
            if step.progress > self.warm_up and (
                allocated is None or step.starts_round(self.rounds)
            ):
                grown = (step.progress - self.warm_up) / (1 - self.warm_up)
                coverage = self.first_coverage + grown * (_LAST_COVERAGE - self.first_coverage)
                most = max(_ROWS_A_ROUND, _ROWS_A_CLASS_A_ROUND * run.classes)
                sample = torch.randperm(len(run.target), device=run.device)[:most]
                allocated = self.allocate(self.beliefs(run, network, sample), coverage)
            batches = [run.source.draw(), run.labelled.draw(self.batch_size // 2)]
            if allocated is None:
                batches.append(run.source.draw(size))
            targets = [F.one_hot(batch.labels, run.classes).float() for batch in batches]
            if allocated is not None:
                picked = allocated.sum(dim=1).multinomial(size, replacement=True)
                batches.append(run.target.take(sample[picked]))
                targets.append(F.normalize(allocated[picked], p=1))
            logits = torch.cat([output.logits for output in network(*self._views(batches))])
            step.descend(
                F.cross_entropy(logits, torch.cat(targets), label_smoothing=_LABEL_SMOOTHING)
            )
        return network

    def probabilities(self, run: Run, network: Network, feed: Feed) -> Tensor:
        if not self.adapt or feed is not run.target:
            return super().probabilities(run, network, feed)
        return self.beliefs(run, network, torch.arange(len(feed)))

    def beliefs(self, run: Run, network: Network, rows: Tensor) -> Tensor:
        """The network's probabilities for some unlabelled rows, propagated with the true labels."""
        unlabelled = run.evaluate(network, run.target, rows)
        if not self.smoothing:
            return unlabelled.probabilities
        features, known = unlabelled.features, F.one_hot(run.labelled.labels, run.classes).float()
        if len(known):
            features = torch.cat([run.evaluate(network, run.labelled).features, features])
        neighbours = min(self.neighbours, len(features) // run.classes)
        walk = RandomWalk(F.normalize(features - features.mean(dim=0)), neighbours)
        beliefs = torch.cat([known, unlabelled.probabilities])
        return walk.propagate(beliefs, self.smoothing, _PROPAGATION_STEPS, len(known))[len(known) :]

    def allocate(self, beliefs: Tensor, coverage: float) -> Tensor:
        """Each row's mass in each class. A row has at most 1, and the mean is `coverage`."""
        count, classes = beliefs.shape
        confidence, votes = beliefs.max(dim=1)
        if self.allocation == "confidence":
            surest = confidence >= confidence.quantile(1 - coverage)
            return F.one_hot(votes, classes) * surest[:, None].to(beliefs)
        estimated = votes.bincount(minlength=classes) / count
        shares = estimated + self.equality * (1 / classes - estimated)
        # One more column, of no cost, takes the mass that stays unlabelled.
        cost = F.pad(-beliefs.clamp_min(1e-8).log(), (0, 1))
        column_mass = F.pad(coverage * shares, (0, 1), value=1 - coverage)
        solution = sinkhorn(
            cost, torch.ones_like(confidence), column_mass, self.reg, tolerance=1e-3
        )
        return solution.or_warn().plan[:, :-1]

    def _views(self, batches: list[Batch]) -> list[Batch]:
        if not self.strong_views:
            return batches
        views = strong_view(torch.cat([batch.inputs for batch in batches]))
        parts = views.split([len(batch.inputs) for batch in batches])
        return [replace(batch, inputs=part) for batch, part in zip(batches, parts, strict=True)]
