"""The rounds, in which a metric, the classes' centres and the plan refine one another."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from otdabench_plugins.baselines.refined_transport.assignment import (
    evenness,
    one_hot,
    otsu,
    transport_offsets,
)
from otdabench_plugins.baselines.refined_transport.embedding import Sphere, whitener
from otdabench_plugins.baselines.refined_transport.graph import Graph
from otdabench_plugins.baselines.refined_transport.scoring import (
    Discriminant,
    Labelling,
    Scorer,
    source_scores,
)
from otdabench_plugins.baselines.refined_transport.source import (
    Source,
    class_means,
    scatter_about,
    summarise,
)

_LABEL_SCORE = 1.5
"""A labelled row's score for its class, when scores are smoothed."""

_SOURCE_SHARE = 0.3
"""The part of a class's centre that stays with the source, so that the rounds cannot drift."""

_VOTES_SHARE = 0.7
"""The furthest that the source model's votes move the source's class means."""

_CENTRE_ROWS = 2
_SHIFT_ROWS = 5
"""How many target rows the source's mean of a class counts for: in its centre, and in the shift."""

_SOURCE_MODEL_SHARE = 0.35
"""The source model's part of a score if the graph shows no clusters. Clear ones take it to 0."""

_RIDGE = 0.5
"""What is added to each variance before whitening, as a share of their mean."""

_CORRECTION_PENALTY = 0.5

_PRIOR_POWER = 0.9
_PRIOR_POWER_AFTER_EQUAL = 0.5
"""Estimated shares are raised to this power, so that a common class does not swallow the others."""

_SKEWED_SMOOTHING = 0.5
"""How far skewed shares raise the smoothing towards 1, which keeps a common class in one piece."""


@dataclass(frozen=True)
class Rounds:
    """The target, and the settings that all rounds share."""

    rows: Tensor
    """Embedded, with the labelled ones first."""

    labels: Tensor
    """Of those, one-hot."""

    logits: Tensor
    """The source model's, for all rows."""

    graph: Graph
    source: Source
    trust: Tensor
    """How far the labelled rows bear the source out, from 0 to 1."""

    is_open: bool
    count: int
    whitening: float
    smoothing: float
    reg: float
    relaxation: float

    def guided_by_votes(self) -> "Rounds":
        """Moves the source's class means towards those of the rows that its model gives each class.

        Even votes suggest a model with little bias, so the means then move furthest.
        """
        if self.is_open:
            return self
        beliefs = torch.cat([self.labels, self.logits[len(self.labels) :].softmax(dim=1)])
        share = _VOTES_SHARE * self._evenness_of_votes**2
        means = self.source.means.lerp(summarise(self.rows, beliefs).means, share)
        return replace(self, source=replace(self.source, means=means))

    def run(self, equal_rounds: int) -> Labelling:
        """Draws the class shares towards equal ones for some rounds, then re-estimates them.

        With no such rounds, the shares start from the labelled rows or the source model.
        """
        known, classes = self.labels.shape
        plan = self.logits[known:].softmax(dim=1)
        members = torch.cat([self.labels, torch.zeros_like(plan)])
        origin = self.rows.mean(dim=0)
        # Equal shares assume that the source model is biased, so its mean scores are taken out.
        bias = self._source_scores.mean(dim=0) * (equal_rounds > 0)
        power = _PRIOR_POWER_AFTER_EQUAL if equal_rounds else _PRIOR_POWER
        for done in range(self.count + 1):
            counts = torch.ones_like(bias)
            if done >= equal_rounds and known and not done:
                origin = self.rows[:known].mean(dim=0) - self.labels.mean(dim=0) @ self.source.arms
            elif done >= equal_rounds:
                counts = plan.sum(dim=0) + 0.5
                origin = self._origin(origin, torch.cat([self.labels, plan]), done > 0)
            prior = power * counts.log() if done >= equal_rounds else None
            labelling = self._assign(*self._fit(origin, members), bias, prior, evenness(counts))
            plan = labelling.probabilities(labelling.scores[known:])[:, :classes]
            # Early plans are the least reliable, so their weight starts low.
            members[known:] = plan * (done + 1) / max(self.count, 1)
        return labelling

    @property
    def ridge(self) -> float:
        """Few columns get less, since their scatter is better known."""
        width = self.rows.shape[1]
        return _RIDGE * width / (width + 200)

    def _origin(self, last: Tensor, members: Tensor, is_refined: bool) -> Tensor:
        """The mean that the target would have if its classes were equally common."""
        counts, arms = members.sum(dim=0), self.source.arms
        if is_refined:
            arms = members.T @ (self.rows - last) + _SHIFT_ROWS * arms
            arms = arms / (counts[:, None] + _SHIFT_ROWS)
            arms = arms - arms.mean(dim=0)
        return self.rows.mean(dim=0) - counts / len(self.rows) @ arms

    def _fit(self, origin: Tensor, members: Tensor) -> tuple[Discriminant, Tensor]:
        """Discriminant analysis of the source and the `members`, and the rows' cosines under it."""
        sphere, source = Sphere(self.rows - origin), self.source
        rows = sphere(self.rows - origin)
        # Scatter about the source's means also shrinks the directions in which the domains differ.
        means = class_means(rows, members).lerp(source.means, self.trust)
        scatter = source.scatter * (len(rows) / source.count) ** 0.5
        scatter = scatter + scatter_about(means, rows, members)
        metric = whitener(scatter, self.ridge / max(self.whitening, 1e-9))
        whitened = rows @ metric
        whitened_sphere = Sphere(whitened)
        points = whitened_sphere.padded(whitened)

        anchors = source.means @ metric / whitened_sphere.lengths(whitened).mean()
        counts = members.sum(dim=0)[:, None]
        own = (
            (1 - _SOURCE_SHARE * self.trust) * counts / (counts + _CENTRE_ROWS * self.trust + 1e-6)
        )
        centres = anchors.lerp(class_means(points[:, :-1], members), own)
        centres = F.normalize(torch.cat([centres, points[:, -1].mean().expand_as(counts)], dim=1))
        discriminant = Discriminant(origin, sphere, metric, whitened_sphere, centres)
        return discriminant, discriminant.of(points)

    def _assign(
        self,
        discriminant: Discriminant,
        cosines: Tensor,
        bias: Tensor,
        prior: Tensor | None,
        even: Tensor,
    ) -> Labelling:
        """Without a `prior`, rows are transported onto equal shares."""
        known, classes = self.labels.shape
        unlabelled = len(cosines) - known
        agreement = self.graph.agreement(cosines) * (unlabelled > 0)
        scorer = self._scorer(discriminant, cosines, bias, agreement)
        scores = scorer.of(cosines, self._source_scores, self.graph.points)
        scores[:known] = _LABEL_SCORE * (self.labels - 1 / classes)
        raised = _SKEWED_SMOOTHING * (1 - even) * (1 - self.smoothing) * (self.smoothing > 0)
        smoothing = (self.smoothing + raised) * agreement
        scores = self.graph.smooth(scores, smoothing)
        if prior is None:
            # The more skewed the source model's votes, the harder the plan must push against them.
            relaxation = self.relaxation * (4 - 4 * self._evenness_of_votes).clamp(0.25, 2)
            damping = relaxation / (relaxation + self.reg) * (unlabelled > 0)
            prior = transport_offsets(scores[known:] / self._temperature, damping)
        threshold = None
        if self.is_open:
            best = scores[known:].amax(dim=1)
            threshold = otsu(best) if unlabelled > 1 else scores.new_full((), 0.5)
        return Labelling(scorer, self.graph, smoothing, scores, self._temperature, prior, threshold)

    def _scorer(
        self, discriminant: Discriminant, cosines: Tensor, bias: Tensor, agreement: Tensor
    ) -> Scorer:
        known, from_source = len(self.labels), self._source_scores - bias
        share = _SOURCE_MODEL_SHARE * self.trust * (1 - agreement)
        weights = (1 - share) / self._usual(cosines), share / self._usual(from_source)
        scores = weights[0] * cosines + weights[1] * from_source
        usual = self._usual(scores)
        # What these scores get wrong about the labelled rows is put right around each of them.
        errors = self.labels - (scores[:known] / usual / self._temperature / 2).softmax(dim=1)
        correction = self._regression @ errors
        return Scorer(discriminant, weights[0] / usual, weights[1] / usual, bias, correction)

    def _usual(self, scores: Tensor) -> Tensor:
        """The mean best score of the unlabelled rows, or of the labelled ones if they are all."""
        return scores[len(self.labels) % len(scores) :].amax(dim=1).mean() + 1e-6

    @property
    def _temperature(self) -> float:
        """With few classes, the same lead over the rest puts the best score nearer to the mean."""
        classes = self.labels.shape[1]
        return self.reg * (classes + 2) / max(classes - 1, 1)

    @cached_property
    def _evenness_of_votes(self) -> Tensor:
        return evenness(one_hot(self.logits.argmax(dim=1), self.logits.shape[1]).sum(dim=0))

    @cached_property
    def _source_scores(self) -> Tensor:
        return source_scores(self.logits)

    @cached_property
    def _regression(self) -> Tensor:
        """From values at the labelled rows to the coefficients of their ridge regression."""
        points = self.graph.points[: len(self.labels)]
        penalty = _CORRECTION_PENALTY * torch.eye(points.shape[1], device=points.device)
        coefficients: Tensor = torch.linalg.solve_ex(points.T @ points + penalty, points.T).result
        return coefficients
