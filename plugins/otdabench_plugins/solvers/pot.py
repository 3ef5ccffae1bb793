"""POT's stock estimators, with its own iteration limits and its own mapping of the fitted rows."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

import otdabench as ob
from otdabench_plugins.solvers.options import Entropic, Grouped, JointLinear, class_numbers


class Stock(ob.Solver):
    """An estimator of `ot.da`, fitted in float64. Its cost and weights are twice ours."""

    backend: Literal["auto", "numpy", "torch"] = "auto"
    """The arrays that POT is given. `auto` is NumPy's on the CPU, and torch's on a GPU."""

    max_iterations: PositiveInt | None = None
    """The estimator's `max_iter`, or `max_inner_iter` for a group penalty. By default POT's."""

    limit_name: ClassVar[str] = "max_iter"

    def uses_torch(self, device: torch.device) -> bool:
        return self.backend == "torch" or (self.backend == "auto" and device.type != "cpu")

    def array(self, tensor: Tensor) -> Any:
        return tensor.double() if self.uses_torch(tensor.device) else tensor.cpu().double().numpy()

    def limit(self) -> dict[str, int]:
        return {self.limit_name: self.max_iterations} if self.max_iterations else {}


class _Coupler(Stock):
    """An estimator that takes labels and masses."""

    accepts = ("row_mass",)

    mask: Literal["forbid", "none"] = "forbid"
    """Whether POT is given the labels. It has no `attract`."""

    @abstractmethod
    def estimator(self, problem: ob.Problem, **settings: Any) -> Any: ...

    def fits_anchors_first(self) -> bool:
        return False

    def solve(self, problem: ob.Problem) -> ob.Transport:
        problem.require_memory(matrices=10)
        row_classes, anchor_classes = class_numbers(problem)
        rows = [self.array(part) for part in (problem.rows.clone(), row_classes)]
        anchors = [self.array(part) for part in (problem.anchors, anchor_classes)]

        def masses(points: Any) -> Any:
            mass = (problem.row_mass if points is rows[0] else problem.anchor_mass).double()
            return self.array(mass / mass.sum())

        estimator = self.estimator(problem, distribution_estimation=masses, **self.limit())
        first, second = (anchors, rows) if self.fits_anchors_first() else (rows, anchors)
        with np.errstate(all="ignore"):
            estimator.fit(*first, second[0], None if self.mask == "none" else second[1])
            if first is rows:
                plan, mapped = estimator.coupling_, estimator.transform(Xs=rows[0])
            else:
                plan, mapped = estimator.coupling_.T, estimator.inverse_transform(Xt=rows[0])
        on_cpu = not self.uses_torch(problem.rows.device) or "result_code" in estimator.log_
        finished = estimator.log_.get("result_code", 1) == 1
        return replace(_judged(plan, mapped, problem, finished), on_cpu=on_cpu)


def _judged(answer: Any, mapped: Any, problem: ob.Problem, finished: bool = True) -> ob.Transport:
    """POT's plan less what no plan may hold, so that all its faults show as missed marginals."""
    plan = torch.as_tensor(answer, device=problem.rows.device).nan_to_num(0, 0, 0).clamp_min_(0)
    known, anchors = problem.known.nonzero(), torch.arange(plan.shape[1], device=plan.device)
    plan[known[:, 0]] *= ~problem.forbids(known, anchors)
    converged = finished and problem.marginal_error(plan.sum(dim=1), plan.sum(dim=0)) <= 1e-5
    return ob.Transport(plan, converged=converged, mapped=torch.as_tensor(mapped))


class PotEmd(_Coupler):
    """POT's `EMDTransport`."""

    name = "pot-emd"
    version = 2

    def estimator(self, problem: ob.Problem, **settings: Any) -> Any:
        from ot.da import EMDTransport

        return EMDTransport(log=True, **settings)


class PotSinkhorn(_Coupler, Entropic):
    """POT's `SinkhornTransport`, with the barycentric mapping of the papers' time."""

    name = "pot-sinkhorn"
    version = 2

    def estimator(self, problem: ob.Problem, **settings: Any) -> Any:
        from ot.da import SinkhornTransport

        reg = 2 * self.reg_for(problem)
        return SinkhornTransport(reg, out_of_sample_map="ferradans", **settings)


class _GroupCoupler(_Coupler, Grouped):
    limit_name = "max_inner_iter"

    def fits_anchors_first(self) -> bool:
        return self.groups == "anchors"

    def weights(self, problem: ob.Problem) -> tuple[float, float]:
        # POT repeats the plan for each class, in float64, and holds three such arrays.
        problem.require_memory(matrices=6 * len(problem.anchor_labels.unique()))
        return 2 * self.reg_for(problem), 2 * self.eta_for(problem)


class PotLpl1(_GroupCoupler):
    """POT's `SinkhornLpl1Transport`."""

    name = "pot-lpl1"
    version = 2

    def estimator(self, problem: ob.Problem, **settings: Any) -> Any:
        from ot.da import SinkhornLpl1Transport

        return SinkhornLpl1Transport(*self.weights(problem), **settings)


class PotL1l2(_GroupCoupler):
    """POT's `SinkhornL1l2Transport`."""

    name = "pot-l1l2"
    version = 2

    def estimator(self, problem: ob.Problem, **settings: Any) -> Any:
        from ot.da import SinkhornL1l2Transport

        return SinkhornL1l2Transport(*self.weights(problem), **settings)


class PotOtlin(Stock, JointLinear):
    """POT's `MappingTransport`."""

    name = "pot-otlin"
    version = 2

    mask: Literal["none"] = "none"
    """POT's estimator ignores labels."""

    def solve(self, problem: ob.Problem) -> ob.Transport:
        from ot.da import MappingTransport

        mass = problem.anchor_mass
        if not torch.allclose(mass, mass.mean(), atol=0):
            raise ob.Skip("POT's MappingTransport needs anchors of equal mass; `otlin` does not")
        problem.require_memory(matrices=16)
        rows, anchors = self.array(problem.rows), self.array(problem.anchors)
        estimator = MappingTransport(self.mu, self.eta_for(problem), self.bias, **self.limit())
        with np.errstate(all="ignore"):
            mapped = estimator.fit(Xs=rows, Xt=anchors).transform(rows)
        matrix = torch.as_tensor(estimator.mapping_, device=mass.device)

        def move(new: Tensor) -> Tensor:
            moved = new.double() @ matrix[: new.shape[1]]
            return (moved + matrix[-1] if self.bias else moved).to(new)

        return replace(_judged(estimator.coupling_, mapped, problem), map=move, on_cpu=True)
