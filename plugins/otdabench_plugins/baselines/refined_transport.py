"""Transport of the target's rows onto its classes, with scores that each plan refines."""

from dataclasses import dataclass
from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import otdabench as ob
from otdabench.toolkit.entropic import sinkhorn
from otdabench.toolkit.numerics import in_float64
from otdabench.toolkit.ridge import Ridge
from otdabench_plugins.baselines.target_view import Described, TargetView
from otdabench_plugins.baselines.whitening import Whitening

_SMOOTHING_STEPS = 4
_REFIT_SHARE = 0.5
"""The rest of a score stays with the fit to the true labels, so that the rounds cannot drift."""


@dataclass(frozen=True)
class Scorer:
    """Class scores, linear in a row's beliefs and columns."""

    source_weight: float
    weights: Tensor
    bias: Tensor

    def __call__(self, rows: Described) -> Tensor:
        return self.source_weight * rows.beliefs + rows.columns @ self.weights + self.bias


class RefinedTransport(ob.Baseline):
    """Labels the target by Sinkhorn, from scores on a graph of its rows, and refits on the plan.

    It trains no network, uses no source row, and estimates the target's class shares.
    """

    name = "refined-transport"
    version = 1
    group = "Transport on labels"

    dimensions: PositiveInt = 256
    """The most principal axes of the target that are kept."""

    whitening: float = Field(1.0, ge=0, le=1)
    """Each axis is divided by its spread to this power; 0 leaves them as they are."""

    neighbours: PositiveInt = 12
    """Each row's edges in the graph, but no more than there are rows to a class."""

    walk_steps: NonNegativeInt = 24
    """The length of the walks that describe a row's surroundings; 0 leaves those out."""

    source_beliefs: bool = True
    """Whether scores start from the source model's, as far as the labelled rows bear those out."""

    penalty: PositiveFloat = 0.5
    """Of the ridge regressions, on rows of about unit length."""

    smoothing: float = Field(0.4, ge=0, lt=1)
    """The share of a row's scores that comes from its neighbours'."""

    shares: Literal["estimated", "uniform"] = "estimated"
    """The classes' masses in the transport."""

    doubt: NonNegativeFloat = 0.5
    """How far estimated shares are shrunk towards equal ones; 0 takes the votes as they are."""

    reg: PositiveFloat = 0.08
    """The entropic regulariser, on scores that run from about 0 to 1."""

    relaxation: NonNegativeFloat = 0.25
    """The weight of the plan's divergence from the shares; 0 leaves each row to choose alone."""

    rounds: NonNegativeInt = 4
    """How often the scores are refitted on the plan."""

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        known, classes = len(episode.labelled), episode.classes
        features = torch.cat([episode.labelled.features, episode.unlabelled.features])
        if not len(features):
            raise ob.Skip("refined-transport needs target rows, with or without labels")
        if not known and not self.source_beliefs:
            raise ob.Skip("refined-transport needs labelled rows or `source_beliefs`")
        if not len(episode.unlabelled) and (self.walk_steps or self.smoothing):
            # A graph of the labelled rows alone is too coarse to help.
            return self.model_copy(update={"walk_steps": 0, "smoothing": 0.0}).fit(episode)
        whiten = Whitening(features, self.dimensions, self.whitening)
        neighbours = min(self.neighbours, len(features) // classes)
        view = TargetView(
            features, episode.labelled.labels, episode.model, whiten, neighbours, self.walk_steps
        )
        fitted, labels = view.fitted, F.one_hot(episode.labelled.labels, classes).to(features)

        def assign(scorer: Scorer) -> tuple[Tensor, Tensor]:
            scores = torch.cat([labels, scorer(fitted)[known:]])
            scores = view.walk.propagate(scores, self.smoothing, _SMOOTHING_STEPS)
            return scores, self.offsets(scores[known:], known)

        scorer = first = self.fit_labelled(fitted, labels)
        scores, offsets = assign(scorer)
        if self.rounds and len(episode.unlabelled):
            ridge = Ridge(
                in_float64(fitted.columns), in_float64(fitted.columns.mean(dim=0)), self.penalty
            )
            for _ in range(self.rounds):
                plan = ((scores[known:] + offsets) / self.reg).softmax(dim=1)
                scorer = _refitted(first, ridge, fitted, torch.cat([labels, plan]))
                scores, offsets = assign(scorer)

        unlabelled = episode.unlabelled

        def classify(rows: ob.Rows) -> Tensor:
            found = scores[known:]
            if rows is not unlabelled:
                new = view.describe(rows.features)
                found = scorer(new).lerp(view.walk.step_from(new.points, scores), self.smoothing)
            return ((found + offsets) / self.reg).softmax(dim=1)

        return classify

    def fit_labelled(self, fitted: Described, labels: Tensor) -> Scorer:
        """Ridge regression on the columns and the beliefs, whose one weight is shrunk towards 1."""
        known, classes = labels.shape
        columns = in_float64(fitted.columns[:known])
        ridge = Ridge(columns, columns.new_zeros(columns.shape[1]), self.penalty)
        targets, beliefs = (
            in_float64(each[:known]) - 1 / classes for each in (labels, fitted.beliefs)
        )
        weight = 0.0
        if self.source_beliefs:
            novel = beliefs - columns @ ridge.coefficients(beliefs)
            right, size = (float((novel * each).sum()) for each in (targets, beliefs))
            weight = max(0, (right + self.penalty) / (size + self.penalty))
        weights = ridge.coefficients(targets - weight * beliefs).to(labels)
        return Scorer(weight, weights, labels.new_full((classes,), (1 - weight) / classes))

    def offsets(self, scores: Tensor, labelled: int) -> Tensor:
        """What to add to each class's scores, so that softmax(scores / reg) is Sinkhorn's plan."""
        count, classes = scores.shape
        shares = scores.new_full((classes,), 1 / classes)
        if not count:
            return torch.zeros_like(shares)
        if self.shares == "estimated":
            noise = self.doubt * classes * (1 / max(labelled, classes) + 1 / count)
            shares = shrunk_shares(scores.argmax(dim=1).bincount(minlength=classes), noise)
        offsets = self.reg * shares.log()
        if not self.relaxation:
            return offsets
        row_mass = scores.new_full((count,), 1 / count)
        solution = sinkhorn(-scores, row_mass, shares, self.reg, relaxation=self.relaxation)
        return offsets + solution.or_warn().potential.to(offsets)


def shrunk_shares(votes: Tensor, noise: float) -> Tensor:
    """Equal shares if the votes' relative variance is below `noise`; theirs if far above."""
    counts = votes + 1.0
    logarithms = counts.log()
    # Logarithms show up a rare class, and ratios a dominant one.
    variance = max(float(each.var(correction=0)) for each in (logarithms, counts / counts.mean()))
    trust = 1 - (noise / variance) ** 2 if variance > noise else 0.0
    return (trust * logarithms).softmax(dim=0)


def _refitted(first: Scorer, ridge: Ridge, fitted: Described, targets: Tensor) -> Scorer:
    """A blend of the first scorer and a ridge fit of all rows to `targets`."""
    mean = targets.mean(dim=0)
    weights = ridge.coefficients(in_float64(targets - mean)).to(mean)
    bias = mean - fitted.columns.mean(dim=0) @ weights
    return Scorer(
        first.source_weight * (1 - _REFIT_SHARE),
        first.weights.lerp(weights, _REFIT_SHARE),
        first.bias.lerp(bias, _REFIT_SHARE),
    )
