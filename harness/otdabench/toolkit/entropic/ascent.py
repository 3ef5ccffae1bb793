"""Maximising the semi-dual of entropic transport, by Sinkhorn's steps and Newton's."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from otdabench.api.matrices import Matrix
from otdabench.toolkit.entropic.kernel import Kernel
from otdabench.toolkit.entropic.newton import MAX_COLUMNS_FACTORED, NewtonSystem
from otdabench.toolkit.entropic.scaling import Extrapolation
from otdabench.toolkit.entropic.semidual import Point, Reading, SemiDual
from otdabench.toolkit.solutions import largest_cost

_LEVEL_RATIO = 3.5
PATIENCE = 60
"""The steps after which a level is taken to have started too far from its answer."""

_LONGEST_STEP = 3.0
_LONGEST_DRIFT = 18.0
"""How far apart the logarithms of the scaling may grow before the kernel absorbs them."""

_LONGEST_WARM_RUN = 16


@dataclass(frozen=True)
class _Schedule:
    top_level: float
    """As a share of the cost's spread."""

    loose_tolerance: float
    run: int
    """The Sinkhorn steps between two checks, at most. A level's first run is half as long."""

    slowest: float
    """Newton takes over once a Sinkhorn step leaves this share of the error."""


def _schedule(columns: int) -> _Schedule:
    """The fewer the columns, the less Newton's steps cost, and the sooner they pay."""
    if columns <= 40:
        return _Schedule(1 / 3, 0.01, 1, 0.6)
    return _Schedule(0.2, 0.004, 8, 0.8 if columns <= MAX_COLUMNS_FACTORED else 0.9)


class Ascent:
    """Maximises the semi-dual, at a level of entropy that falls by stages to `reg`.

    A step is a run of Sinkhorn's steps while those make quick progress, and after that Newton's.
    """

    potential: Tensor
    _now: Reading

    def __init__(self, cost: Matrix, rows: Tensor, columns: Tensor, relaxation: float) -> None:
        self._cost, self._rows, self._relaxation = cost, rows, relaxation
        self._kernel = Kernel(cost)
        self._dual = SemiDual(self._kernel, rows, columns, relaxation)
        self._system = NewtonSystem(self._kernel, rows)
        self._extrapolation = Extrapolation(columns)
        self._schedule, self._caution, self._warm_run = _schedule(len(columns)), 0.2, 4

    @cached_property
    def survey(self) -> "Survey":
        return Survey.of(self._cost, self._relaxation)

    def into_plan(self, total: Tensor) -> Matrix:
        return self._kernel.into_plan(self._now.point.shift.exp(), total * self._rows)

    def solve(
        self, reg: float, tolerance: float, start: Tensor | None, max_iterations: int
    ) -> bool:
        self.iterations, self._max_iterations = 0, max_iterations
        if start is not None:
            self.potential = start
            if self._settle(reg, tolerance, PATIENCE // 2, self._warm_run):
                # The next warm start is likely to need as many steps.
                more = 2 if self.iterations > 1 else -(self._now.error < tolerance / 6)
                self._warm_run = min(max(self._warm_run + more, 1), _LONGEST_WARM_RUN)
                return True
        # Loose stages from a sample's spread are quick, but can miss a mass that has far to go.
        top = self._schedule.top_level * self.survey.spread
        loosely = max(self._schedule.loose_tolerance, tolerance)
        if self._descend(top, reg, loosely) and self._settle(reg, tolerance, PATIENCE):
            return True
        if self.iterations < max_iterations:
            self._descend(largest_cost(self._cost), reg, tolerance, insist=True)
        return self._settle(reg, tolerance, max_iterations)

    def _descend(self, top: float, reg: float, tolerance: float, insist: bool = False) -> bool:
        """Settle afresh at each level from `top` to just above `reg`."""
        self.potential = self.survey.potential
        for stage in range(math.ceil(math.log(max(top / reg, 1), _LEVEL_RATIO)), 0, -1):
            if not (self._settle(reg * _LEVEL_RATIO**stage, tolerance, PATIENCE) or insist):
                return False
        return True

    def _settle(self, level: float, tolerance: float, steps: int, run: int = 0) -> bool:
        """Step at one level until the columns' error is within `tolerance`."""
        steps, first = min(steps, self._max_iterations - self.iterations), self.iterations
        longest = self._schedule.run
        rate = self._restart(level, (run or math.ceil(longest / 2)) if steps > 0 else 0)
        while True:
            self.potential = self._dual.potential(self._now.point)
            if self._now.drift > _LONGEST_DRIFT:
                self._restart(level, 0)
                continue
            if (error := self._now.error) <= tolerance or self.iterations - first >= steps:
                return error <= tolerance
            if rate < self._schedule.slowest:
                needed = 0.8 * math.log(max(tolerance, 1e-16) / error, rate)  # The rate improves.
                if longest == 1:
                    self._extrapolation.forget()
                elif self.iterations - first == 1 and needed > longest:
                    self._extrapolation.lengthen(self._system.contested(self._now.point))
                run = min(max(math.ceil(needed), 1), longest)
                rate = self._accept(self._dual.read(self._scaled(self._now.point, run))[0], run)
            else:
                self._now = self._newton_step(tolerance)
            self.iterations += 1

    def _restart(self, level: float, run: int) -> float:
        """Absorb the potential and take a first run of steps. Return their rate."""
        self._kernel.magnitude = self.survey.largest
        self._extrapolation.forget()
        point = self._dual.absorb(self.potential, level)
        start, trial = self._dual.read(point, self._scaled(point, run))
        self._now = self._dual.revived(start)
        if not run or start.is_starved:
            self._extrapolation.forget()
            return 0.5
        self.iterations += 1
        return self._accept(trial, run)

    def _moved(self, point: Point, step: Tensor, longest: float = _LONGEST_STEP) -> Point:
        return self._dual.at(step.clamp(-longest, longest).add_(point.shift))

    def _scaled(self, point: Point, run: int) -> Point:
        """The point after a run of Sinkhorn's steps, extrapolated and unchecked."""
        for _ in range(run):
            step = self._extrapolation(point.shift, self._dual.scaling_step(point))
            point = self._moved(point, step)
        return point

    def _accept(self, trial: Reading, run: int) -> float:
        """Keep a run's result if it ascends. Return the share of the error that a step left."""
        if not trial.improves_on(before := self._now):
            return 1.0
        self._now = trial
        return math.pow((trial.error + 1e-30) / (before.error + 1e-30), 1 / run)

    def _newton_step(self, tolerance: float) -> Reading:
        """A Newton step, damped as far as recent steps have shown the need."""
        point, error = self._now.point, self._now.error
        gap = point.wanted - point.received
        weight = max(self._caution * error, 1e-7)
        damping = weight * (torch.maximum(point.wanted, point.received) + 1e-6 / len(gap))
        damping += point.wanted * self._dual.slack
        step = self._system.solve(point, damping, gap, max(0.1 * error, 0.5 * tolerance))
        step = (step - point.wanted @ step).nan_to_num(0, 0, 0)
        for attempt in range(4):
            (trial,) = self._dual.read(self._moved(point, step))
            if trial.improves_on(self._now):
                self._caution = max(self._caution * (4 if attempt else 0.25), 0.03)
                return trial
            step /= 3
        self._caution = min(10 * self._caution, 1e6)
        step = self._dual.scaling_step(point)
        return self._dual.read(self._moved(point, step, 2 * _LONGEST_STEP))[0]


@dataclass(frozen=True)
class Survey:
    """What a sample of rows says of a cost."""

    potential: Tensor
    spread: float
    """The costs' deviation from that potential and their rows' means."""

    largest: float

    @staticmethod
    def of(cost: Matrix, relaxation: float) -> "Survey":
        sample = cost[:: max(1, cost.shape[0] // 64)].double()
        finite, sample = sample.abs().lt_(torch.inf), sample.nan_to_num(0, 0, 0)
        largest, counts = sample.abs().amax(), finite.sum(dim=0).clamp_min_(1)
        means = sample.sum(dim=1) / finite.sum(dim=1).clamp_min_(1)
        sample.addcmul_(finite, means[:, None], value=-1)
        potential = sample.sum(dim=0) / counts * (relaxation == math.inf)
        squares = sample.addcmul_(finite, potential, value=-1).square_().sum()
        measures = (squares / counts.sum()).sqrt().nan_to_num(), largest
        return Survey(potential, *torch.stack(measures).tolist())
