"""What a round learns: how to score any row, and how scores become probabilities."""

from dataclasses import dataclass

import torch
from torch import Tensor

from otdabench_plugins.baselines.refined_transport.embedding import Sphere
from otdabench_plugins.baselines.refined_transport.graph import Graph

_LEAST_LOG_PROBABILITY = -30.0
"""A floor, so that the source model's certainty about an outlier cannot swamp the other rows."""


def centred(scores: Tensor) -> Tensor:
    return scores - scores.mean(dim=1, keepdim=True)


def source_scores(logits: Tensor) -> Tensor:
    """The source model's scores for each class."""
    return centred(logits.log_softmax(dim=1).clamp_min(_LEAST_LOG_PROBABILITY))


@dataclass(frozen=True)
class Discriminant:
    """The cosines of embedded rows to the classes' centres, in a learnt metric."""

    origin: Tensor
    sphere: Sphere
    metric: Tensor
    whitened_sphere: Sphere
    centres: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        whitened = self.sphere(rows - self.origin) @ self.metric
        return self.of(self.whitened_sphere.padded(whitened))

    def of(self, points: Tensor) -> Tensor:
        return centred(points @ self.centres.T)


@dataclass(frozen=True)
class Scorer:
    """A weighted sum of the discriminant, the source model and a correction from labelled rows.

    Before the correction, a row's best score is 1 on average.
    """

    discriminant: Discriminant
    weight: Tensor
    source_weight: Tensor
    source_bias: Tensor
    correction: Tensor
    """The coefficients of a ridge regression on the graph's points."""

    def of(self, cosines: Tensor, from_source: Tensor, points: Tensor) -> Tensor:
        mixed = self.weight * cosines + self.source_weight * (from_source - self.source_bias)
        return mixed + points @ self.correction


@dataclass(frozen=True)
class Labelling:
    """The outcome of a round."""

    scorer: Scorer
    graph: Graph
    smoothing: Tensor
    scores: Tensor
    """Of the graph's rows, after smoothing."""

    temperature: float
    offsets: Tensor
    """Added to each class's logits, to give the classes their shares."""

    threshold: Tensor | None
    """In an open label space, the score of "unknown"."""

    def probabilities(self, scores: Tensor) -> Tensor:
        plan = (scores / self.temperature + self.offsets).softmax(dim=1)
        if self.threshold is None:
            return plan
        known = ((scores.amax(dim=1, keepdim=True) - self.threshold) / self.temperature).sigmoid()
        return torch.cat([plan * known, 1 - known], dim=1)

    def __call__(self, rows: Tensor, logits: Tensor) -> Tensor:
        """The probabilities of embedded rows outside the graph, each on its own."""
        points = self.graph.placed(rows)
        own = self.scorer.of(self.scorer.discriminant(rows), source_scores(logits), points)
        near = self.graph.step_from(points, self.scores)
        return self.probabilities(own.lerp(near, self.smoothing))
