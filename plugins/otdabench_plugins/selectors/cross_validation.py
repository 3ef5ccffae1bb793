"""Selecting by the labelled rows that a method has anyway."""

from dataclasses import replace

import torch
from pydantic import Field

import otdabench as ob


class CrossValidation(ob.Selector):
    """Accuracy on the shots, each held out in turn. The method is fitted again for each fold.

    Held-out rows are classified as new rows, by the method's rule for those.
    """

    name = "cross-validation"
    version = 1

    folds: int = Field(3, ge=2)
    """Into how many parts each class's shots are dealt."""

    @property
    def uses_labels(self) -> bool:
        return True

    def score(self, predict: ob.Predict, episode: ob.Episode) -> float:
        labels = episode.labelled.labels
        if not len(labels) or labels.bincount().max() < 2:
            raise ob.Skip("it needs 2 shots or more")
        # Dealing the rows out in the order of their classes gives each fold a share of each.
        fold = labels.argsort(stable=True).argsort() % self.folds
        right = 0
        for number in fold.unique():
            held_out = episode.labelled.take(fold == number)
            truth, held_out.labels = held_out.labels, torch.zeros_like(held_out.labels)
            rest = replace(episode, labelled=episode.labelled.take(fold != number))
            right += int((predict(rest, held_out)[0].to(truth.device) == truth).sum())
        return 100 * right / len(labels)
