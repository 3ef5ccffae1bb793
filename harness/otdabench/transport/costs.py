"""From a solver's option `cost` to the function that it names."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from otdabench.api.costs import DEFAULT_COST
from otdabench.api.distances import Distances
from otdabench.api.problem import CostFunction
from otdabench.api.solver import Solver
from otdabench.errors import InputError, Skip
from otdabench.registry import import_file


def cost_function(solver: Solver) -> CostFunction | None:
    """None stands for half the squared distance."""
    option = type(solver).model_fields.get("cost")
    is_ours = option and option.annotation == Solver.model_fields["cost"].annotation
    if not is_ours or (cost := solver.cost) == DEFAULT_COST:
        return None
    if "cost" not in solver.accepts:
        raise Skip(f"{solver.name} works with the cost `{DEFAULT_COST}` only")
    if isinstance(cost, str):
        return _cosine
    return partial(_checked, _load(*cost) if isinstance(cost, tuple) else cost)


def _cosine(rows: Tensor, anchors: Tensor) -> Tensor:
    """1 − cos, which between unit vectors is half the squared distance."""
    unit = partial(F.normalize, eps=torch.finfo(rows.dtype).tiny)
    cost = Distances(unit(anchors))(unit(rows))
    return cost.masked_fill_(~(rows.any(dim=1)[:, None] & anchors.any(dim=1)), 1)


def _load(file: Path, reference: str) -> Any:
    module, _, name = reference.rpartition(":")
    try:
        function = getattr(import_module(module) if module else import_file(file), name)
    except Exception as error:
        raise InputError(f"the cost {name!r} cannot be loaded from {file}: {error}") from error
    if not callable(function):
        raise InputError(f"the cost {name!r} in {file} is not a function")
    return function


def _checked(function: Any, rows: Tensor, anchors: Tensor) -> Tensor:
    cost = torch.as_tensor(function(rows.clone(), anchors.clone())).detach().to(rows, copy=True)
    if cost.shape != (wanted := (len(rows), len(anchors))):
        raise InputError(
            f"the cost function must give rows × anchors, {wanted}, not {tuple(cost.shape)}"
        )
    if not cost.isfinite().all():
        raise InputError("the cost function gave NaN or an infinite cost; bar pairs with labels")
    return cost
