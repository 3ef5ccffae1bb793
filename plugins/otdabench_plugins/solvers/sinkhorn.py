"""Entropic transport."""

import math

from pydantic import PositiveFloat, PositiveInt

import otdabench as ob
from otdabench.toolkit.entropic import sinkhorn
from otdabench_plugins.solvers.options import Blockwise, Entropic


class Sinkhorn(Blockwise, Entropic):
    """Entropy-regularised transport (Cuturi 2013), by extrapolated scaling and Newton's method."""

    name = "sinkhorn"
    version = 2
    accepts = ("cost", "row_mass")

    tolerance: PositiveFloat = 2e-6
    """The L1 error of the marginals at which it stops."""

    max_iterations: PositiveInt = 1000
    """The most steps, each of which is a Newton step or a short run of Sinkhorn steps."""

    def relaxation_for(self, problem: ob.Problem) -> float:
        return math.inf

    def solve(self, problem: ob.Problem) -> ob.Transport:
        cost = problem.cost_within(self.memory_gib)
        relaxation = self.relaxation_for(problem)
        found = sinkhorn(
            cost,
            problem.row_mass,
            problem.anchor_mass,
            self.reg_for(problem),
            relaxation=relaxation,
            tolerance=self.tolerance,
            max_iterations=self.max_iterations,
        )
        return ob.Transport(
            found.plan,
            balanced=relaxation == math.inf,
            converged=found.converged,
            iterations=found.iterations,
        )


class SinkhornUnbalanced(Sinkhorn):
    """Entropic transport for unequal class shares (Chizat et al. 2018).

    Each row sends its whole mass. The anchors may receive other masses than theirs, at a KL price.
    """

    name = "sinkhorn-unbalanced"
    version = 2

    reg_m: PositiveFloat | None = None
    """The weight of that price, in the cost's units. By default the cost's spread."""

    def relaxation_for(self, problem: ob.Problem) -> float:
        return self.reg_m or problem.spread
