"""Measuring a fiction against the rows that it came from."""

import math

import torch
from torch import Tensor

from otdabench.api.generator import Anchors
from otdabench.api.model import SourceModel
from otdabench.toolkit.monotonicity import is_monotone, lemma_bound

# An assignment is cubic at worst. Past this size, monotonicity is not measured.
_MAX_ROWS_TO_ASSIGN = 4000


def measure_fiction(anchors: Anchors, model: SourceModel) -> dict[str, float]:
    metrics = dict(anchors.metrics)
    if anchors.origins is not None:
        right = model.logits(anchors.points).argmax(dim=1) == anchors.labels
        metrics["fiction_accuracy"] = 100 * int(right.sum()) / len(right)
        origins, points = anchors.origins.cpu().double(), anchors.points.cpu().double()
        moved = (points - origins).norm(dim=1)
        metrics |= {"mean_distance": float(moved.mean()), "max_distance": float(moved.max())}
        if len(points) <= _MAX_ROWS_TO_ASSIGN:
            metrics |= _geometry(origins, points, anchors.labels.cpu())
    return {name: value for name, value in metrics.items() if math.isfinite(value)}


def _geometry(origins: Tensor, points: Tensor, labels: Tensor) -> dict[str, float]:
    centre = origins.mean(dim=0)
    cost = torch.cdist(origins - centre, points - centre).square()
    classes = (labels == label for label in labels.unique())
    return {
        "lemma_bound": lemma_bound(origins),
        "monotone": float(is_monotone(cost)),
        "monotone_in_classes": float(all(is_monotone(cost[own][:, own]) for own in classes)),
    }
