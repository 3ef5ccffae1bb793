"""Entropic optimal transport, by ascent on the potential of one side.

The plan is a softmax along each row, so it cannot underflow and the rows' masses are exact.
"""

import math
from dataclasses import replace
from typing import Any, cast

import torch
from torch import Tensor

from otdabench.api.matrices import Matrix, empty, full_precision, is_wide
from otdabench.toolkit.entropic.ascent import PATIENCE, Ascent
from otdabench.toolkit.solutions import (
    AnyMatrix,
    Masses,
    as_tensors,
    for_cost,
    has_huge_costs,
    without_huge_costs,
)
from otdabench.toolkit.solutions import Solution as Solution


@torch.no_grad()
def sinkhorn(
    cost: AnyMatrix,
    row_mass: Masses,
    column_mass: Masses,
    reg: float,
    *,
    relaxation: float = math.inf,
    tolerance: float = 1e-6,
    max_iterations: int = 1000,
    start: Tensor | None = None,
) -> Solution[AnyMatrix]:
    """Minimise ⟨plan, cost⟩ + reg·KL(plan | row_mass ⊗ column_mass). The cost may be +∞.

    The plan's rows sum to `row_mass`. Its columns sum to `column_mass`, scaled to the same total,
    within an L1 error of `tolerance` times that total. A finite `relaxation` frees the columns,
    and adds that weight of their KL divergence from `column_mass` to the objective.
    """
    if not reg > 0:
        raise ValueError(f"reg must be positive, not {reg}")
    matrix, rows, columns = as_tensors(cost, row_mass, column_mass)

    def solve(matrix: Matrix) -> Solution[Any]:
        return Scaler(matrix, rows, columns, relaxation).solve(
            reg, start, tolerance, max_iterations
        )

    if relaxation < math.inf or not has_huge_costs(matrix, reg):
        return for_cost(cost, solve(matrix))
    found = without_huge_costs(solve, matrix, reg) or replace(solve(matrix), converged=False)
    if isinstance(matrix, Tensor):
        found = replace(found, plan=found.plan.to(matrix))
    return for_cost(cost, found)


class Scaler:
    """Solves for one cost again and again, as its owner changes it in place. It checks nothing.

    A plan lasts until the next `solve`, which uses its memory.
    """

    def __init__(
        self, cost: Matrix, row_mass: Tensor, column_mass: Tensor, relaxation: float = math.inf
    ) -> None:
        self._cost, self._device = cost, cost[:1].device
        self._total = row_mass.sum().to(self._device)
        masses = [_shares(mass, self._device) for mass in (row_mass, column_mass)]
        # The Newton system is as large as the columns are many, so the short side plays that part.
        self._turned = None
        if relaxation == math.inf and is_wide(cost):
            cost = self._turned = empty(cost.shape[1], cost.shape[0], cost[:1])
            masses.reverse()
        self._ascent = Ascent(cost, masses[0], masses[1], relaxation)

    def solve(
        self, reg: float, start: Tensor | None, tolerance: float = 1e-6, max_iterations: int = 1000
    ) -> Solution[Any]:
        if self._turned is not None:
            self._turned.copy_(cast(Tensor, self._cost).T)
        with full_precision(self._device):
            converged = self._ascent.solve(reg, tolerance, start, max_iterations)
        plan = self._ascent.into_plan(self._total)
        plan = plan if self._turned is None else cast(Tensor, plan).T
        return Solution(plan, converged, self._ascent.iterations, self._ascent.potential)


def rough_potential(cost: Matrix, row_mass: Tensor, column_mass: Tensor) -> Tensor:
    """A potential of the columns that is near that of exact transport."""
    device = cost[:1].device
    masses = _shares(row_mass, device), _shares(column_mass, device)
    ascent = Ascent(cost, *masses, relaxation=math.inf)
    # On a small problem, a closer potential saves the simplex less than it costs.
    share, tolerance = (0.1, 0.02) if math.prod(cost.shape) < 2**17 else (0.05, 0.004)
    reg = share * ascent.survey.spread or 1.0
    ascent.solve(reg, tolerance, start=None, max_iterations=PATIENCE)
    return ascent.potential + reg * masses[1].log()


def _shares(mass: Tensor, device: torch.device) -> Tensor:
    mass = mass.to(device).double()
    return (mass / mass.sum()).clamp_min(1e-30)
