"""Entropic optimal transport, by Newton's method on the potential of one side.

The plan is a softmax along each row, so it cannot underflow and the rows' masses are exact.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor

from otdabench.api.matrices import Matrix, full_precision, is_wide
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
    solve = partial(_solve, rows, columns, reg, relaxation, tolerance, max_iterations, start)
    if relaxation < math.inf or not has_huge_costs(matrix, reg):
        return for_cost(cost, solve(matrix))
    found = without_huge_costs(solve, matrix, reg) or replace(solve(matrix), converged=False)
    if isinstance(matrix, Tensor):
        found = replace(found, plan=found.plan.to(matrix))
    return for_cost(cost, found)


def _solve(
    row_mass: Tensor,
    column_mass: Tensor,
    reg: float,
    relaxation: float,
    tolerance: float,
    max_iterations: int,
    start: Tensor | None,
    matrix: Matrix,
) -> Solution[Any]:
    device = matrix[:1].device
    total = float(row_mass.sum())
    rows, columns = _shares(row_mass, device), _shares(column_mass, device)
    # The Newton system is as large as the columns are many, so the short side plays that part.
    if flip := relaxation == math.inf and is_wide(matrix):
        matrix, rows, columns = cast(Tensor, matrix).T.contiguous(), columns, rows
    with full_precision(device):
        ascent = Ascent(matrix, rows, columns, relaxation, max_iterations)
        converged = ascent.solve(reg, tolerance, start)
    plan = ascent.into_plan(total)
    plan = cast(Tensor, plan).T if flip else plan
    return Solution(plan, converged, ascent.iterations, ascent.potential)


def rough_potential(cost: Matrix, row_mass: Tensor, column_mass: Tensor) -> Tensor:
    """A potential of the columns that is near that of exact transport."""
    device = cost[:1].device
    masses = _shares(row_mass, device), _shares(column_mass, device)
    ascent = Ascent(cost, *masses, relaxation=math.inf, max_iterations=PATIENCE)
    reg = 0.08 * ascent.spread or 1.0
    ascent.solve(reg, tolerance=0.02, start=None)
    return ascent.potential + reg * masses[1].log()


def _shares(mass: Tensor, device: torch.device) -> Tensor:
    mass = mass.to(device).double()
    return (mass / mass.sum()).clamp_min(1e-30)
