"""Centres and scales of rows that a few huge rows or a constant column do not spoil.

An outlier lies over 5 times as far from the rows' median as the furthest of the nearest 95% do.
Rows that lie out there together are taken for a rare class, up to 100 times as far.
"""

import math

import torch
from torch import Tensor

_MAX_OUTLIER_SHARE = 0.05
_FENCE = 5.0
_CLUSTER_FENCE = 100.0
_FEWEST_ROWS = 5
_SAMPLE = 31


def median_of(rows: Tensor) -> Tensor:
    """Each column's median over evenly spaced rows: a quick centre that no outlier moves."""
    sample = _sample(rows)
    return sample.sort(dim=0).values[len(sample) // 2]


def radius_of(rows: Tensor) -> Tensor:
    """The rough distance of a typical row from that centre."""
    return _lengths(_sample(rows)).quantile(0.75)


def mean_of(rows: Tensor, mass: Tensor | None = None) -> Tensor:
    """The mean row, under masses that sum to 1. It is exact in a constant column."""
    mean = rows.mean(dim=0) if mass is None else mass.to(rows) @ rows
    return rows[0].where(constant_columns(rows), mean)


def constant_columns(rows: Tensor) -> Tensor:
    """Whether each column has one value in all rows."""
    if not rows.is_cpu:  # A GPU reads all the rows sooner than it reports on a sample.
        return (rows == rows[0]).all(dim=0)
    constant = (_sample(rows) == rows[0]).all(dim=0)
    suspects = constant.nonzero()[:, 0]
    constant[suspects] = (rows[:, suspects] == rows[0, suspects]).all(dim=0)
    return constant


def outliers(rows: Tensor) -> Tensor:
    """Whether each row is an outlier."""
    return _excess(rows) > 1


def without_outliers(rows: Tensor) -> Tensor:
    return rows[~far] if (far := outliers(rows)).any() else rows


def pulled_in(rows: Tensor) -> Tensor:
    """The rows, with each outlier moved towards the centre until it is one no longer."""
    if not (far := (excess := _excess(rows)) > 1).any():
        return rows
    centre, pulled = median_of(rows), rows.clone()
    pulled[far] = centre + (rows[far] - centre) / excess[far, None]
    return pulled


def variances_of(rows: Tensor) -> Tensor:
    """The variance of each column that is not constant, with outliers left out."""
    rows = without_outliers(rows)
    return rows.var(dim=0, correction=0)[~constant_columns(rows)]


def _sample(rows: Tensor) -> Tensor:
    return rows[:: math.ceil(len(rows) / _SAMPLE)]


def _lengths(rows: Tensor) -> Tensor:
    centre = median_of(rows)
    blocks = rows.split(256 if rows.is_cpu else 2**14)
    return torch.cat([(block - centre).norm(dim=1) for block in blocks])


def _excess(rows: Tensor) -> Tensor:
    """Each row's distance from the centre, as a multiple of that at which outliers begin."""
    if len(rows) < _FEWEST_ROWS:
        return rows.new_zeros(len(rows))
    lengths = _lengths(rows)
    edge = lengths.topk(1 + max(1, int(_MAX_OUTLIER_SHARE * len(rows)))).values[-1]
    excess = (lengths / (_FENCE * edge)).where(edge > 0, 0)
    if len(far := ((excess > 1) & (lengths < _CLUSTER_FENCE * edge)).nonzero()[:, 0]):
        points = (rows[far] - median_of(rows)) / edge
        near = [(torch.cdist(block, points) < _FENCE).sum(dim=1) for block in points.split(256)]
        excess[far[torch.cat(near) > 1]] = 1
    return excess
