"""A discrete transport problem."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

from otdabench.api.distances import Distances
from otdabench.api.matrices import GIB, LazyMatrix, Matrix, memory_of, row_blocks
from otdabench.api.scales import constant_columns, outliers
from otdabench.errors import InputError

Mask = Literal["forbid", "attract", "none"]

CostFunction = Callable[[Tensor, Tensor], Tensor]
"""From N rows and M anchors to their N×M costs."""


@dataclass(frozen=True)
class Problem:
    """Couple N rows with M anchors under the cost ½‖x − y‖².

    Masses are positive and sum to 1, and some plan meets both under the mask. Only a solver that
    `accepts` them is given another cost, or rows of unequal mass.
    """

    rows: Tensor
    anchors: Tensor
    row_mass: Tensor
    anchor_mass: Tensor
    row_labels: Tensor
    """Class numbers, which mean something only where `known` is true."""

    known: Tensor
    anchor_labels: Tensor
    mask: Mask = "forbid"
    cost_function: CostFunction | None = None
    """What `cost` is made with, if not half the squared distance."""

    kept: Tensor | None = None
    """Whether each anchor that the caller gave has mass, and so is among `anchors`."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.anchors)

    @cached_property
    def cost(self) -> Tensor:
        """The N×M cost, +∞ where masked. It is refused if it and a plan cannot fit in memory."""
        self.require_memory(matrices=2)
        return self.cost_block(slice(None))

    def cost_within(self, gib: float) -> Matrix:
        """`cost` if it and a plan fit in this much memory, and else a lazy matrix of it."""
        if self._bytes(matrices=2) <= min(gib * GIB, memory_of(self.rows.device)):
            return self.cost
        return LazyMatrix(self.shape, self.cost_block)

    def cost_block(self, rows: slice) -> Tensor:
        """Some rows of the cost, computed afresh."""
        cost = self._unmasked(self.rows[rows])
        if self.mask != "none" and len(known := self.labelled(rows)):
            same = self.row_labels[rows][known, None] == self.anchor_labels
            cost[known] = torch.where(same, 0 if self.mask == "attract" else cost[known], torch.inf)
        return cost

    def labelled(self, rows: slice) -> Tensor:
        """The positions, within a slice of the rows, of those whose label is known."""
        return self._known_on_host[rows].nonzero()[:, 0].to(self.known.device)

    def forbids(self, rows: Tensor, anchors: Tensor) -> Tensor:
        """Whether the mask bars each pair of a row's and an anchor's number. They broadcast."""
        differ = self.row_labels[rows] != self.anchor_labels[anchors]
        return differ & self.known[rows] & (self.mask != "none")

    def marginal_error(self, sent: Tensor, received: Tensor) -> float:
        """The summed L1 error of a plan's row sums and column sums."""
        errors = sent.double() - self.row_mass, received.double() - self.anchor_mass
        return float(torch.cat(errors).abs().sum())

    @cached_property
    def spread(self) -> float:
        """The scale of the cost, for a default strength that follows the features' units.

        It is the unmasked cost's standard deviation once the means of its rows and columns, which
        no balanced plan depends on, are taken out; 1 if nothing is left. Outliers among the rows
        and the anchors do not count.
        """
        rows, anchors, usual = ~outliers(self.rows), ~outliers(self.anchors), self
        if not rows.all() & anchors.all():
            usual = replace(self, rows=self.rows[rows], anchors=self.anchors[anchors])
        return float(usual._variance_of_cost().clamp_min(0).sqrt()) or 1.0

    def require_memory(self, matrices: float) -> None:
        """Refuse at once if this many N×M matrices of the rows' type cannot fit on the device."""
        (rows, anchors), device = self.shape, self.rows.device
        if (needed := self._bytes(matrices)) > (available := memory_of(device)):
            raise InputError(
                f"{rows:,} rows × {anchors:,} anchors need {needed / GIB:,.1f} GiB with this "
                f"solver, and {device} has {available / GIB:,.1f} GiB: set the dataset's "
                "`subsample`, or use `sinkhorn` or `emd`, which work in blocks above `memory_gib`"
            )

    def _bytes(self, matrices: float) -> float:
        return matrices * len(self.rows) * len(self.anchors) * self.rows.element_size()

    @cached_property
    def _known_on_host(self) -> Tensor:
        return self.known.cpu()

    @cached_property
    def _unmasked(self) -> Callable[[Tensor], Tensor]:
        if (function := self.cost_function) is not None:
            return lambda rows: function(rows, self.anchors)
        # A column that is constant on each side adds one number to every cost, which changes no
        # plan but can round all else away.
        anchors, idle = self.anchors, constant_columns(self.anchors)
        if min(self.shape) > 1 and (idle & (anchors[0] != self.rows[0])).any():
            anchors = self.rows[0].where(idle & constant_columns(self.rows), anchors)
        return Distances(anchors)

    def _variance_of_cost(self) -> Tensor:
        size, dimensions = self.shape[0] * self.shape[1], self.rows.shape[1]
        covariances_are_smaller = dimensions * sum(self.shape) < size and "cost" not in vars(self)
        if covariances_are_smaller and self.cost_function is None:
            return (_covariance(self.rows) * _covariance(self.anchors)).sum()

        def centred(rows: slice) -> Tensor:
            if "cost" not in vars(self):
                block = self._unmasked(self.rows[rows]).to(torch.float64, copy=True)
            else:
                block, known = self.cost[rows].to(torch.float64, copy=True), self.labelled(rows)
                if self.mask != "none" and len(known):
                    block[known] = self._unmasked(self.rows[rows][known]).double()
            return block.sub_(block.mean(dim=1, keepdim=True))

        sums, first = torch.zeros_like(self.anchor_mass, dtype=torch.float64), None
        squares = sums.new_zeros(())
        for rows in row_blocks(*self.shape, sums.device, least=256):
            block = centred(rows)
            first = block[0].clone() if first is None else first
            sums += block.sub_(first).sum(dim=0)
            squares += block.view(-1) @ block.view(-1)
        return (squares - sums @ sums / len(self.rows)) / size


def _covariance(points: Tensor) -> Tensor:
    centred = points.double() - points.double().mean(dim=0)
    return centred.T @ centred / len(points)
