"""Maximising the semi-dual of entropic transport, by Sinkhorn's steps and Newton's."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from otdabench.api.matrices import Matrix
from otdabench.toolkit.entropic.kernel import Kernel
from otdabench.toolkit.entropic.newton import NewtonSystem
from otdabench.toolkit.solutions import largest_cost

_LEVEL_RATIO = 3.5
_LOOSE_TOLERANCE = 0.01
PATIENCE = 60
"""The steps after which a level is taken to have started too far from its answer."""

_LONGEST_STEP = 3.0
_LONGEST_DRIFT = 18.0
"""How far apart the logarithms of the scaling may grow before the kernel absorbs them."""


@dataclass(frozen=True)
class _Point:
    """The semi-dual at one scaling of the kernel's columns."""

    shift: Tensor
    """The logarithm of the scaling."""

    row_sums: Tensor
    received: Tensor
    wanted: Tensor
    value: float
    error: float


class Ascent:
    """Maximises the semi-dual, at a level of entropy that falls by stages to `reg`."""

    _point: _Point

    def __init__(
        self, cost: Matrix, rows: Tensor, columns: Tensor, relaxation: float, max_iterations: int
    ) -> None:
        self._rows, self._columns, self._relaxation = rows, columns, relaxation
        self._cost, self._max_iterations = cost, max_iterations
        self._first_potential, self.spread, magnitude = _survey(cost, relaxation)
        self._kernel = Kernel(cost, magnitude)
        self._system = NewtonSystem(self._kernel, rows)
        self._caution = 0.2
        self.potential, self.iterations = self._first_potential, 0

    def into_plan(self, total: float) -> Matrix:
        return self._kernel.into_plan(self._point.shift.exp(), total * self._rows)

    def solve(self, reg: float, tolerance: float, start: Tensor | None) -> bool:
        if start is not None:
            self.potential = start
            if self._settle(reg, tolerance, PATIENCE // 2):
                return True
        # Loose stages from a sample's spread are quick, but can miss a mass that has far to go.
        loosely = max(_LOOSE_TOLERANCE, tolerance)
        if self._descend(self.spread / 3, reg, loosely) and self._settle(reg, tolerance, PATIENCE):
            return True
        if self.iterations < self._max_iterations:
            self._descend(largest_cost(self._cost), reg, tolerance, insist=True)
        return self._settle(reg, tolerance, self._max_iterations)

    def _descend(self, top: float, reg: float, tolerance: float, insist: bool = False) -> bool:
        """Settle afresh at each level from `top` to just above `reg`."""
        self.potential = self._first_potential
        for stage in range(math.ceil(math.log(max(top / reg, 1), _LEVEL_RATIO)), 0, -1):
            if not (self._settle(reg * _LEVEL_RATIO**stage, tolerance, PATIENCE) or insist):
                return False
        return True

    def _settle(self, level: float, tolerance: float, steps: int) -> bool:
        """Step at one level until the columns' error is within `tolerance`."""
        self._absorb(level)
        scaling_is_quick = True
        for _ in range(min(steps, self._max_iterations - self.iterations)):
            if self._point.error <= tolerance:
                break
            before = self._point
            if scaling_is_quick:
                self._point = self._scaling_step(before)
                scaling_is_quick = self._point.error < 0.6 * before.error
            else:
                self._point = self._newton_step(before, tolerance)
            self.potential = self._absorbed + level * self._point.shift
            self.iterations += 1
            if float(self._point.shift.max() - self._point.shift.min()) > _LONGEST_DRIFT:
                self._absorb(level)
        return self._point.error <= tolerance

    def _absorb(self, level: float) -> None:
        def restart(potential: Tensor) -> _Point:
            self.potential, self._absorbed, self._level = potential, potential, level
            self._kernel.absorb(potential + level * self._columns.log(), level)
            return self._evaluate(torch.zeros_like(potential))

        point = restart(self.potential)
        if math.isnan(point.error):
            raise ValueError("the cost has a NaN, or a row with no finite entry")
        starved = point.received < 1e-8 * point.wanted - 1e-24
        if starved.any():  # Their entries may all have been zeroed, and no scaling revives those.
            lift = (point.wanted.log() - self._kernel.column_peaks()).nan_to_num(0, 0, 0)
            lift *= starved * (level / (1 + level / self._relaxation))
            point = restart(self.potential + lift)
        self._point = point

    def _evaluate(self, shift: Tensor) -> _Point:
        scaling, like = shift.exp(), self._kernel.like
        narrow, masses = scaling.to(like), self._rows.to(like)
        sums, received = torch.empty_like(masses), torch.zeros_like(shift)
        for rows, block in self._kernel:
            received += (masses[rows] / torch.mv(block, narrow, out=sums[rows])) @ block
        received *= scaling
        received /= received.sum()
        if self._relaxation == math.inf:
            wanted, gain = self._columns, self._columns @ shift
        else:
            scores = self._columns.log() - self._absorbed / self._relaxation
            scores = scores.log_softmax(dim=0) - shift * self._level / self._relaxation
            wanted = scores.softmax(dim=0)
            gain = -scores.logsumexp(dim=0) * self._relaxation / self._level
        row_sums = sums.double()
        measures = gain - self._rows @ row_sums.log(), (wanted - received).abs().sum()
        value, error = torch.stack(measures).tolist()
        return _Point(shift, row_sums, received, wanted, value, error)

    def _scaling_step(self, point: _Point) -> _Point:
        """Sinkhorn's own step, which always ascends."""
        step = ((point.wanted + 1e-20) / (point.received + 1e-20)).log()
        step /= 1 + self._level / self._relaxation
        return self._evaluate(point.shift + step.clamp(-2 * _LONGEST_STEP, 2 * _LONGEST_STEP))

    def _newton_step(self, point: _Point, tolerance: float) -> _Point:
        """A Newton step, damped as far as recent steps have shown the need."""
        gap = point.wanted - point.received
        weight = max(self._caution * point.error, 1e-7)
        damping = weight * (torch.maximum(point.wanted, point.received) + 1e-6 / len(gap))
        damping += point.wanted * (self._level / self._relaxation)
        accuracy = max(0.1, 0.5 * tolerance / point.error)
        step = self._system.solve(point.shift.exp(), point.row_sums, damping, gap, accuracy)
        step = (step - point.wanted @ step).nan_to_num(0, 0, 0)
        for attempt in range(4):
            trial = self._evaluate(point.shift + step.clamp(-_LONGEST_STEP, _LONGEST_STEP))
            gain = trial.value - point.value
            # Near the answer, rounding hides the gain, and only the error can judge a step.
            if gain > 1e-7 or (gain > -1e-7 and trial.error < 1.01 * point.error):
                self._caution = max(self._caution * (4 if attempt else 0.25), 0.03)
                return trial
            step /= 3
        self._caution = min(10 * self._caution, 1e6)
        return self._scaling_step(point)


def _survey(cost: Matrix, relaxation: float) -> tuple[Tensor, float, float]:
    """From a sample of rows: a first potential, the spread about it, and the largest cost."""
    sample = cost[:: max(1, cost.shape[0] // 64)].double().nan_to_num(torch.nan, torch.nan)
    magnitude = largest_cost(sample)
    sample -= sample.nanmean(dim=1, keepdim=True)
    potential = sample.nanmean(dim=0).nan_to_num() * (relaxation == math.inf)
    return potential, float((sample - potential).square().nanmean().sqrt().nan_to_num()), magnitude
