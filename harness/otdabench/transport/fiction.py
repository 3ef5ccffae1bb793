"""Measuring a fiction against the rows that it came from."""

import math

import torch
from torch import Tensor

from otdabench.api.distances import nearest
from otdabench.api.generator import Anchors
from otdabench.api.model import SourceModel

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


def lemma_bound(rows: Tensor) -> float:
    """Half the least distance between distinct rows. Moves within it are cyclically monotone."""
    # Copies of a row can swap their images at no cost, so they do not narrow the bound.
    distinct = rows.cpu().unique(dim=0).double()
    if len(distinct) < 2:
        return math.inf
    return float((distinct - distinct[nearest(distinct)]).norm(dim=1).min()) / 2


def is_monotone(cost: Tensor) -> bool:
    """Whether the diagonal is an optimal assignment, which is to say cyclically monotone."""
    slack = 1e-12 * float(cost.max()) * len(cost)
    if cost.trace() <= cost.amin(dim=1).sum() + slack:
        return True
    from scipy.optimize import linear_sum_assignment

    return bool(cost.trace() <= cost[linear_sum_assignment(cost.numpy())].sum() + slack)
