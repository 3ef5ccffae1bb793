"""Transport under a convex quadratic penalty, by accelerated dual averaging.

Each step solves an entropic problem on the mean of the gradients so far, with ever less entropy.
The objective's excess falls as 1 / steps², where that of Frank–Wolfe falls as 1 / steps.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor

from otdabench.progress import track
from otdabench.toolkit.entropic import sinkhorn
from otdabench.toolkit.exact import emd
from otdabench.toolkit.solutions import AnyMatrix, Masses, Solution, as_tensors, for_cost
from otdabench.transport.arrays import as_floats, in_kind_of

_FEWEST_STEPS = 8


@dataclass(frozen=True)
class _Point:
    plan: Tensor
    image: Tensor
    """The penalty's gradient at the plan."""


@torch.no_grad()
def quadratic_transport(
    cost: AnyMatrix,
    row_mass: Masses,
    column_mass: Masses,
    gradient: Callable[[AnyMatrix], AnyMatrix],
    tolerance: float,
    max_iterations: int,
) -> Solution[AnyMatrix]:
    """Minimise ⟨plan, cost⟩ + ½⟨plan, gradient(plan)⟩. The cost may be +∞.

    `gradient` is linear, symmetric and positive semi-definite. It stops when the objective's
    excess, as estimated from its fall over the latter half of the steps, is within `tolerance`.
    """
    matrix, rows, columns = as_tensors(cost, row_mass, column_mass)

    def on_tensors(plan: Tensor) -> Tensor:
        return as_floats("the gradient", gradient(in_kind_of(cost, plan))).to(plan)

    found = _solve(cast(Tensor, matrix), rows, columns, on_tensors, tolerance, max_iterations)
    return for_cost(cost, found)


def _solve(
    cost: Tensor,
    row_mass: Tensor,
    column_mass: Tensor,
    gradient: Callable[[Tensor], Tensor],
    tolerance: float,
    max_iterations: int,
) -> Solution[Any]:
    def at(plan: Tensor) -> _Point:
        dense = plan.to(cost).to_dense()
        return _Point(dense, gradient(dense))

    cost = cost - cost.amin(dim=1, keepdim=True)
    finite = cost.nan_to_num(posinf=0)
    exact = emd(cost, row_mass, column_mass)
    corner = at(exact.plan)
    # Under a weak penalty the exact plan is good enough, and the next corner proves it.
    other = emd(cost + corner.image, row_mass, column_mass, start=exact.potential)
    if _inner(corner.plan - other.plan.to(cost), finite + corner.image) <= tolerance:
        return Solution(exact.plan, exact.converged and other.converged, 0, exact.potential)

    curvature = _inner(corner.plan, corner.image) / 2 + tolerance
    mean, weight = torch.zeros_like(cost), 1 / curvature
    found = sinkhorn(cost, row_mass, column_mass, curvature)
    best = lead = at(found.plan)
    values, converged = [0.0], False
    for step in track(range(1, max_iterations + 1), "quadratic transport"):
        added = (1 + math.sqrt(1 + 4 * curvature * weight)) / (2 * curvature)
        weight += added
        mean.lerp_(best.image.lerp(lead.image, added / weight), added / weight)
        found = sinkhorn(cost + mean, row_mass, column_mass, 1 / weight, start=found.potential)
        lead, previous = at(found.plan), lead
        curvature = max(_curvature(lead, previous), curvature / 2, tolerance)
        best, change = _best_between(best, lead, finite)
        values.append(values[-1] + change)
        if converged := step >= _FEWEST_STEPS and values[step // 2] - values[-1] <= 3 * tolerance:
            break
    best, _ = _best_between(best, corner, finite)
    return Solution(best.plan, converged, len(values) - 1, found.potential)


def _inner(left: Tensor, right: Tensor) -> float:
    return float((left * right).sum())


def _curvature(point: _Point, other: _Point) -> float:
    """The penalty's curvature between two plans, relative to that of their entropy."""
    change, floor = point.plan - other.plan, 1e-9 / len(point.plan)
    entropy = _inner(change, (point.plan + floor).div_(other.plan + floor).log_())
    return _inner(change, point.image - other.image) / max(entropy, 1e-9)


def _best_between(start: _Point, end: _Point, cost: Tensor) -> tuple[_Point, float]:
    """The mixture of least objective, and that objective's change from the start's."""
    change = end.plan - start.plan
    slope, bend = _inner(change, cost + start.image), _inner(change, end.image - start.image)
    share = 0.0 if slope >= 0 else 1.0 if bend <= -slope else -slope / bend
    mixed = _Point(start.plan.lerp(end.plan, share), start.image.lerp(end.image, share))
    return mixed, share * (slope + share * bend / 2)
