"""The checks of a solver."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from otdabench.api.generator import Anchors
from otdabench.api.problem import Problem
from otdabench.api.solver import Solver
from otdabench.errors import ContractError, Skip, Unconverged
from otdabench.toolkit.conformance.checks import (
    CLASSES,
    SCALES,
    Checks,
    all_close,
    clusters,
    require_unchanged,
    seed_everything,
)
from otdabench.transport.posing import pose
from otdabench.transport.solving import MAX_MARGINAL_ERROR, Coupling, couple


@dataclass(frozen=True)
class _Input:
    rows: Tensor
    labels: Tensor
    known: Tensor
    points: Tensor
    anchor_labels: Tensor
    mass: Tensor

    def arguments(self, device: torch.device) -> tuple[Tensor, Anchors, Tensor, Tensor]:
        """Copies, in the order of `couple`."""
        own = _Input(*(tensor.to(device, copy=True) for tensor in vars(self).values()))
        return own.rows, Anchors(own.points, own.anchor_labels, own.mass), own.labels, own.known


def _input(rows: int = 30, anchors: int = 12, dimensions: int = 4, known: int = 6) -> _Input:
    """Clusters, and anchors near them. As in a run, the labelled rows come last."""
    labels, anchor_labels = np.arange(rows) % CLASSES, np.arange(anchors) % CLASSES
    is_known = torch.arange(rows) >= rows - known
    return _Input(
        torch.tensor(clusters(labels, dimensions, seed=0)),
        torch.tensor(labels) * is_known,
        is_known,
        torch.tensor(clusters(anchor_labels, dimensions, seed=1, shift=1)),
        torch.tensor(anchor_labels),
        torch.ones(anchors),
    )


class SolverChecks(Checks[Solver]):
    def checks(self) -> list[Callable[[], None]]:
        return [
            self.shapes,
            self.new_rows,
            self.marginals,
            self.cost,
            self.label_mask,
            self.awkward_labels,
            self.determinism,
            self.inputs_unchanged,
            self.extreme_scales,
            self.devices,
        ]

    def shapes(self) -> None:
        with self.case("30 rows and 12 anchors"):
            if self._couple(_input()).transport.plan is not None and self.plugin.map_only:
                raise ContractError("it gives a plan: remove `map_only = True`")
        for situation, given in {
            "more anchors and dimensions than rows": _input(6, 12, 16, known=3),
            "one dimension": _input(dimensions=1),
            "one row": _input(rows=1, known=0),
            "one anchor": _input(anchors=1, known=0),
        }.items():
            with self.case(situation, may_decline=True):
                self._couple(given)

    def new_rows(self) -> None:
        with self.case("rows that were not fitted"):
            coupling = self._couple(_input())
            rows = torch.tensor(clusters(np.arange(7) % CLASSES, 4, seed=2), device=self.device)
            together = coupling.move(rows)
            if not all_close(
                [together], [torch.cat(list(map(coupling.move, rows.split(1))))], 1e-3
            ):
                raise ContractError(
                    "a row moves differently alone and among others: fit all that `map` needs in "
                    "`solve`, and put any network in evaluation mode"
                )

    def marginals(self) -> None:
        for situation, given in {
            "equal masses": _input(),
            "unequal masses": replace(_input(), mass=torch.linspace(1, 6, 12)),
            "more anchors than rows": _input(rows=9, known=3),
        }.items():
            with self.case(situation):
                transport = self._couple(given, holds_to_marginals=True).transport
                if transport.plan is None or not transport.balanced:
                    raise Skip("it gives no balanced plan")

    def cost(self) -> None:
        with self.case("no labelled rows"):
            given = _input(known=0)
            coupling = self._couple(given)
            if (matrix := coupling.transport.plan) is None:
                raise Skip("it gives no plan")
            plan = matrix.to_dense() if isinstance(matrix, Tensor) else matrix[:]
            plan = plan.detach().cpu().double()
            cost = self._pose(given).cost.cpu().double()
            at_random = plan.sum(dim=1) @ cost @ plan.sum(dim=0) / plan.sum()
            if (plan * cost).sum() > 1.001 * at_random:
                raise ContractError(
                    "the plan costs more than pairing at random: it should minimise "
                    "`problem.cost`, so look for a wrong sign or a reordering that is not undone"
                )

    def label_mask(self) -> None:
        if self.plugin.mask == "none":
            raise Skip('it has `mask = "none"`')
        with self.case("each class lying on the other's anchors"):
            labels = torch.arange(16) % 2
            noise = torch.tensor(clusters(np.zeros(16, np.int64), 2, seed=0))
            points = 6 * labels[:, None] + (noise - noise.mean(dim=0)) / 4
            coupling = self._couple(
                _Input(points, labels, labels >= 0, points, 1 - labels, torch.ones(16))
            )
            landed = 1 - labels[torch.cdist(coupling.mapped.cpu(), points).argmin(dim=1)]
            if coupling.transport.converged and (landed != labels).any():
                raise ContractError(
                    "labelled rows land on another class: make `map` and `mapped` follow the "
                    'masked cost, or declare `mask: Literal["none"] = "none"`'
                )
        given = _input()
        with self.case("other numbers in `row_labels` where `known` is false"):
            first = self._couple(given).mapped
            seed_everything(0)
            other = torch.where(given.known, given.labels, torch.arange(30) % CLASSES)
            if not all_close([first], [self._couple(replace(given, labels=other)).mapped], 1e-3):
                raise ContractError("the result changes: read `row_labels` only where `known` is")

    def awkward_labels(self) -> None:
        given = _input()
        known = _input(known=30)
        for situation, awkward in {
            "every row labelled, in other shares than the anchors": replace(
                known, labels=(torch.arange(30) % 5).clamp(max=CLASSES - 1)
            ),
            "a class that has no anchor": replace(given, anchor_labels=given.anchor_labels % 2 * 2),
            "a class that has no labelled row": _input(known=2),
        }.items():
            with self.case(situation, may_decline=True):
                self._couple(awkward, holds_to_marginals=True)

    def determinism(self) -> None:
        self.require_repeatable(lambda: [self._couple(_input()).mapped])

    def inputs_unchanged(self) -> None:
        with self.case("30 rows and 12 anchors"):
            problem = self._pose(_input())
            before = {name: tensor.clone() for name, tensor in _tensors(problem).items()}
            self.plugin.solve(problem)
            require_unchanged(before, _tensors(problem), "`.clone()` it before working in place")

    def extreme_scales(self) -> None:
        given = _input()
        extremes = {
            f"features times {scale:g}": replace(
                given, rows=given.rows * scale, points=given.points * scale
            )
            for scale in SCALES
        }
        extremes["all points equal"] = replace(given, rows=given.rows * 0, points=given.points * 0)
        for situation, extreme in extremes.items():
            with self.case(situation, may_decline=True):
                self._couple(extreme, holds_to_marginals=True)
        with self.case("anchors far from every row", may_decline=True):
            far = replace(given, points=given.points + 100)
            coupling = self._couple(far, holds_to_marginals=True)
            gap = (coupling.mapped.cpu().mean(dim=0) - given.points.mean(dim=0) - 100).abs().max()
            if coupling.transport.converged and gap > 50:
                raise ContractError(
                    "the rows do not reach the anchors: look for an `exp` that underflows, or "
                    "centre both sides first; if it ran out of steps, return `converged=False`"
                )

    def devices(self) -> None:
        def solve_and_move() -> None:
            coupling = self._couple(_input())
            coupling.move(coupling.mapped)

        self.on_a_gpu(solve_and_move)

    def _pose(self, given: _Input) -> Problem:
        return pose(self.plugin, *given.arguments(self.device))

    def _couple(self, given: _Input, *, holds_to_marginals: bool = False) -> Coupling:
        """`couple`, where `converged` is false if a run would mark the cell `unconverged`."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            coupling = couple(self.plugin, *given.arguments(self.device))
        transport, error = coupling.transport, coupling.marginal_error or 0
        misses = transport.balanced and error > MAX_MARGINAL_ERROR
        warned = sum(issubclass(each.category, Unconverged) for each in caught)
        admits = not transport.converged or warned > misses  # `couple` warns once of a miss.
        if misses and holds_to_marginals and not admits:
            raise ContractError(
                f"the plan misses its marginals by {error:.2g}, above {MAX_MARGINAL_ERROR:g}, "
                "yet claims to have converged: iterate further or in float64; or return "
                "`converged=False`, or `balanced=False` if it is not meant to meet both"
            )
        if warned:
            warnings.warn("it has not converged", Unconverged, stacklevel=1)
        return replace(coupling, transport=replace(transport, converged=not warned))


def _tensors(problem: Problem) -> dict[str, Tensor]:
    names = ("rows", "anchors", "row_mass", "anchor_mass", "row_labels", "known", "anchor_labels")
    return {f"problem.{name}": getattr(problem, name) for name in names}
