"""Plain classifiers on the source model's features, which use the labels and nothing else."""

from typing import Literal

import torch
from pydantic import PositiveFloat
from torch import Tensor

import otdabench as ob
from otdabench.toolkit.classifiers import HeadClassifier
from otdabench.toolkit.logistic import fit_logistic
from otdabench.toolkit.neighbours import nearest
from otdabench.toolkit.numerics import mean_of, outliers


class Control(ob.Baseline):
    """A classifier that is fitted on labelled features."""

    group = "Controls"

    fit_on: Literal["target", "source", "both"] = "target"
    """The labelled target rows, the source rows, or both with equal weight on each domain."""

    @property
    def uses_labels(self) -> bool:
        return self.fit_on != "source"

    def fitting_rows(self, episode: ob.Episode) -> tuple[Tensor, Tensor, Tensor]:
        """Features, labels, and weights whose mean is 1."""
        choices = {"target": episode.labelled, "source": episode.source}
        parts = [rows for name, rows in choices.items() if self.fit_on in (name, "both") and rows]
        if not parts:
            raise ob.Skip(f"{self.name} needs labelled target rows, or `fit_on: source`")
        weights = torch.cat([torch.full_like(rows.features[:, 0], 1 / len(rows)) for rows in parts])
        features = torch.cat([rows.features for rows in parts])
        return features, torch.cat([rows.labels for rows in parts]), weights / weights.mean()


class NearestNeighbour(Control):
    """The label of the nearest labelled row, by exact Euclidean distance."""

    name = "nearest-neighbour"
    version = 1

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        features, labels, _ = self.fitting_rows(episode)
        return lambda rows: labels[nearest(rows.features, features)]


class NearestMean(Control):
    """The class whose mean is nearest. Outliers do not count in a mean."""

    name = "nearest-mean"
    version = 1

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        features, labels, weights = self.fitting_rows(episode)
        present = labels.unique()
        usual, means = ~outliers(features), features.new_empty(len(present), features.shape[1])
        for position, label in enumerate(present):
            own = labels == label
            own = own & usual if usual[own].any() else own
            means[position] = mean_of(features[own], weights[own] / weights[own].sum())
        return lambda rows: present[nearest(rows.features, means)]


class LinearProbe(Control):
    """Multinomial logistic regression with an L2 penalty, solved to convergence."""

    name = "linear-probe"
    version = 1

    c: PositiveFloat = 0.1
    """The inverse strength of the penalty, on features scaled to a mean variance of 1."""

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        features, labels, weights = self.fitting_rows(episode)
        probe = fit_logistic(features, labels, episode.classes, self.c, weights)
        return HeadClassifier(episode.model, probe)
