"""The semi-dual of entropic transport: a concave function of the columns' potential."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from otdabench.toolkit.entropic.kernel import Kernel


@dataclass(frozen=True)
class Point:
    """The plan's sums at one scaling of the kernel's columns."""

    shift: Tensor
    """The logarithm of the scaling."""

    row_sums: Tensor
    received: Tensor
    wanted: Tensor


@dataclass(frozen=True)
class Reading:
    """What the host knows of a point. Fetching it is the only time that it waits for a GPU."""

    point: Point
    value: float
    error: float
    drift: float
    """How far the scaling has moved from the one that the kernel absorbed."""

    is_starved: bool
    """Whether some column gets next to nothing of what it wants."""

    def improves_on(self, other: "Reading") -> bool:
        gain = self.value - other.value
        # Near the answer, rounding hides the gain, and only the error can judge a step.
        return gain > 1e-7 or (gain > -1e-7 and self.error < 1.01 * other.error)


class SemiDual:
    """At one level of entropy, and about the potential that the kernel last absorbed."""

    def __init__(self, kernel: Kernel, rows: Tensor, columns: Tensor, relaxation: float) -> None:
        self._kernel, self._rows, self._columns = kernel, rows, columns
        self._relaxation, self._masses = relaxation, rows.to(kernel.like)

    def absorb(self, potential: Tensor, level: float) -> Point:
        """Start again from `potential`."""
        self._absorbed, self._level, self.slack = potential, level, level / self._relaxation
        self._kernel.absorb(potential.add(self._columns.log(), alpha=level), level)
        return self.at(torch.zeros_like(potential))

    def revived(self, start: Reading) -> Reading:
        """The start, with starved columns raised: no scaling revives entries that were zeroed."""
        if math.isnan(start.error):
            raise ValueError("the cost has a NaN, or a row with no finite entry")
        if not start.is_starved:
            return start
        lift = (start.point.wanted.log() - self._kernel.column_peaks()).nan_to_num(0, 0, 0)
        lift *= _starved(start.point) * (self._level / (1 + self.slack))
        return self.read(self.absorb(self._absorbed + lift, self._level))[0]

    def potential(self, point: Point) -> Tensor:
        return self._absorbed.add(point.shift, alpha=self._level)

    def at(self, shift: Tensor) -> Point:
        scaling = shift.exp()
        row_sums, received = self._kernel.round_trip(scaling, self._masses)
        received *= scaling
        received /= received.sum()
        wanted = self._scores(shift).softmax(dim=0) if self.slack else self._columns
        return Point(shift, row_sums, received, wanted)

    def read(self, *points: Point) -> list[Reading]:
        table = torch.stack([self._measures(point) for point in points]).tolist()
        return [
            Reading(point, value, error, max(most, 0) - min(least, 0), bool(is_starved))
            for point, (value, error, least, most, is_starved) in zip(points, table, strict=True)
        ]

    def scaling_step(self, point: Point) -> Tensor:
        """Sinkhorn's own step, which always ascends."""
        step = (point.wanted + 1e-20).div_(point.received + 1e-20).log_()
        return step.div_(1 + self.slack) if self.slack else step

    def _measures(self, point: Point) -> Tensor:
        if self.slack:
            gain = -self._scores(point.shift).logsumexp(dim=0) / self.slack
        else:
            gain = self._columns.dot(point.shift)
        value = gain - self._rows.dot(point.row_sums.double().log())
        error = point.wanted.dist(point.received, p=1)
        return torch.stack([value, error, *point.shift.aminmax(), _starved(point).any()])

    def _scores(self, shift: Tensor) -> Tensor:
        scores = self._columns.log() - self._absorbed / self._relaxation
        return scores.log_softmax(dim=0).sub_(shift, alpha=self.slack)


def _starved(point: Point) -> Tensor:
    return point.received < 1e-8 * point.wanted - 1e-24
