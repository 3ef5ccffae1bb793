"""Exact Euclidean nearest neighbours, in bounded memory."""

import torch
from torch import Tensor

from otdabench.api import distances
from otdabench.api.matrices import full_precision, in_float64, inner_products
from otdabench.api.scales import median_of
from otdabench.progress import track

_GROUP = 512
_FEWEST_GROUPS = 8
_ROWS_A_PASS = 2**15
_ROWS_A_BLOCK = 2048


def nearest(rows: Tensor, candidates: Tensor | None = None) -> Tensor:
    """The position of each row's nearest candidate, or with none given, its nearest other row.

    The search is exact to float64, and of equally near candidates it takes the first.
    """
    if candidates is None or len(candidates) < _FEWEST_GROUPS * _GROUP or not len(rows):
        return distances.nearest(rows, candidates)
    found = [_among_groups(in_float64(part), candidates) for part in rows.split(_ROWS_A_PASS)]
    return torch.cat(found).to(rows.device)


def _among_groups(rows: Tensor, candidates: Tensor) -> Tensor:
    """Search in float64 only those groups of candidates that float32 cannot rule out."""
    groups = candidates.to(rows.device).split(_GROUP)
    contests = _contests(rows, groups, median_of(candidates).to(rows.device).double())
    askers = contests.nonzero()[:, 1].split(contests.sum(dim=1).tolist())
    least = torch.full_like(rows[:, 0], torch.inf)
    positions = torch.zeros_like(least, dtype=torch.int64)
    for number, (group, asking) in enumerate(zip(groups, askers, strict=True)):
        if len(asking):
            points, queries = group.double(), rows[asking]
            found = distances.nearest(queries, points)
            lengths = (queries - points[found]).norm(dim=1)
            is_nearer = lengths < least[asking]
            least[asking] = lengths.where(is_nearer, least[asking])
            positions[asking] = (found + number * _GROUP).where(is_nearer, positions[asking])
    return positions


def _contests(rows: Tensor, groups: tuple[Tensor, ...], centre: Tensor) -> Tensor:
    """Groups × rows: whether the group may hold the row's nearest candidate."""
    queries = (rows - centre).float()
    lengths, limits = queries.norm(dim=1), torch.finfo(torch.float32)
    rounding = (rows.shape[1] + 4) * limits.eps  # A bound on that of an inner product.
    scores, errors = queries.new_empty(2, len(groups), len(rows))
    for number in track(range(len(groups)), "nearest neighbours"):
        points = (groups[number] - centre).float()
        norms = points.norm(dim=1)
        offsets, longest = norms.square() / -2, norms.amax()
        with full_precision(rows.device):
            blocks = queries.split(_ROWS_A_BLOCK)
            best = [inner_products(block, points, offsets).amax(dim=1) for block in blocks]
        scores[number] = torch.cat(best)
        errors[number] = rounding * longest * (lengths + longest) + limits.tiny / limits.eps
    # An overflow gives NaN, which rules nothing out.
    return torch.lt(scores + errors, (scores - errors).amax(dim=0)).logical_not_()
