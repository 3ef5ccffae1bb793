"""The linear map between two Gaussians."""

import math
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

import otdabench as ob
from otdabench.toolkit.numerics import mean_of, outliers


class Gaussian(ob.Solver):
    """The closed-form optimal map between Gaussians fitted to the rows and to the anchors."""

    name = "gaussian"
    version = 2
    accepts = ("row_mass",)
    map_only = True

    mask: Literal["none"] = "none"
    """The map depends on means and covariances alone, so it cannot use labels."""

    shrinkage: float = Field(0.5, ge=1e-8, le=1)
    """How far each covariance is drawn towards a multiple of the identity with its trace."""

    def solve(self, problem: ob.Problem) -> ob.Transport:
        origin, rows = _centred(problem.rows, problem.row_mass)
        end, anchors = _centred(problem.anchors, problem.anchor_mass)
        dimensions = max(1, int((rows.any(dim=0) | anchors.any(dim=0)).sum()))  # Those that vary.
        floors = [
            self.shrinkage * float(side.square().sum()) / dimensions for side in (rows, anchors)
        ]
        if not all(floors):  # One side is a single point.
            return ob.Transport(map=lambda new: end.to(new).expand_as(new))

        # Outside the points' span both covariances are multiples of the identity.
        span = None
        if len(rows) + len(anchors) < len(origin):
            span = torch.linalg.qr(torch.cat([rows, anchors]).T).Q
            rows, anchors = rows @ span, anchors @ span
        identity = torch.eye(rows.shape[1]).to(rows)
        start, goal = (
            (1 - self.shrinkage) * (side.T @ side) + floor * identity
            for side, floor in zip((rows, anchors), floors, strict=True)
        )
        stretch = math.sqrt(floors[1] / floors[0])
        rest = _monge_matrix(start, goal) - stretch * identity

        def move(new: Tensor) -> Tensor:
            centred = new.double() - origin
            turned = centred @ rest if span is None else centred @ span @ rest @ span.T
            return (stretch * centred + turned + end).to(new)

        return ob.Transport(map=move)


def _centred(points: Tensor, mass: Tensor) -> tuple[Tensor, Tensor]:
    """The mean, and a matrix whose Gram matrix is the covariance. Outliers do not count."""
    kept = ~outliers(points)
    points, weights = points[kept].double(), mass[kept].double() / mass[kept].double().sum()
    mean = mean_of(points, weights)
    return mean, points.sub_(mean).mul_(weights.sqrt()[:, None])


def _monge_matrix(start: Tensor, goal: Tensor) -> Tensor:
    """The positive definite A with A · start · A = goal."""
    factor = torch.linalg.cholesky(start)
    values, vectors = torch.linalg.eigh(factor.T @ goal @ factor)
    half: Tensor = torch.linalg.solve_triangular(
        factor.T, vectors * values.clamp_min(0) ** 0.25, upper=True
    )
    return half @ half.T
