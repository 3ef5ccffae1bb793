"""Solvers that learn the map as the gradient of a potential."""

import copy
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import mse_loss

import otdabench as ob
from otdabench.toolkit.axes import principal_axes
from otdabench.toolkit.numerics import mean_of, outliers
from otdabench_plugins.solvers.dense_icnn import DenseIcnn

_PRETRAINING_DEVIATION = 3
_PRETRAINED_ERROR = 1e-3
_MAX_MOMENT_ERROR = 0.5
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Cloud:
    """Weighted points."""

    points: Tensor
    mass: Tensor

    def sample(self, size: int) -> Tensor:
        return self.points[torch.multinomial(self.mass, size, replacement=True)]

    def moments(self) -> Tensor:
        """The first and second moments, as one matrix."""
        points = nn.functional.pad(self.points, (0, 1), value=1)
        return (points.T * self.mass) @ points


class Neural(ob.Solver):
    """Trains ψ, whose gradient moves rows to anchors, against a second potential φ."""

    map_only = True
    accepts = ("row_mass",)
    convex: ClassVar[bool]
    """Whether the potentials are kept convex."""

    mask: Literal["none"] = "none"
    """The potentials never see labels."""

    dimensions: PositiveInt = 32
    """Learn the map on at most this many principal axes. Along the rest, rows only shift."""

    hidden: tuple[PositiveInt, ...] | None = Field(None, min_length=1)
    """The potentials' widths; for d axes, by default max(2d, 64) twice and then max(d, 32)."""

    steps: PositiveInt
    batch_size: PositiveInt = 256
    """Points drawn from each side for a step."""

    learning_rate: PositiveFloat = 3e-3
    """Adam's first rate."""

    decay: bool = True
    """Lower the rate linearly to 0."""

    pretraining_steps: NonNegativeInt = 1000
    """The most steps spent on making the potentials' gradients the identity."""

    @abstractmethod
    def train(self, psi: DenseIcnn, phi: DenseIcnn, rows: Cloud, anchors: Cloud) -> None: ...

    @torch.enable_grad()
    def solve(self, problem: ob.Problem) -> ob.Transport:
        # Shifting or scaling either side leaves the optimal pairing as it is.
        origin, rows = _centred(problem.rows, problem.row_mass)
        end, anchors = _centred(problem.anchors, problem.anchor_mass)
        axes = _axes([rows, anchors], self.dimensions)
        (rows, row_scale), (anchors, anchor_scale) = (_scaled(s, axes) for s in (rows, anchors))
        if not (row_scale and anchor_scale):  # One side is a single point.
            return ob.Transport(map=lambda new: end.expand_as(new))

        psi = self._pretrained(axes)
        self.train(psi, copy.deepcopy(psi), rows, anchors)

        @torch.no_grad()
        def move(new: Tensor) -> Tensor:
            centred = new - origin
            inside = centred @ axes
            return end + centred + (anchor_scale * psi.push(inside / row_scale) - inside) @ axes.T

        with torch.no_grad():
            moved = Cloud(psi.push(rows.points), rows.mass)
        error = float((moved.moments() - anchors.moments()).norm() / anchors.moments().norm())
        if not error <= _MAX_MOMENT_ERROR:
            message = f"the moved rows miss the anchors' first two moments by {error:.0%}"
            warnings.warn(message, ob.Unconverged, stacklevel=2)
        return ob.Transport(map=move, iterations=self.steps)

    def optimiser(self, *potentials: nn.Module) -> torch.optim.Optimizer:
        return torch.optim.Adam(nn.ModuleList(potentials).parameters(), fused=True)

    def schedule(self, steps: int, *optimisers: torch.optim.Optimizer) -> Iterator[int]:
        """Count the steps, setting the rate before each."""
        for step in ob.track(range(steps), self.name):
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = self.learning_rate * (
                    1 - self.decay * step / steps
                )
            yield step

    def _pretrained(self, axes: Tensor) -> DenseIcnn:
        size = axes.shape[1]
        widths = self.hidden or (max(2 * size, 64), max(2 * size, 64), max(size, 32))
        if size > 2 * sum(widths):
            warnings.warn(
                f"potentials of widths {[*widths]} move rows within {2 * sum(widths)} of the "
                f"{size} dimensions and flatten the rest: lower `dimensions`",
                stacklevel=2,
            )
        potential = DenseIcnn(size, widths).to(axes)
        optimiser = self.optimiser(potential)
        for _ in self.schedule(self.pretraining_steps, optimiser):
            points = axes.new_empty(self.batch_size, size).normal_(std=_PRETRAINING_DEVIATION)
            error = mse_loss(potential.push(points), points)
            descend(optimiser, error)
            if self.convex:
                potential.make_convex()
            if error < _PRETRAINED_ERROR:
                break
        return potential


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    """One step, with gradients taken for this optimiser's weights alone."""
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


def _centred(points: Tensor, mass: Tensor) -> tuple[Tensor, Cloud]:
    """The mean, and the points about it. Outliers are left out."""
    kept = ~outliers(points)
    points, mass = points[kept], mass[kept] / mass[kept].sum()
    mean = mean_of(points, mass)
    return mean, Cloud(points - mean, mass)


def _axes(sides: list[Cloud], most: int) -> Tensor:
    """The principal axes along which the points vary, each turned towards their longer tail."""
    points = torch.cat([side.points * side.mass.sqrt()[:, None] for side in sides]).double()
    axes, energies = principal_axes(points, most, _ROUNDING)
    axes = axes[:, energies[-most:] > 2 * _ROUNDING * energies[-1]].flip(1)
    return axes.where((points @ axes).pow(3).sum(dim=0) >= 0, -axes).to(sides[0].points)


def _scaled(side: Cloud, axes: Tensor) -> tuple[Cloud, float]:
    """The points along the axes, divided to a mean variance of 1, and the divisor."""
    points = side.points @ axes
    scale = float(side.mass @ points.square().mean(dim=1)) ** 0.5
    return Cloud(points / scale, side.mass), scale
