"""Entropic optimal transport, by Newton's method on the potential of one side.

The plan is a softmax along each row, so it cannot underflow and the rows' masses are exact.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Generic, Self, TypeVar, cast

import torch
from torch import Tensor

from otdabench.api.matrices import Matrix, full_precision, is_wide, solving_device
from otdabench.errors import Unconverged
from otdabench.toolkit.entropic.ascent import PATIENCE, Ascent

AnyMatrix = TypeVar("AnyMatrix", bound=Matrix)


@dataclass(frozen=True)
class Solution(Generic[AnyMatrix]):
    plan: AnyMatrix
    """Of the cost's type, and lazy if the cost is."""

    converged: bool
    iterations: int
    potential: Tensor
    """A dual potential, which can `start` a similar problem of the same shape."""

    def or_warn(self) -> Self:
        """Itself, after an `Unconverged` warning if it has not converged."""
        if not self.converged:
            warnings.warn("a transport plan missed its marginals", Unconverged, stacklevel=2)
        return self


@torch.no_grad()
def sinkhorn(
    cost: AnyMatrix,
    row_mass: Tensor,
    column_mass: Tensor,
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
    matrix: Matrix = cost
    if isinstance(cost, Tensor):
        wide_enough = torch.promote_types(cost.dtype, torch.float32)
        matrix = cost.to(solving_device(cost.device), wide_enough)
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
    if isinstance(plan, Tensor) and isinstance(cost, Tensor):
        plan = (plan.T if flip else plan).to(cost)
    return Solution(cast(AnyMatrix, plan), converged, ascent.iterations, ascent.potential)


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
