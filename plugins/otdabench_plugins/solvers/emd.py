"""Exact transport."""

import otdabench as ob
from otdabench.toolkit.exact import emd
from otdabench_plugins.solvers.options import Blockwise


class Emd(Blockwise):
    """Exact transport: the plan of least cost, proved optimal by its duals."""

    name = "emd"
    version = 2
    accepts = ("cost", "row_mass")

    def solve(self, problem: ob.Problem) -> ob.Transport:
        found = emd(problem.cost_within(self.memory_gib), problem.row_mass, problem.anchor_mass)
        return ob.Transport(
            found.plan, converged=found.converged, iterations=found.iterations, on_cpu=True
        )
