"""A plan and a linear map, fitted together."""

from functools import cache

from pydantic import PositiveFloat
from torch import Tensor

import otdabench as ob
from otdabench.toolkit.numerics import mean_of, product
from otdabench.toolkit.quadratic import quadratic_transport
from otdabench.toolkit.ridge import Ridge
from otdabench_plugins.solvers.options import JointLinear, Quadratic


class Otlin(Quadratic, JointLinear):
    """Joint estimation of a plan and a linear map (Perrot et al. 2016), as in POT.

    Fitted rows go to their barycentres, and new rows go through the map.
    """

    name = "otlin"
    version = 2

    tolerance: PositiveFloat = 5e-4
    """The objective's estimated excess at which it stops, as a share of the cost's spread."""

    def minimise(self, problem: ob.Problem) -> ob.Transport:
        # The best map for a plan has a closed form, which leaves a convex quadratic in the plan.
        rows, cost = problem.rows, problem.cost
        origin = self.bias * mean_of(rows)
        end = self.bias * mean_of(problem.anchors, problem.anchor_mass)
        ridge = Ridge(rows, origin, self.eta_for(problem))
        anchors = (problem.anchors - end).to(ridge.dtype)
        weighted = anchors.T * (len(rows) / self.mu)
        gram = anchors @ weighted if len(anchors) < 1.3 * len(origin) else None

        def gradient(plan: Tensor) -> Tensor:
            if gram is None:
                return product(ridge.residual(plan, anchors), weighted).to(cost)
            return ridge.residual(plan, gram).to(cost)

        found = quadratic_transport(
            cost - ridge.residual_of_rows(anchors.T / self.mu).to(cost),
            problem.row_mass,
            problem.anchor_mass,
            gradient,
            self.tolerance * problem.spread,
            self.max_iterations,
        )

        @cache
        def correction() -> Tensor:
            barycentres = len(rows) * (found.plan.to(anchors) @ anchors)
            return ridge.coefficients(barycentres - (rows - origin))

        def move(new: Tensor) -> Tensor:
            centred = (new - origin).to(anchors)
            return (centred + centred @ correction() + end).to(new)

        return ob.Transport(
            found.plan, move, converged=found.converged, iterations=found.iterations
        )
