"""Which to believe: equal class shares, free ones, or the source model as it is.

A target whose mean has moved may have shifted, or may only have other shares than the source.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from otdabench_plugins.baselines.refined_transport.assignment import evenness, one_hot
from otdabench_plugins.baselines.refined_transport.rounds import Labelling, Rounds

_MARGIN = 0.045
_MARGIN_IF_EXPLAINED = 0.015
"""How much better free shares must suit the graph, since merging classes also cuts fewer edges."""

_SKEWED = 0.85
"""The evenness below which votes count as skewed: 71 to 29, for two classes."""

_NEARLY_EQUAL = 0.9
"""Free shares that are more even than this count as equal."""

_SLACK = 0.03
"""How much more even than the votes the free shares may be, and still bear them out."""

_EXPLAINED = 0.88
"""The cosine between the mean's move and the move that the votes alone would cause."""

_NO_CLUSTERS = 0.45
"""Below this agreement, the graph says little of the classes."""

_CLEAR = 0.06
"""A lead in agreement that is large enough to rule out a collapse."""

_TRUSTED = 0.7
"""The least trust at which the source model's answers may be kept."""


def choose(rounds: Rounds, equal: Labelling, free: Labelling, beliefs: Tensor) -> Labelling | None:
    """One of the two, or None for the source model, whose `beliefs` are of the unlabelled rows."""
    known, classes = rounds.labels.shape
    equal_labels, free_labels = (
        one_hot(each.probabilities(each.scores).argmax(dim=1), classes + 1)
        for each in (equal, free)
    )
    equal_fit, free_fit = map(rounds.graph.agreement, (equal_labels, free_labels))
    votes = one_hot(beliefs.argmax(dim=1), classes).mean(dim=0)
    moved = rounds.rows[known:].mean(dim=0) - rounds.source.centre
    explained = F.cosine_similarity(moved, votes @ rounds.source.arms, dim=0)
    explained *= rounds.reads_source  # Classes that are made of the votes explain any mean.
    measures = [
        *(equal_fit, free_fit, explained, rounds.trust),
        *map(evenness, (votes, free_labels[known:, :classes].mean(dim=0))),
    ]
    fit, fit_if_free, cosine, trust, even, even_if_free = torch.stack(measures).tolist()

    # Skewed votes stand if they explain where the mean went, or if no clusters speak against them.
    stand = cosine > _EXPLAINED or max(fit, fit_if_free) < _NO_CLUSTERS
    if even < _SKEWED and stand and trust > _TRUSTED:
        return free if even_if_free < even + _SLACK or rounds.is_open else None
    margin = _MARGIN + (_MARGIN_IF_EXPLAINED - _MARGIN) * max(cosine, 0)
    # Votes that even out once the shares are free were the source model's bias.
    margin *= 0.5 if even_if_free < even else (even_if_free / even) ** 2
    if even_if_free > _NEARLY_EQUAL or fit_if_free <= fit + margin:
        return equal
    # Free shares far more skewed than the votes may be a collapse, so the graph must be clear.
    doubtful = even_if_free < even / 2 and fit_if_free < fit + _CLEAR
    return None if doubtful and trust > _TRUSTED and not rounds.is_open else free
