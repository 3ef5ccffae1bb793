"""From rows and anchors to moved rows, through any solver."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from otdabench.api.distances import Distances
from otdabench.api.generator import Anchors
from otdabench.api.matrices import empty, full_precision
from otdabench.api.problem import Problem
from otdabench.api.solver import Solver, Transport
from otdabench.errors import ContractError, InputError, Unconverged
from otdabench.transport.plans import Plan
from otdabench.transport.posing import pose

MAX_MARGINAL_ERROR = 1e-5
_ROWS_A_CALL = 4096


@dataclass(frozen=True)
class Coupling:
    """A solved and checked problem."""

    problem: Problem
    transport: Transport
    mapped: Tensor
    """Where the fitted rows went."""

    marginal_error: float | None
    """The summed L1 error of both marginals, if there is a plan."""

    def move(self, rows: Tensor) -> Tensor:
        """Move rows that were not fitted."""
        fitted = self.problem.rows
        if rows.shape[1:] != fitted.shape[1:]:
            raise InputError(f"rows must be N×{fitted.shape[1]}, not {tuple(rows.shape)}")
        new = rows.detach().to(fitted)
        if self.transport.map is not None:
            return _apply(self.transport.map, new).to(rows.device)
        distances, mapped = Distances(fitted), self.mapped.to(fitted)

        def follow_nearest(block: Tensor) -> Tensor:
            nearest = distances.nearest(block)[1][:, 0]
            return mapped[nearest] + (block - fitted[nearest])

        return _apply(follow_nearest, new).to(rows.device)

    def pull_anchors(self) -> tuple[Tensor, Tensor]:
        """The plan read backwards: where each of `problem.anchors` goes, and its mass there."""
        if self.transport.plan is None:
            raise ValueError("only a plan can be read backwards, and this solver gave none")
        points, mass = Plan(self.transport.plan, self.problem).pull_anchors()
        return points.to(self.mapped.device), mass.to(self.mapped.device)


def couple(
    solver: Solver, rows: Tensor, anchors: Anchors, labels: Tensor, known: Tensor
) -> Coupling:
    """Pose the problem, solve it, check the answer and move the rows.

    `labels` count only where `known` is true. A broken answer raises `ContractError`, and one that
    has not converged warns `Unconverged`.
    """
    with full_precision(rows.device):
        problem = pose(solver, rows, anchors, labels, known)
        transport = solver.solve(problem)
        if not isinstance(transport, Transport):
            raise ContractError(
                f"`solve` returned {type(transport).__name__}: return `ob.Transport(plan)`"
            )
        mapped, error = _read(transport, problem)
    if problem.rows.device != rows.device:
        transport = replace(transport, on_cpu=True)
    if transport.balanced and error is not None and error > MAX_MARGINAL_ERROR:
        message = f"the plan misses its marginals by {error:.2g}, above {MAX_MARGINAL_ERROR:g}"
        warnings.warn(message, Unconverged, stacklevel=2)
    elif not transport.converged:
        warnings.warn("the solver stopped before it converged", Unconverged, stacklevel=2)
    return Coupling(problem, transport, mapped.to(rows.device), error)


def _read(transport: Transport, problem: Problem) -> tuple[Tensor, float | None]:
    """Where the fitted rows go, and the marginal error."""
    rows = problem.rows
    if transport.map is not None and not callable(transport.map):
        raise ContractError("`map` must be a function from rows to moved rows")
    plan = None if transport.plan is None else Plan(transport.plan, problem)
    if transport.mapped is not None:
        return _checked("`mapped`", transport.mapped, rows), plan.check(None) if plan else None
    if plan:
        mapped = empty(len(rows), rows.shape[1], rows)
        return mapped, plan.check(mapped)
    if transport.map is None:
        raise ContractError("the transport is empty: give it a `plan`, a `map` or both")
    return _apply(transport.map, rows), None


def _apply(move: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    moved = empty(len(rows), rows.shape[1], rows)
    with full_precision(rows.device):
        for start in range(0, len(rows), _ROWS_A_CALL):
            block = rows[start : start + _ROWS_A_CALL].clone()
            moved[start : start + _ROWS_A_CALL] = _checked("what `map` returns", move(block), block)
    return moved


def _checked(what: str, moved: object, rows: Tensor) -> Tensor:
    if not isinstance(moved, Tensor) or moved.shape != rows.shape:
        found = tuple(moved.shape) if isinstance(moved, Tensor) else type(moved).__name__
        raise ContractError(
            f"{what} must be a tensor of one point a row, {tuple(rows.shape)}, not {found}"
        )
    points = moved.detach().to(rows)
    if not torch.stack(points.aminmax()).isfinite().all():
        raise ContractError(
            f"{what} has NaN or infinite values: look for a division by zero or a diverged fit"
        )
    return points
