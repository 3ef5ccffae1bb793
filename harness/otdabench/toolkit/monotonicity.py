"""Cyclical monotonicity of a pairing of rows with their images."""

import math

from torch import Tensor

from otdabench.toolkit.neighbours import nearest


def lemma_bound(rows: Tensor) -> float:
    """Half the least distance between distinct rows. Moves within it are cyclically monotone."""
    # Copies of a row can swap their images at no cost, so they do not narrow the bound.
    distinct = rows.cpu().unique(dim=0).double()
    if len(distinct) < 2:
        return math.inf
    return float((distinct - distinct[nearest(distinct)]).norm(dim=1).min()) / 2


def is_monotone(cost: Tensor) -> bool:
    """A pairing, here the diagonal, is cyclically monotone just if it is an optimal assignment."""
    slack = 1e-12 * float(cost.max()) * len(cost)
    if cost.trace() <= cost.amin(dim=1).sum() + slack:
        return True
    from scipy.optimize import linear_sum_assignment

    return bool(cost.trace() <= cost[linear_sum_assignment(cost.numpy())].sum() + slack)
