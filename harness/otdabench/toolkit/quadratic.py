"""Transport under a convex quadratic penalty, by accelerated dual averaging.

Each step solves an entropic problem on the mean of the gradients so far, with ever less entropy.
The objective's excess falls as 1 / steps², where that of Frank–Wolfe falls as 1 / steps.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor

from otdabench.api.matrices import empty, row_blocks
from otdabench.progress import track
from otdabench.toolkit.entropic import Scaler, sinkhorn
from otdabench.toolkit.exact import emd
from otdabench.toolkit.solutions import (
    AnyMatrix,
    Masses,
    Solution,
    as_tensors,
    for_cost,
    has_huge_costs,
)
from otdabench.transport.arrays import as_floats, in_kind_of

_FEWEST_STEPS = 8


@dataclass(frozen=True)
class _Point:
    plan: Tensor
    image: Tensor
    """The penalty's gradient at the plan."""

    def move_towards(self, other: "_Point", share: float, rows: slice) -> None:
        self.plan[rows].lerp_(other.plan[rows], share)
        self.image[rows].lerp_(other.image[rows], share)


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
        image = gradient(dense)
        # A gradient that is its own argument would be overwritten with it.
        return _Point(dense, image.clone() if image is dense else image)

    cost = cost - cost.amin(dim=1, keepdim=True)
    finite = cost.nan_to_num(posinf=0)
    exact = emd(cost, row_mass, column_mass)
    corner, shifted = at(exact.plan), empty(len(cost), cost.shape[1], cost)
    # Under a weak penalty the exact plan is good enough, and the next corner proves it.
    torch.add(cost, corner.image, out=shifted)
    other = emd(shifted, row_mass, column_mass, start=exact.potential)
    gap = (corner.plan - other.plan.to(cost)).mul_(finite + corner.image).sum()
    excess, penalty = torch.stack([gap, (corner.plan * corner.image).sum() / 2]).tolist()
    if excess <= tolerance:
        return Solution(exact.plan, exact.converged and other.converged, 0, exact.potential)

    curvature = penalty + tolerance
    mean, weight = torch.zeros_like(cost), 1 / curvature
    found = sinkhorn(cost, row_mass, column_mass, curvature)
    lead = at(found.plan)
    best, last_plan = _Point(lead.plan.clone(), lead.image.clone()), torch.empty_like(cost)
    if has_huge_costs(cost, tolerance):
        solve: Callable[..., Solution[Any]] = partial(sinkhorn, shifted, row_mass, column_mass)
    else:
        solve = Scaler(shifted, row_mass, column_mass).solve
    values, share, converged = [0.0], 0.0, False
    for step in track(range(1, max_iterations + 1), "quadratic transport"):
        added = (1 + math.sqrt(1 + 4 * curvature * weight)) / (2 * curvature)
        weight += added
        for rows in _slices(cost):
            best.move_towards(lead, share, rows)
            last_plan[rows] = lead.plan[rows]
            image = best.image[rows].lerp(lead.image[rows], added / weight)
            torch.add(cost[rows], mean[rows].lerp_(image, added / weight), out=shifted[rows])
        found = solve(1 / weight, start=found.potential)
        lead, last = at(found.plan), _Point(last_plan, lead.image)
        sums = [_sums(lead, last, best, finite, rows) for rows in _slices(cost)]
        growth, entropy, slope, bend = torch.stack(sums).sum(dim=0).tolist()
        # The penalty's curvature between the last two plans, relative to that of their entropy.
        curvature = max(growth / max(entropy, 1e-9), curvature / 2, tolerance)
        share = _best_share(slope, bend)
        values.append(values[-1] + share * (slope + share * bend / 2))
        if converged := step >= _FEWEST_STEPS and values[step // 2] - values[-1] <= 3 * tolerance:
            break
    best.move_towards(lead, share, slice(None))
    sums = [torch.stack(_line(best, corner, finite, rows)) for rows in _slices(cost)]
    best.plan.lerp_(corner.plan, _best_share(*torch.stack(sums).sum(dim=0).tolist()))
    return Solution(best.plan, converged, len(values) - 1, found.potential)


def _slices(cost: Tensor) -> list[slice]:
    """Blocks of which several stay in the cache at once."""
    return row_blocks(len(cost), 4 * cost.shape[1], cost.device)


def _sums(lead: _Point, last: _Point, best: _Point, cost: Tensor, rows: slice) -> Tensor:
    """Over some rows: the penalty's and the entropy's growth from `last` to `lead`, and `_line`."""
    plan, other, floor = lead.plan[rows], last.plan[rows], 1e-9 / len(cost)
    change = plan - other
    growth = (lead.image[rows] - last.image[rows]).mul_(change).sum()
    entropy = (plan + floor).div_(other + floor).log_().mul_(change).sum()
    return torch.stack([growth, entropy, *_line(best, lead, cost, rows)])


def _line(start: _Point, end: _Point, cost: Tensor, rows: slice) -> tuple[Tensor, Tensor]:
    """Some rows' part of the objective's slope and bend on the way from `start` to `end`."""
    change, image = end.plan[rows] - start.plan[rows], start.image[rows]
    return (cost[rows] + image).mul_(change).sum(), (end.image[rows] - image).mul_(change).sum()


def _best_share(slope: float, bend: float) -> float:
    """How much of the way gives the least objective."""
    return 0.0 if slope >= 0 else 1.0 if bend <= -slope else -slope / bend
