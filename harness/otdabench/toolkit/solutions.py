"""What the toolkit's transport solvers share: their input, their result and its trustworthiness."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from otdabench.api.matrices import LazyMatrix, Matrix, blocks_of, solving_device
from otdabench.errors import InputError, Unconverged
from otdabench.transport.arrays import as_floats, in_kind_of

AnyMatrix = TypeVar("AnyMatrix", bound=Matrix | NDArray[Any])
Masses = Tensor | ArrayLike

_HUGE = 1e9
"""Beside a cost this many times the usual differences, float64 begins to round those away."""


@dataclass(frozen=True)
class Solution(Generic[AnyMatrix]):
    plan: AnyMatrix
    """Of the cost's kind: a tensor, a NumPy array or a lazy matrix."""

    converged: bool
    iterations: int
    potential: Tensor
    """A dual potential, which can `start` a similar problem of the same shape."""

    def or_warn(self) -> Self:
        """Itself, after an `Unconverged` warning if it has not converged."""
        if not self.converged:
            warnings.warn("a transport plan missed its marginals", Unconverged, stacklevel=2)
        return self


def as_tensors(cost: Any, row_mass: Masses, column_mass: Masses) -> tuple[Matrix, Tensor, Tensor]:
    """The checked input of a solver, with a cost in float32 or float64."""
    if not isinstance(cost, LazyMatrix):
        cost = as_floats("the cost", cost)
        cost = cost.to(solving_device(cost.device), torch.promote_types(cost.dtype, torch.float32))
    rows, columns = as_floats("row_mass", row_mass), as_floats("column_mass", column_mass)
    if len(cost.shape) != 2 or (rows.shape, columns.shape) != (cost.shape[:1], cost.shape[1:]):
        shapes = ", ".join(str(tuple(each.shape)) for each in (cost, rows, columns))
        raise InputError(f"the cost must be N×M, with N and M masses; their shapes are {shapes}")
    if not len(rows) * len(columns):
        raise InputError("the cost must have a row and a column")
    rows, columns = (mass.to(solving_device(rows.device)) for mass in (rows, columns))
    *totals, least = torch.stack(
        [rows.sum(), columns.sum(), rows.min().min(columns.min())]
    ).tolist()
    if not (all(0 < total < torch.inf for total in totals) and least >= 0):
        raise InputError("masses must be finite, not negative, and not all zero")
    return cost, rows, columns


def for_cost(cost: Any, found: Solution[Any]) -> Solution[Any]:
    """`found`, with a plan of the kind that `cost` was given as."""
    if isinstance(cost, LazyMatrix):
        return found
    lacks_float64 = isinstance(cost, Tensor) and solving_device(cost.device) != cost.device
    plan = found.plan.to_dense().float() if lacks_float64 else found.plan
    return replace(found, plan=in_kind_of(cost, plan))


def largest_cost(cost: Matrix) -> float:
    """The largest finite magnitude."""
    peaks = [block.nan_to_num(0, 0, 0).abs_().amax() for _, block in blocks_of(cost)]
    return float(torch.stack(peaks).amax())


def has_huge_costs(cost: Matrix, scale: float) -> bool:
    """Whether some costs dwarf both `scale` and the usual gap between a row's cheapest two."""
    largest = largest_cost(cost)
    return largest > _HUGE * scale and largest > _HUGE * _usual_gap(cost)


def without_huge_costs(
    solve: Callable[[Matrix], Solution[Any]], cost: Matrix, scale: float
) -> Solution[Any] | None:
    """Solve with the huge costs barred. None unless the duals prove that this changed nothing.

    A row or column that is huge throughout first loses its least cost, which changes no plan.
    """
    limit = _HUGE / 10 * max(scale, _usual_gap(cost))

    def lowered(block: Tensor) -> Tensor:
        least = block.amin(dim=1, keepdim=True).double()
        return block - least.where(least.abs() > limit / 4, 0)

    least = torch.stack([lowered(block).amin(dim=0) for _, block in blocks_of(cost)]).amin(dim=0)
    least = least.where((least > limit / 4) & least.isfinite(), 0)

    def read(rows: slice) -> Tensor:
        block = lowered(cost[rows]) - least
        return block.masked_fill_(block > limit, torch.inf)

    found = solve(read(slice(None)) if isinstance(cost, Tensor) else LazyMatrix(cost.shape, read))
    is_proved = found.potential.max() - found.potential.min() < limit / 2
    return found if found.converged and is_proved else None


def _usual_gap(cost: Matrix) -> float:
    sample = cost[:: max(1, cost.shape[0] // 64)].double()
    gaps = sample - sample.amin(dim=1, keepdim=True)
    gaps = gaps.where(gaps > 0, torch.inf).amin(dim=1)
    return float(gaps[gaps.isfinite()].quantile(0.25)) if gaps.isfinite().any() else torch.inf
