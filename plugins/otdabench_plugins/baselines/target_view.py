"""The target's rows as `refined-transport` describes them."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

import otdabench as ob
from otdabench.toolkit.graphs import RandomWalk
from otdabench.toolkit.numerics import outliers
from otdabench_plugins.baselines.whitening import Whitening

_SURROUNDINGS_LENGTH = 0.75
_LEAST_LENGTH = 1e-4
"""A walk that has forgotten its start leaves only rounding, which must not be magnified."""


@dataclass(frozen=True)
class Described:
    points: Tensor
    """The whitened rows, which the graph joins."""

    columns: Tensor
    """Each point beside its surroundings: where long walks from it end, on average."""

    beliefs: Tensor
    """The source model's class probabilities, from logits standardised over the target."""


class TargetView:
    """Describes the rows that it is built on, as `fitted`, and any others by their neighbours.

    `labels` are those of the first rows.
    """

    def __init__(
        self,
        rows: Tensor,
        labels: Tensor,
        model: ob.SourceModel,
        whiten: Whitening,
        neighbours: int,
        steps: int,
    ) -> None:
        self._model, self._whiten, self._steps = model, whiten, steps
        points, logits = whiten(rows), model.logits(rows)
        usual = ~outliers(rows)
        self._bias = _balanced_mean(logits[usual], labels[usual[: len(labels)]])
        self._spread = float((logits[usual] - self._bias).std(dim=1, correction=0).mean()) or 1.0
        self.walk, ends = RandomWalk(points, neighbours), points
        for _ in range(steps):
            ends = self.walk.step(ends)
        self._ends = ends - ends.mean(dim=0)
        self.fitted = self._described(points, self._ends, logits)

    def describe(self, rows: Tensor) -> Described:
        points = self._whiten(rows)
        ends = self.walk.step_from(points, self._ends)
        return self._described(points, ends, self._model.logits(rows))

    def _described(self, points: Tensor, ends: Tensor, logits: Tensor) -> Described:
        surroundings = _SURROUNDINGS_LENGTH * F.normalize(ends, eps=_LEAST_LENGTH)
        columns = torch.cat([points, surroundings], dim=1) if self._steps else points
        return Described(points, columns, ((logits - self._bias) / self._spread).softmax(dim=1))


def _balanced_mean(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean of the classes' mean logits. A plain mean would take a common class for a bias.

    A class with no labelled row is stood for by the rows that the source model gives it.
    """
    members = F.one_hot(torch.cat([labels, logits[len(labels) :].argmax(dim=1)]), logits.shape[1])
    members[len(labels) :, labels.unique()] = 0
    shares = F.normalize(members[:, members.any(dim=0)].to(logits), p=1, dim=0)
    return shares.mean(dim=1) @ logits
