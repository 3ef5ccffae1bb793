"""From rows and anchors to moved rows, through any solver."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import torch
from pydantic import ValidationError
from torch import Tensor

from otdabench.api.distances import Distances
from otdabench.api.generator import Anchors
from otdabench.api.matrices import empty, full_precision
from otdabench.api.problem import Problem
from otdabench.api.solver import Solver, Transport
from otdabench.errors import ContractError, InputError, Unconverged, unknown
from otdabench.registry import Registry
from otdabench.transport.arrays import as_floats, class_numbers, in_kind_of, is_labelled
from otdabench.transport.plans import Plan
from otdabench.transport.posing import pose

MAX_MARGINAL_ERROR = 1e-5
_ROWS_A_CALL = 4096


@dataclass(frozen=True)
class Coupling:
    """A solved and checked problem. Its results are tensors if the rows were, and else arrays."""

    problem: Problem
    transport: Transport
    mapped: Any
    """Where the fitted rows went."""

    marginal_error: float | None
    """The summed L1 error of both marginals, if there is a plan."""

    @property
    def plan(self) -> Any:
        """The dense plan, with a column for each given anchor. None if the solver gave none."""
        if (plan := self.transport.plan) is None:
            return None
        dense = plan.to_dense().detach().to(self.problem.rows)
        kept = self.problem.kept
        assert kept is not None
        whole = dense.new_zeros(len(dense), len(kept))
        whole[:, kept] = dense
        return self._as_mapped(whole)

    def move(self, rows: Any) -> Any:
        """Move rows that were not fitted. The result is of their kind."""
        fitted, given = self.problem.rows, as_floats("rows", rows)
        if given.shape[1:] != fitted.shape[1:]:
            raise InputError(f"rows must be N×{fitted.shape[1]}, not {tuple(given.shape)}")
        moved = _apply(self.transport.map or self._follow_nearest(), _as_rows(given, fitted))
        return in_kind_of(rows, moved.to(torch.as_tensor(self.mapped).dtype))

    def pull_anchors(self) -> tuple[Any, Any]:
        """The plan read backwards: where each of `problem.anchors` goes, and its mass there."""
        if self.transport.plan is None:
            raise ValueError("only a plan can be read backwards, and this solver gave none")
        points, mass = Plan(self.transport.plan, self.problem).pull_anchors()
        return self._as_mapped(points), self._as_mapped(mass)

    def _as_mapped(self, values: Tensor) -> Any:
        return in_kind_of(self.mapped, values.to(torch.as_tensor(self.mapped).dtype))

    def _follow_nearest(self) -> Callable[[Tensor], Tensor]:
        fitted = self.problem.rows
        distances, mapped = Distances(fitted), _as_rows(torch.as_tensor(self.mapped), fitted)

        def move(block: Tensor) -> Tensor:
            nearest = distances.nearest(block)[1][:, 0]
            return mapped[nearest] + (block - fitted[nearest])

        return move


def couple(
    solver: Solver | str,
    rows: Any,
    anchors: Any,
    labels: Any = None,
    known: Any = None,
    *,
    anchor_labels: Any = None,
    row_mass: Any = None,
    anchor_mass: Any = None,
    **options: Any,
) -> Coupling:
    """Pose the problem, solve it, check the answer and move the rows.

    `solver` is an instance or a name, with any `options` of its own. `rows` and `anchors` are
    arrays or tensors, and `anchors` may be `Anchors`. `labels` count where `known` is true, or
    without that where they are not −1. Masses are relative, and equal by default.

    A broken answer raises `ContractError`, and one that has not converged warns `Unconverged`.
    """
    solver, points = _configured(solver, options), as_floats("rows", rows)
    anchors, labels, known = _labelled(points, anchors, labels, known, anchor_labels, anchor_mass)
    row_mass = None if row_mass is None else as_floats("the rows' masses", row_mass)
    with full_precision(points.device):
        problem = pose(solver, points, anchors, labels, known, row_mass)
        transport = solver.solve(problem)
        if not isinstance(transport, Transport):
            raise ContractError(
                f"`solve` returned {type(transport).__name__}: return `ob.Transport(plan)`"
            )
        mapped, error = _read(transport, problem)
    if problem.rows.device != points.device:
        transport = replace(transport, on_cpu=True)
    if transport.balanced and error is not None and error > MAX_MARGINAL_ERROR:
        message = f"the plan misses its marginals by {error:.2g}, above {MAX_MARGINAL_ERROR:g}"
        warnings.warn(message, Unconverged, stacklevel=2)
    elif not transport.converged:
        warnings.warn("the solver stopped before it converged", Unconverged, stacklevel=2)
    mapped = in_kind_of(rows, mapped.to(torch.promote_types(points.dtype, torch.float32)))
    return Coupling(problem, transport, mapped, error)


@cache
def _installed(name: str) -> Any:
    return Registry().plugin("solver", name)


def _configured(solver: Solver | str, options: dict[str, Any]) -> Solver:
    if isinstance(solver, Solver) and not options:
        return solver
    if not isinstance(solver, Solver | str):
        raise InputError(f'give a solver as a name or an instance, such as "emd", not {solver!r}')
    kind = _installed(solver) if isinstance(solver, str) else type(solver)
    given = {} if isinstance(solver, str) else dict(solver)
    for name in options.keys() - kind.model_fields.keys():
        raise InputError(unknown(f"{kind.name} option", name, kind.model_fields))
    try:
        configured: Solver = kind(**given | options)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{' '.join([kind.name, *map(str, first['loc'][:1])])}: {first['msg']}"
        ) from None
    return configured


def _labelled(
    rows: Tensor, anchors: Any, labels: Any, known: Any, anchor_labels: Any, mass: Any
) -> tuple[Anchors, Tensor, Tensor]:
    """The anchors, the rows' labels and `known` as tensors, with what was left out filled in."""
    if isinstance(anchors, Anchors):
        anchor_labels = anchors.labels if anchor_labels is None else anchor_labels
        anchors, mass = anchors.points, anchors.mass if mass is None else mass
    points = as_floats("anchors", anchors)
    if labels is None:
        if known is not None:
            raise InputError("`known` says which of the `labels` count, so give those too")
        labels, known = torch.zeros(rows.shape[:1]).long(), torch.zeros(rows.shape[:1]).bool()
    elif anchor_labels is None:
        raise InputError("the rows' labels are matched with the anchors': give `anchor_labels` too")
    if anchor_labels is None:
        anchor_labels = torch.zeros(points.shape[:1]).long()
    known = is_labelled(labels) if known is None else as_floats("known", known).bool()
    labels, anchor_labels = class_numbers(labels, anchor_labels)
    mass = None if mass is None else as_floats("the anchors' masses", mass)
    return Anchors(points, anchor_labels, mass), labels, known


def _as_rows(values: Tensor, rows: Tensor) -> Tensor:
    return values.detach().to(rows.device).to(rows.dtype)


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
