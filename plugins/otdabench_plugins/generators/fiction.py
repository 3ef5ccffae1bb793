"""What all fictions share: the target rows that they are made from."""

from abc import abstractmethod

import torch
from pydantic import PositiveInt
from torch import Tensor

import otdabench as ob
from otdabench.toolkit.numerics import variances_of


class Fiction(ob.Generator):
    """Moves labelled target rows to where the source model classifies them rightly."""

    pseudo_labels: bool = False
    """Start from unlabelled rows, with the source model's predictions as their labels."""

    pseudo_shots: PositiveInt = 10
    """With `pseudo_labels`, how many rows to take for each predicted class, surest first."""

    @property
    def uses_labels(self) -> bool:
        return not self.pseudo_labels

    @abstractmethod
    def move(self, model: ob.SourceModel, origins: Tensor, labels: Tensor) -> ob.Anchors:
        """The fiction of these rows."""

    def generate(self, episode: ob.Episode) -> ob.Anchors:
        if self.pseudo_labels:
            return self.move(episode.model, *self._surest_rows(episode))
        if not len(episode.labelled):
            raise ob.Skip(f"{self.name} needs labelled target rows, or `pseudo_labels: true`")
        return self.move(episode.model, episode.labelled.features, episode.labelled.labels)

    def _surest_rows(self, episode: ob.Episode) -> tuple[Tensor, Tensor]:
        if not len(episode.unlabelled):
            raise ob.Skip("`pseudo_labels` needs unlabelled target rows")
        features = episode.unlabelled.features
        logits = episode.model.logits(features)
        labels = logits.argmax(dim=1)
        order = log_odds_against(logits, labels).argsort(stable=True)
        chosen = torch.cat(
            [order[labels[order] == k][: self.pseudo_shots] for k in labels.unique()]
        )
        return features[chosen], labels[chosen]


def spread_of(origins: Tensor) -> tuple[float, int]:
    """The rows' root mean squared distance from their mean, and how many features vary.

    Outliers do not count. If the rows are all one, its distance from the origin stands in.
    """
    if len(variances := variances_of(origins)):
        return float(variances.sum().sqrt()), len(variances)
    return float(origins[0].norm()), origins.shape[1]


def log_odds_against(logits: Tensor, labels: Tensor) -> Tensor:
    """log((1 − p) / p), where p is the probability of each row's label.

    Cross-entropy is the softplus of this, so their gradients point the same way. But this one does
    not round to zero once the classifier is sure.
    """
    others = logits.scatter(1, labels[:, None], torch.finfo(logits.dtype).min)
    return others.logsumexp(dim=1) - logits.gather(1, labels[:, None])[:, 0]
