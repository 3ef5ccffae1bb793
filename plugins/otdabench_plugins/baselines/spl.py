"""Selective pseudo-labelling in a locality-preserving projection."""

from dataclasses import dataclass

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import otdabench as ob
from otdabench.toolkit.axes import principal_axes
from otdabench.toolkit.numerics import in_float64
from otdabench_plugins.baselines.centroids import class_centres
from otdabench_plugins.baselines.unit_rows import UnitRowBaseline

_ROUNDING = 1e-6
_KMEANS_STEPS = 100


def locality_preserving(points: Tensor, labels: Tensor, width: int, penalty: float) -> Tensor:
    """The `width` leading solutions p of XᵀDX p = λ (XᵀLX + penalty·I) p, as columns.

    D and L are the degrees and the Laplacian of the graph that joins all rows of a class. Both
    products follow from the classes' sizes and sums, so the graph is never built.
    """
    rows = in_float64(points)
    members = F.one_hot(labels).to(rows)
    sums, degrees = members.T @ rows, members @ members.sum(dim=0)
    spread = rows.T @ (degrees[:, None] * rows)
    within = spread - sums.T @ sums
    within.diagonal().add_(penalty)
    factor = torch.linalg.cholesky(within)
    half = torch.linalg.solve_triangular(factor, spread, upper=False)
    _, vectors = torch.linalg.eigh(torch.linalg.solve_triangular(factor, half.T, upper=False))
    axes: Tensor = torch.linalg.solve_triangular(factor.T, vectors[:, -width:], upper=True)
    return axes.to(points)


def cluster_centres(points: Tensor, centres: Tensor, labels: Tensor) -> Tensor:
    """The directions of the means that k-means reaches. The first points keep their `labels`."""
    for _ in range(_KMEANS_STEPS):
        closeness = points[len(labels) :] @ centres.T - centres.square().sum(dim=1) / 2
        members = F.one_hot(torch.cat([labels, closeness.argmax(dim=1)]), len(centres)).to(points)
        sizes = members.sum(dim=0)[:, None]
        previous, centres = centres, torch.where(sizes > 0, members.T @ points / sizes, centres)
        if torch.equal(previous, centres):
            break
    return F.normalize(centres)


def surest(confidence: Tensor, labels: Tensor, share: float) -> Tensor:
    """The positions of this `share` of each class's rows, rounded down."""
    order = confidence.argsort(descending=True, stable=True)
    classes = [order[labels[order] == label] for label in labels.unique()]
    return torch.cat([rows[: int(share * len(rows) + _ROUNDING)] for rows in classes])


@dataclass(frozen=True)
class Prototypes:
    """One round's classifier."""

    axes: Tensor
    mean: Tensor
    class_means: Tensor
    cluster_means: Tensor

    def __call__(self, points: Tensor) -> Tensor:
        """For each class, the larger of its probabilities by the two kinds of mean."""
        projected = F.normalize(points @ self.axes - self.mean)
        by_class, by_cluster = (
            (-torch.cdist(projected, means)).softmax(dim=1)
            for means in (self.class_means, self.cluster_means)
        )
        return by_class.maximum(by_cluster)


class Spl(UnitRowBaseline):
    """SPL (Wang and Breckon, 2020): learns a projection on ever more pseudo-labelled rows.

    Labelled target rows, which the paper does not have, count in every projection and class mean,
    and stay in their own clusters.
    """

    name = "spl"
    version = 1

    dimensions: PositiveInt = 512
    """The most principal axes of both domains that are kept."""

    width: PositiveInt = 128
    """The most axes of the learnt projection."""

    penalty: PositiveFloat = 1.0
    """Added to the scatter within classes, on every axis."""

    rounds: PositiveInt = 10
    """Round t pseudo-labels the surest t / `rounds` of each class, and learns a new projection."""

    labelled_share: float = Field(0.5, ge=0, lt=1)
    """The weight of the labelled target rows in a class's mean. The source's have the rest."""

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        rows = self.unit_rows(episode)
        points = torch.cat([rows.source, rows.labelled, rows.unlabelled])
        axes, energies = principal_axes(points - points.mean(dim=0), self.dimensions, _ROUNDING)
        # An axis along which no row varies has an arbitrary direction.
        axes = axes[:, energies[-self.dimensions :] > 2 * _ROUNDING * energies[-1]]
        points = F.normalize(points @ axes)
        classes, labels = torch.cat([episode.source.labels, episode.labelled.labels]).unique(
            return_inverse=True
        )
        known, unknown = points[: len(labels)], points[len(labels) :]

        def learn(chosen: Tensor, guesses: Tensor) -> Prototypes:
            fitted, answers = torch.cat([known, chosen]), torch.cat([labels, guesses])
            projection = locality_preserving(fitted, answers, self.width, self.penalty)
            return self.prototypes(projection, points, labels, len(rows.source))

        score = learn(unknown[:0], labels[:0])
        for number in ob.track(range(1, self.rounds + 1), self.name):
            confidence, guesses = score(unknown).max(dim=1)
            chosen = surest(confidence, guesses, number / self.rounds)
            score = learn(unknown[chosen], guesses[chosen])

        prepare, count = rows.prepare, episode.classes

        def classify(new: ob.Rows) -> Tensor:
            shares = F.normalize(score(F.normalize(prepare(new.features) @ axes)), p=1)
            return shares.new_zeros(len(new), count).index_copy_(1, classes, shares)

        return classify

    def prototypes(self, axes: Tensor, points: Tensor, labels: Tensor, sources: int) -> Prototypes:
        """`points` are so many source rows, then the target's. The first have `labels`."""
        projected, classes = points @ axes, int(labels.max()) + 1
        mean = projected.mean(dim=0)
        source, target = F.normalize(projected - mean).tensor_split([sources])
        shots = labels[sources:]
        means = class_centres(source, labels[:sources], classes).lerp(
            class_centres(target[: len(shots)], shots, classes), self.labelled_share
        )
        means = F.normalize(means)
        return Prototypes(axes, mean, means, cluster_centres(target, means, shots))
