"""Solvers: from a problem to a transport."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from torch import Tensor

from otdabench.api.costs import DEFAULT_COST, Cost
from otdabench.api.matrices import LazyMatrix
from otdabench.api.plugin import Plugin
from otdabench.api.problem import Mask, Problem


@dataclass(frozen=True)
class Transport:
    """A plan, a map or both."""

    plan: Tensor | LazyMatrix | None = None
    """N×M: dense, sparse, or lazy. Fitted rows go to their barycentres."""

    map: Callable[[Tensor], Tensor] | None = None
    """Moves any rows. Without it, a new row moves as its nearest fitted row did."""

    balanced: bool = True
    """Whether the plan is meant to meet both marginals."""

    converged: bool = True
    iterations: int | None = None
    on_cpu: bool = False
    """Whether the main work ran on the CPU whatever the device, as the simplex does."""

    mapped: Tensor | None = None
    """Where the fitted rows go, for a solver that has a rule of its own for them."""


class Solver(Plugin):
    """Solves a problem. The harness has applied `mask`, `shares` and `cost` to it already."""

    kind = "solver"

    map_only: ClassVar[bool] = False
    """Whether it never gives a plan. A caller that needs one then saves a wasted solve."""

    accepts: ClassVar[tuple[Literal["cost", "row_mass"], ...]] = ()
    """What `solve` is right for besides half squared distances and rows of equal mass: any `cost`,
    and any `row_mass`. Other such problems are skipped. A new `solve` does not inherit this."""

    mask: Mask = "forbid"
    """`forbid` bars pairs of known, different labels; `attract` also makes pairs of one label
    free; `none` ignores the rows' labels."""

    shares: Literal["uniform", "estimated"] = "uniform"
    """`uniform` keeps the anchors' masses; `estimated` gives each class its estimated share of
    the rows."""

    cost: Cost = DEFAULT_COST
    """`sqeuclidean` is ½‖x − y‖², and `cosine` is 1 − cos. A function of your own, from rows and
    anchors to their costs, is named as `file.py:function` or `module:function`."""

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        if "solve" in vars(cls) and "accepts" not in vars(cls):
            cls.accepts = ()
        if "cost" in vars(cls):  # A method of this name stays a method, and hides the option.
            cls.__annotations__.setdefault("cost", ClassVar)

    @property
    def uses_labels(self) -> bool:
        """If neither this nor the generator's is true, the method is handed no labelled rows."""
        return self.mask != "none"

    @abstractmethod
    def solve(self, problem: Problem) -> Transport: ...
