"""Entropic transport with the class penalties of Courty et al. (2017)."""

import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor

import otdabench as ob
from otdabench.toolkit.entropic import sinkhorn
from otdabench_plugins.solvers.options import Grouped, class_numbers

_MARGINAL_TOLERANCE = 2e-6


class _Rounds:
    """Entropic plans for the cost plus a changing term, each started from the one before.

    Plans and terms are laid out with the grouped side as their columns.
    """

    def __init__(self, solver: Grouped, problem: ob.Problem) -> None:
        problem.require_memory(matrices=7)
        self._problem, self._by_rows = problem, solver.groups == "rows"
        self._cost = problem.cost - problem.cost.amin(dim=1, keepdim=True)
        self.reg, self.eta = solver.reg_for(problem), solver.eta_for(problem)
        classes = class_numbers(problem)[0 if self._by_rows else 1]
        self.members = F.one_hot(classes.unique(return_inverse=True)[1]).to(self._cost)
        self._start: Tensor | None = None
        self._count = 0

    def plan(self, term: Tensor | None = None) -> Tensor:
        cost = self._cost if term is None else self._cost.add(self._turned(term), alpha=self.eta)
        masses = self._problem.row_mass, self._problem.anchor_mass
        self._last = sinkhorn(
            cost, *masses, self.reg, tolerance=_MARGINAL_TOLERANCE, start=self._start
        )
        self._start = self._last.potential
        self._count += 1
        return self._turned(self._last.plan)

    @property
    def has_failed(self) -> bool:
        return not self._last.converged

    def transport(self, settled: bool) -> ob.Transport:
        converged = settled and not self.has_failed
        return ob.Transport(self._last.plan, converged=converged, iterations=self._count)

    def _turned(self, matrix: Tensor) -> Tensor:
        return matrix.T if self._by_rows else matrix


class SinkhornLpl1(Grouped):
    """Sinkhorn plus η Σ √(0.001 + the mass that a row sends to a class).

    The problem is not convex. As in POT, it is majorised and solved again for some rounds.
    """

    name = "sinkhorn-lpl1"
    version = 2
    accepts = ("cost", "row_mass")

    rounds: PositiveInt = 10
    """The most rounds. It stops sooner once another would not change the plan."""

    def solve(self, problem: ob.Problem) -> ob.Transport:
        rounds = _Rounds(self, problem)
        plan, weights = rounds.plan(), None
        for _ in range(self.rounds - 1):
            totals = plan @ rounds.members
            weights, previous = (totals + 1e-3).rsqrt() / 2, weights
            change = weights if previous is None else weights - previous
            effect = rounds.eta / rounds.reg * float((totals * change.abs()).sum())
            if effect <= 1e-5 or rounds.has_failed:
                break
            plan = rounds.plan(weights @ rounds.members.T)
        return rounds.transport(settled=True)


class SinkhornL1l2(Grouped):
    """Sinkhorn plus η Σ ‖the masses that a row sends to a class‖₂, solved to its optimum."""

    name = "sinkhorn-l1l2"
    version = 2
    accepts = ("cost", "row_mass")

    max_iterations: PositiveInt = 1000
    """The most entropic problems that it solves."""

    def solve(self, problem: ob.Problem) -> ob.Transport:
        # The penalty is the largest ⟨plan, dual⟩ over duals of norm at most 1 in each group. The
        # dual steps towards the plan's direction, as far as the entropy keeps such steps stable.
        rounds = _Rounds(self, problem)
        strength = rounds.eta / rounds.reg
        step = 1 / (1 + strength / 2)
        plan, dual = rounds.plan(), None
        for _ in range(self.max_iterations - 1):
            direction, norms = _normalised(plan, rounds.members)
            # The duality gap bounds the objective's excess, which is to be 1e-6 of `reg + eta`.
            gap = (norms if dual is None else norms - (plan * dual) @ rounds.members).sum()
            if strength * float(gap) <= 1e-6 * (1 + strength) or rounds.has_failed:
                return rounds.transport(settled=True)
            if dual is not None:
                direction, _ = _normalised(dual.lerp_(direction, step), rounds.members)
            dual = direction
            plan = rounds.plan(dual)
        return rounds.transport(settled=False)


def _normalised(matrix: Tensor, members: Tensor) -> tuple[Tensor, Tensor]:
    """A non-negative matrix with each row's groups scaled to norm 1, and their norms."""
    matrix = F.threshold(matrix, 1e-18, 0)  # Smaller entries' squares are denormal.
    norms = (matrix.square() @ members).sqrt_().clamp_min_(1e-18)
    return matrix.div_(norms @ members.T), norms
