"""Exact optimal transport: POT's network simplex, on the few arcs that can matter.

Rough entropic potentials shortlist the arcs of low reduced cost. The simplex solves on those, and
arcs are added until its duals prove the plan optimal on all of them.
"""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from otdabench.api.matrices import Matrix, blocks_of, is_wide, places_of, sparse
from otdabench.toolkit.entropic import rough_potential
from otdabench.toolkit.solutions import (
    Masses,
    Solution,
    as_tensors,
    for_cost,
    has_huge_costs,
    without_huge_costs,
)

_MAX_ROUNDS = 60
_MAX_PIVOTS = 2**62
_FEW_ARCS = 12_000
"""Up to this many, the simplex takes them all sooner than a shortlist is made."""

_UNPLACED = 2e-7
"""The mass that may be left over, since masses in float32 can miss a mask's classes by that."""


@torch.no_grad()
def emd(
    cost: Matrix | ArrayLike, row_mass: Masses, column_mass: Masses, *, start: Tensor | None = None
) -> Solution[Any]:
    """Minimise ⟨plan, cost⟩, where the cost may be +∞.

    The plan is in float64: a sparse tensor, or a dense array for an array. `column_mass` is scaled
    to the total of `row_mass`. `iterations` counts the simplex's runs.
    """
    matrix, rows, columns = as_tensors(cost, row_mass, column_mass)
    found, usual = _solve(matrix, rows, columns, start)
    if has_huge_costs(matrix, usual):
        # That plan avoids the huge costs, but beside them rounding may have hidden the others.
        proved = without_huge_costs(lambda rest: _solve(rest, rows, columns)[0], matrix, usual)
        found = proved or replace(found, converged=False)
    return for_cost(cost, found)


def _solve(
    cost: Matrix, row_mass: Tensor, column_mass: Tensor, start: Tensor | None = None
) -> tuple[Solution[Tensor], float]:
    """The solution, and the median size of the costs that it uses."""
    rows, columns = row_mass.cpu().double(), column_mass.cpu().double()
    total = float(rows.sum())
    rows, columns = rows / total, columns / columns.sum()
    if is_wide(cost):
        found, usual = _solve(cast(Tensor, cost).T.contiguous(), total * columns, rows, start)
        return replace(found, plan=found.plan.t().coalesce()), usual

    like, size = cost[:1], len(rows) * len(columns)
    spare = 20 * len(columns) + 4 * size**0.5
    if size <= _FEW_ARCS:
        spare, start = size, torch.zeros_like(columns)
    potential = (rough_potential(cost, rows, columns) if start is None else start).cpu()
    arcs, width = _shortlist(cost, potential.to(like), spare)
    penalty, rounds = 2 * width, 0
    while True:
        used, flows, shift = _simplex(arcs, potential, rows, columns, penalty)
        potential = potential + shift - (potential + shift).median()
        placed, rounds = bool(1 - flows.sum() <= _UNPLACED), rounds + 1
        if converged := placed and _is_tight(cost, potential.to(like), used):
            break
        shortlist, width = _shortlist(cost, potential.to(like), spare * 1.5**rounds)
        tried, arcs = arcs, arcs.joined(shortlist)
        # If each row's cheapest arc was offered already, only rounding hid the proof.
        converged = placed and len(arcs.places) == len(tried.places)
        if converged or rounds == _MAX_ROUNDS:
            break
        penalty = max(penalty if placed else 4 * penalty, 2 * width)
    plan = sparse(used.places, total * flows, (len(rows), len(columns)))
    usual = float(used.costs.abs().median())
    return Solution(plan.to(like.device), converged, rounds, potential), usual


@dataclass(frozen=True)
class _Arcs:
    """Entries of the cost, on the CPU."""

    places: Tensor
    """Row-major, and increasing."""

    costs: Tensor

    def joined(self, other: "_Arcs") -> "_Arcs":
        both = torch.cat([self.places, other.places]).numpy()
        places, first = np.unique(both, return_index=True)
        return _Arcs(torch.from_numpy(places), torch.cat([self.costs, other.costs])[first])


def _reduced(block: Tensor, potential: Tensor) -> Tensor:
    reduced = block - potential
    return reduced.sub_(reduced.amin(dim=1, keepdim=True))


def _shortlist(cost: Matrix, potential: Tensor, spare: float) -> tuple[_Arcs, float]:
    """Each row's cheapest arcs and about `spare` more, and the reduced cost that bounds them."""
    count, columns = cost.shape
    sample = _reduced(cost[:: max(1, min(count // 64, count * columns // 2**16))], potential)
    gaps = sample[(sample > 0) & sample.isfinite()].cpu().numpy()
    rank = min(int(spare * len(sample) / count), len(gaps) - 1)
    width = float(np.partition(gaps, rank)[rank]) if len(gaps) else 1.0
    places, costs = [], []
    for rows, block in blocks_of(cost):
        found = places_of(_reduced(block, potential) <= width)
        places.append(found + rows.start * columns)
        costs.append(block.take(found))
    return _Arcs(torch.cat(places).cpu(), torch.cat(costs).cpu()), width


def _simplex(
    arcs: _Arcs, potential: Tensor, rows: Tensor, columns: Tensor, penalty: float
) -> tuple[_Arcs, Tensor, Tensor]:
    """The arcs that carry mass, their flows, and the change in the potential.

    Any row or column may leave mass unplaced at `penalty`, so any shortlist has a solution.
    """
    import ot
    from scipy.sparse import coo_matrix

    width = len(columns)
    row, column = arcs.places // width, arcs.places % width
    choices = row.bincount(minlength=len(rows))
    if not choices.all():
        raise ValueError("the cost has a NaN, or a row with no finite entry")
    reduced = arcs.costs - potential[column]
    reduced -= torch.full_like(rows, torch.inf).scatter_reduce_(0, row, reduced, "amin")[row]

    # Rows with one arc have no choice, and enter as one node for each column.
    free = choices[row] > 1
    keys, node = torch.where(free, row + width, column).unique(return_inverse=True)
    nodes, merged = len(keys), keys[keys < width]
    supply = rows.new_zeros(nodes).index_add_(0, node[~free], rows[row[~free]])
    supply[len(merged) :] = rows[keys[len(merged) :] - width]

    # One more node on each side takes up what is left unplaced.
    parts = [
        (node[free], column[free], reduced[free] / penalty),
        (np.arange(len(merged)), merged, 0.0),
        (np.arange(nodes), width, 1.0),
        (nodes, np.arange(width), 1.0),
        ([nodes], width, 0.0),
    ]
    spelt_out = [np.broadcast_arrays(*map(np.asarray, part)) for part in parts]
    tails, heads, prices = map(np.concatenate, zip(*spelt_out, strict=True))
    graph = coo_matrix((prices, (tails, heads)), shape=(nodes + 1, width + 1))
    masses = np.append(supply.numpy(), 1), np.append(columns.numpy(), 1)
    plan, log = ot.emd(*masses, graph, numItermax=_MAX_PIVOTS, log=True)

    flows = torch.tensor(plan.tocsr()[node.numpy().copy(), column.numpy().copy()]).ravel()
    flows = torch.where(free, flows, flows * rows[row] / supply[node])
    used = flows > 0
    shift = torch.from_numpy(log["v"][:width]) * penalty
    return _Arcs(arcs.places[used], arcs.costs[used]), flows[used], shift


def _is_tight(cost: Matrix, potential: Tensor, used: _Arcs) -> bool:
    """Whether each used arc is its row's cheapest, up to rounding. That proves optimality."""
    least = torch.cat([(block - potential).amin(dim=1) for _, block in blocks_of(cost)]).cpu()
    row, column = used.places // len(potential), used.places % len(potential)
    prices = potential.cpu()[column]
    rounding = max(2 * torch.finfo(least.dtype).eps, 1e-10)
    scale = used.costs.abs() + prices.abs() + prices.abs().mean()
    return bool((used.costs - prices - least[row] <= rounding * scale).all())
