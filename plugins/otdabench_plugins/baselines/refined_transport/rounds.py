"""The rounds, in which a metric, the classes' centres and the plan refine one another."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from otdabench_plugins.baselines.refined_transport.assignment import otsu, transport_offsets
from otdabench_plugins.baselines.refined_transport.embedding import Sphere, whitener
from otdabench_plugins.baselines.refined_transport.graph import Graph
from otdabench_plugins.baselines.refined_transport.source import Source, class_means, within_scatter

_LABEL_WEIGHT = 6.0
"""How many unlabelled rows a labelled one counts for."""

_LABEL_SCORE = 1.5
"""A labelled row's score for its class, as a multiple of the usual best score."""

_SOURCE_SHARE = 0.3
"""The part of a class's centre that stays with the source, so that the rounds cannot drift."""

_RIDGE = 0.5
"""Of the mean variance. Few columns get less, since their scatter is better known."""

_PRIOR_POWER = 0.85
"""Below 1, it keeps a common class from swallowing the others."""


@dataclass(frozen=True)
class Scorer:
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
        cosines = points @ self.centres.T
        return cosines - cosines.mean(dim=1, keepdim=True)


@dataclass(frozen=True)
class Labelling:
    """The outcome of a round."""

    scorer: Scorer
    graph: Graph
    smoothing: Tensor
    scores: Tensor
    """Of the graph's rows, after smoothing."""

    temperature: Tensor
    offsets: Tensor
    threshold: Tensor | None
    """In an open label space, the score of "unknown"."""

    def probabilities(self, scores: Tensor) -> Tensor:
        plan = (scores / self.temperature + self.offsets).softmax(dim=1)
        if self.threshold is None:
            return plan
        known = ((scores.amax(dim=1, keepdim=True) - self.threshold) / self.temperature).sigmoid()
        return torch.cat([plan * known, 1 - known], dim=1)

    def __call__(self, rows: Tensor) -> Tensor:
        """The probabilities of embedded rows outside the graph, each on its own."""
        near = self.graph.step_from(rows, self.scores)
        return self.probabilities(self.scorer(rows).lerp(near, self.smoothing))


@dataclass(frozen=True)
class Rounds:
    """The target, and the settings that all rounds share."""

    rows: Tensor
    """Embedded, with the labelled ones first."""

    labels: Tensor
    """Of those, one-hot."""

    graph: Graph
    source: Source
    trust: Tensor
    """How far the labelled rows bear the source out, from 0 to 1."""

    reads_source: bool
    is_open: bool
    count: int
    whitening: float
    smoothing: float
    reg: float
    relaxation: Tensor

    def run(self, beliefs: Tensor | None) -> Labelling:
        """Draws the class shares towards equal ones, or lets them start from `beliefs` and move.

        Those are class probabilities of the unlabelled rows.
        """
        known, classes = self.labels.shape
        plan = beliefs
        members = torch.cat(
            [_LABEL_WEIGHT * self.labels, self.rows.new_zeros(len(self.rows) - known, classes)]
        )
        for done in range(self.count + 1):
            origin, prior = self.rows.mean(dim=0), None
            if beliefs is not None and plan is not None:
                # Part of the rows' mean is the pull of the common classes, and no shift.
                counts = plan.sum(dim=0)
                shares = (counts + self.labels.sum(dim=0)) / len(self.rows)
                origin = origin - shares @ self.source.arms
                prior = _PRIOR_POWER * (counts + 0.5).log()
            labelling = self._assign(*self._fit(origin, members), prior)
            plan = labelling.probabilities(labelling.scores[known:])[:, :classes]
            # Early plans are the least reliable, so their weight starts low.
            members[known:] = plan * ((done + 1) / max(self.count, 1)) ** 1.5
        return labelling

    def _fit(self, origin: Tensor, members: Tensor) -> tuple[Scorer, Tensor]:
        """Discriminant analysis of the source and the `members`, and the rows' scores under it."""
        sphere = Sphere(self.rows - origin)
        rows, width = sphere(self.rows - origin), self.rows.shape[1]
        scatter = self.source.scatter + within_scatter(rows, members)
        ridge = _RIDGE * width / (width + 200)
        metric = whitener(scatter, ridge / max(self.whitening, 1e-9))
        whitened = rows @ metric
        whitened_sphere = Sphere(whitened)
        points = whitened_sphere.padded(whitened)

        anchors = self.source.means @ metric / whitened_sphere.lengths(whitened).mean()
        counts = members.sum(dim=0)[:, None]
        own = (1 - _SOURCE_SHARE * self.trust) * counts / (counts + 1)
        centres = anchors.lerp(class_means(points[:, :-1], members), own)
        centres = F.normalize(torch.cat([centres, points[:, -1].mean().expand_as(counts)], dim=1))
        scorer = Scorer(origin, sphere, metric, whitened_sphere, centres)
        return scorer, scorer.of(points)

    def _assign(self, scorer: Scorer, scores: Tensor, prior: Tensor | None) -> Labelling:
        known, classes = self.labels.shape
        unlabelled = len(scores) - known
        usual = scores[known if unlabelled else 0 :].amax(dim=1).mean() + 1e-6
        # With few classes the best score lies nearer to the mean, for the same lead over the rest.
        temperature = self.reg * usual * (classes + 2) / max(classes - 1, 1)
        smoothing = self.smoothing * self.graph.agreement(scores) * (unlabelled > 0)
        scores[:known] = _LABEL_SCORE * usual * (self.labels - 1 / classes)
        scores = self.graph.smooth(scores, smoothing)
        if prior is None:
            damping = self.relaxation / (self.relaxation + self.reg) * (unlabelled > 0)
            prior = transport_offsets(scores[known:] / temperature, damping)
        threshold = None
        if self.is_open:
            threshold = otsu(scores[known:].amax(dim=1)) if unlabelled > 1 else usual / 2
        return Labelling(scorer, self.graph, smoothing, scores, temperature, prior, threshold)
