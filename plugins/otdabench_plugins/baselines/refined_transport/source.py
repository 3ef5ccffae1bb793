"""What the rounds keep of the source: where its classes lie, and how they scatter."""

from dataclasses import dataclass

from torch import Tensor

from otdabench_plugins.baselines.refined_transport.embedding import TINY, Sphere


def class_means(rows: Tensor, members: Tensor) -> Tensor:
    """`members` is each row's weight in each class. A class with no weight gets zeros."""
    return members.T @ rows / (members.sum(dim=0)[:, None] + TINY)


def scatter_about(means: Tensor, rows: Tensor, members: Tensor) -> Tensor:
    """The weighted sum of the rows' outer products about their classes' `means`."""
    across = (members.T @ rows - members.sum(dim=0)[:, None] * means / 2).T @ means
    return (rows * members.sum(dim=1, keepdim=True)).T @ rows - across - across.T


@dataclass(frozen=True)
class Source:
    count: int
    arms: Tensor
    """Each class's mean among embedded rows, less the mean of those means."""

    means: Tensor
    scatter: Tensor
    """The classes' means and their scatter, once the rows are centred and on a sphere."""


def summarise(rows: Tensor, members: Tensor, domains: Tensor | None = None) -> Source:
    """With `domains`, one-hot like `members`, each source's own shift is taken out first."""
    means = class_means(rows, members)
    present = members.sum(dim=0)[:, None] > 0
    centre = means.sum(dim=0) / present.sum()
    if domains is not None:
        rows = rows - domains @ class_means(rows - members @ means, domains)
    rows = rows - centre
    points = Sphere(rows)(rows)
    placed = class_means(points, members)
    scatter = scatter_about(placed, points, members)
    placed = (placed - placed.sum(dim=0) / present.sum()) * present
    return Source(len(rows), (means - centre) * present, placed, scatter)
