"""Minimising a smooth convex function by L-BFGS, which waits for a GPU once an evaluation."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from otdabench import progress

_MEMORY = 10
_STAGES = 100
_ROUNDING = 1e-6
"""The share by which a value may rise. Near the optimum only the slope can judge a step."""

_Pairs = deque[tuple[Tensor, Tensor, float]]
"""Recent steps, each with the gradient's change and 1 / the inner product of the two."""


@dataclass(frozen=True)
class Lbfgs:
    objective: Callable[[Tensor], tuple[Tensor, Tensor]]
    """From a vector to its value and its gradient."""

    precondition: Callable[[Tensor], Tensor]
    """Multiplies by a rough inverse of the Hessian."""

    activity: str

    def minimise(
        self, point: Tensor, tolerance: float, max_evaluations: int, patience: int
    ) -> tuple[Tensor, bool]:
        """The best point found, and whether its gradient's entries are all within `tolerance`.

        It gives up after `patience` evaluations that lower neither the value nor the gradient.
        """
        pairs: _Pairs = deque(maxlen=_MEMORY)
        height, gradient = self.objective(point)
        value, first = torch.stack([height, gradient.abs().amax()]).tolist()
        error, length, direction = first, 0.1, self._direction(gradient, pairs)
        record, idle = (value, error), 0
        for _ in range(max_evaluations):
            if value < record[0] - _ROUNDING * abs(value) or error < record[1]:
                record, idle = (value, min(error, record[1])), 0
            if not error > tolerance or (idle := idle + 1) > patience:
                break
            done = math.log(first / record[1]) / math.log(first / tolerance)
            progress.report(self.activity, int(_STAGES * done), _STAGES)
            step = length * direction
            height, reached = self.objective(point + step)
            measures = height, reached.abs().amax(), gradient.dot(step), reached.dot(step)
            new_value, new_error, slope, new_slope = torch.stack(measures).tolist()
            if not (new_value <= value + _ROUNDING * abs(value) and new_slope < -0.9 * slope):
                length *= min(0.5, max(0.1, slope / min(slope - new_slope, -1e-300)))
                continue
            if new_slope > slope:
                pairs.append((step, reached - gradient, 1 / (new_slope - slope)))
            point, gradient, value, error = point + step, reached, new_value, new_error
            length, direction = 1.0, self._direction(gradient, pairs)
        progress.report(self.activity, _STAGES, _STAGES)
        return point, error <= tolerance

    def _direction(self, gradient: Tensor, pairs: _Pairs) -> Tensor:
        """Nocedal's two loops."""
        direction, shares = -gradient, []
        for step, change, inverse in reversed(pairs):
            shares.append(step.dot(direction))
            direction.addcmul_(shares[-1], change, value=-inverse)
        direction = self.precondition(direction)
        if pairs:
            _, change, inverse = pairs[-1]
            direction /= inverse * change.dot(self.precondition(change))
        for (step, change, inverse), share in zip(pairs, reversed(shares), strict=True):
            direction.addcmul_(share - change.dot(direction), step, value=inverse)
        return direction
