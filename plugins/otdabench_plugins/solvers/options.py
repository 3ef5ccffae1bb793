"""Options that several solvers share, so that each means the same in all of them."""

from abc import abstractmethod
from dataclasses import replace
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

import otdabench as ob
from otdabench.toolkit.numerics import pulled_in, variances_of


class Blockwise(ob.Solver):
    """A solver that can read the cost in blocks."""

    memory_gib: PositiveFloat = 2.0
    """The memory for the cost and the plan. A larger problem is solved in blocks, more slowly."""


class Entropic(ob.Solver):
    """A solver with an entropy term."""

    reg: PositiveFloat | None = None
    """The entropy's weight, in the cost's units. By default 0.05 of the cost's spread."""

    def reg_for(self, problem: ob.Problem) -> float:
        return self.reg or 0.05 * problem.spread


class Grouped(Entropic):
    """An entropic solver with a penalty on groups of the plan's entries."""

    eta: NonNegativeFloat | None = None
    """The group penalty's weight, in the cost's units. By default 0.1 of `reg`, as in POT."""

    groups: Literal["anchors", "rows"] = "anchors"
    """Whose classes form the groups. With `rows`, all unlabelled rows are one group."""

    @property
    def uses_labels(self) -> bool:
        return super().uses_labels or self.groups == "rows"

    def eta_for(self, problem: ob.Problem) -> float:
        return 0.1 * self.reg_for(problem) if self.eta is None else self.eta


class Quadratic(ob.Solver):
    """A solver with a penalty on where the rows go, which an outlier would outweigh.

    So outliers on either side are pulled in, and the problem that results is solved.
    """

    tolerance: PositiveFloat
    max_iterations: PositiveInt = 500
    """The most entropic problems that it solves."""

    @abstractmethod
    def minimise(self, problem: ob.Problem) -> ob.Transport: ...

    def solve(self, problem: ob.Problem) -> ob.Transport:
        problem.require_memory(matrices=16)
        rows, anchors = pulled_in(problem.rows), pulled_in(problem.anchors)
        if anchors is problem.anchors:
            return self.minimise(problem if rows is problem.rows else replace(problem, rows=rows))
        found = self.minimise(replace(problem, rows=rows, anchors=anchors))
        assert isinstance(found.plan, Tensor)
        plan = found.plan.to_dense().double()
        return replace(found, mapped=plan @ anchors.double() / plan.sum(dim=1, keepdim=True))


class JointLinear(ob.Solver):
    """A solver that fits a plan and a linear map together."""

    mu: PositiveFloat = 1.0
    """The weight of the transport cost against the map's distance from the barycentres."""

    eta: PositiveFloat | None = None
    """The weight of ‖L − I‖². By default the rows' centred sum of squares a varying feature."""

    bias: bool = True
    """Whether the map has a translation."""

    def eta_for(self, problem: ob.Problem) -> float:
        if self.eta:
            return self.eta
        variance = float(variances_of(problem.rows).mean().nan_to_num())
        return len(problem.rows) * variance or 1.0


def class_numbers(problem: ob.Problem) -> tuple[Tensor, Tensor]:
    """The rows' and the anchors' classes, numbered from 0, with −1 for an unlabelled row."""
    labels = torch.cat([problem.row_labels, problem.anchor_labels])
    numbers = labels.unique(return_inverse=True)[1]
    return numbers[: len(problem.rows)].where(problem.known, -1), numbers[len(problem.rows) :]
