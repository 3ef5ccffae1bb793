"""Selectors that read no target label, only a method's probabilities for the unlabelled rows."""

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional as F

import otdabench as ob

_ROWS_A_BLOCK = 512


class InformationMaximisation(ob.Selector):
    """Prefer sure predictions that use all classes (Shi and Sha, 2012).

    It is the entropy of the mean prediction less the predictions' mean entropy. A method that gives
    no probabilities counts as sure, so only its balance is rated.
    """

    name = "information-maximisation"
    version = 1

    def score(self, predict: ob.Predict, episode: ob.Episode) -> float:
        probabilities = _probabilities(predict, episode)
        return float(_entropy(probabilities.mean(dim=0)) - _entropy(probabilities).mean())


class NeighbourhoodDensity(ob.Selector):
    """Soft neighbourhood density: prefer predictions that form dense clusters (Saito et al., 2021).

    It is the mean entropy of a softmax over each row's cosine to the other rows' probabilities.
    A method that puts every row in one class has the highest density of all.
    """

    name = "neighbourhood-density"
    version = 1

    temperature: PositiveFloat = 0.05
    """Of that softmax."""

    def score(self, predict: ob.Predict, episode: ob.Episode) -> float:
        points = F.normalize(_probabilities(predict, episode))
        entropies = []
        for number, block in enumerate(points.split(_ROWS_A_BLOCK)):
            similarity = block @ points.T / self.temperature
            similarity.diagonal(number * _ROWS_A_BLOCK).fill_(-torch.inf)
            entropies.append(_entropy(similarity.softmax(dim=1)))
        return float(torch.cat(entropies).mean())


def _probabilities(predict: ob.Predict, episode: ob.Episode) -> Tensor:
    if len(episode.unlabelled) < 2:
        raise ob.Skip("it needs unlabelled target rows")
    labels, probabilities = predict(episode, episode.unlabelled)
    return F.one_hot(labels).float() if probabilities is None else probabilities


def _entropy(probabilities: Tensor) -> Tensor:
    return -torch.xlogy(probabilities, probabilities).sum(dim=-1)
