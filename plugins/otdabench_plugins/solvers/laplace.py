"""Exact transport that keeps neighbours together."""

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

import otdabench as ob
from otdabench.toolkit.graphs import laplacian
from otdabench.toolkit.numerics import mean_of
from otdabench.toolkit.quadratic import quadratic_transport
from otdabench_plugins.solvers.options import Quadratic


class EmdLaplace(Quadratic):
    """Exact transport plus a Laplacian penalty on moved positions (Flamary et al. 2014)."""

    name = "emd-laplace"
    version = 2
    accepts = ("row_mass",)

    eta: NonNegativeFloat = 1.0
    """The penalty's weight, as in POT. Its effect falls as 1 / rows, so large sets need more."""

    alpha: float = Field(1.0, ge=0, le=1)
    """The share of the penalty that is on the rows' graph. The rest is on the anchors'."""

    neighbours: PositiveInt = 3
    """The nearest points that each point is linked to."""

    tolerance: PositiveFloat = 1e-4
    """The objective's estimated excess at which it stops, as a share of the cost's spread."""

    def minimise(self, problem: ob.Problem) -> ob.Transport:
        rows, anchors = problem.rows, problem.anchors
        on_rows = _Roughness(rows, anchors, self.neighbours) if self.alpha else None
        on_anchors = _Roughness(anchors, rows, self.neighbours) if self.alpha < 1 else None

        def gradient(plan: Tensor) -> Tensor:
            total = torch.zeros_like(problem.cost)
            if on_rows:
                total.add_(on_rows.gradient(plan), alpha=self.eta * self.alpha)
            if on_anchors:
                total.add_(on_anchors.gradient(plan.T).T, alpha=self.eta * (1 - self.alpha))
            return total

        masses, cost = (problem.row_mass, problem.anchor_mass), problem.cost
        tolerance = self.tolerance * problem.spread
        found = quadratic_transport(cost, *masses, gradient, tolerance, self.max_iterations)
        return ob.Transport(found.plan, converged=found.converged, iterations=found.iterations)


class _Roughness:
    """½ tr(PᵀLP), where L is the Laplacian of the points and P is `plan @ ends`."""

    def __init__(self, points: Tensor, ends: Tensor, neighbours: int) -> None:
        self._laplacian = laplacian(points, neighbours).to(points.dtype)
        self._ends = ends - mean_of(ends)
        self._gram = self._ends @ self._ends.T if len(ends) <= len(points) else None

    def gradient(self, plan: Tensor) -> Tensor:
        if self._gram is not None:
            return self._laplacian @ (plan @ self._gram)
        return (self._laplacian @ (plan @ self._ends)) @ self._ends.T
