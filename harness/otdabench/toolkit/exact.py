"""Exact optimal transport: POT's network simplex, on the few arcs that can matter.

Rough entropic potentials shortlist the arcs of low reduced cost. The simplex solves on those, and
arcs are added until its duals prove the plan optimal on all of them.
"""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from otdabench.api.matrices import Matrix, blocks_of, is_wide, places_above, sparse
from otdabench.toolkit.entropic import rough_potential
from otdabench.toolkit.solutions import (
    Masses,
    Solution,
    as_tensors,
    for_cost,
    has_huge_costs,
    without_huge_costs,
)

Array = NDArray[Any]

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
    if is_wide(cost):
        scaled = column_mass.double() * (row_mass.double().sum() / column_mass.double().sum())
        found, usual = _solve(cast(Tensor, cost).T.contiguous(), scaled, row_mass, start)
        return replace(found, plan=found.plan.t().coalesce()), usual
    masses = torch.cat([row_mass.double(), column_mass.to(row_mass.device)]).cpu().numpy()
    rows, columns = masses[: len(row_mass)], masses[len(row_mass) :]
    total, like, size = rows.sum(), cost[:1], len(rows) * len(columns)
    rows, columns = rows / total, columns / columns.sum()

    spare = 15 * len(columns) + 4 * size**0.5
    if size <= _FEW_ARCS:
        spare, start = size, torch.zeros(len(columns), dtype=torch.float64)
    start = rough_potential(cost, row_mass, column_mass) if start is None else start
    potential = start.cpu().numpy()
    arcs, width = _shortlist(cost, potential, spare)
    penalty, rounds = 2 * width, 0
    while True:
        used, flows, shift = _simplex(arcs, potential, rows, columns, penalty)
        potential = potential + shift
        potential -= np.partition(potential, len(columns) // 2)[len(columns) // 2]
        placed, rounds = bool(1 - flows.sum() <= _UNPLACED), rounds + 1
        if converged := placed and _is_tight(cost, potential, used):
            break
        shortlist, width = _shortlist(cost, potential, spare / 2 * 1.5**rounds)
        tried, arcs = arcs, arcs.joined(shortlist)
        # If each row's cheapest arc was offered already, only rounding hid the proof.
        converged = placed and len(arcs.places) == len(tried.places)
        if converged or rounds == _MAX_ROUNDS:
            break
        if rounds == 1:  # Most of the first shortlist only made up for a rough potential.
            arcs = used.joined(shortlist)
        penalty = max(penalty if placed else 4 * penalty, 2 * width)
    entries = torch.from_numpy(used.places), torch.from_numpy(total * flows)
    plan = sparse(*entries, (len(rows), len(columns))).to(like.device)
    usual = np.sort(np.abs(used.costs))[(len(flows) - 1) // 2] if len(flows) else np.nan
    return Solution(plan, converged, rounds, torch.from_numpy(potential)), float(usual)


@dataclass(frozen=True)
class _Arcs:
    """Entries of the cost, on the host."""

    places: Array
    """Row-major, and increasing."""

    costs: Array

    def joined(self, other: "_Arcs") -> "_Arcs":
        places, first = np.unique(np.concatenate([self.places, other.places]), return_index=True)
        return _Arcs(places, np.concatenate([self.costs, other.costs])[first])


def _shortlist(cost: Matrix, potential: Array, spare: float) -> tuple[_Arcs, float]:
    """Each row's cheapest arcs and about `spare` more, and the reduced cost that bounds them."""
    count, columns = cost.shape
    prices = torch.from_numpy(potential).to(cost[:1])
    sample = cost[:: max(1, min(count // 64, count * columns // 2**15))] - prices
    gaps = sample.sub_(sample.amin(dim=1, keepdim=True)).cpu().numpy()
    gaps = gaps[(gaps > 0) & (gaps < np.inf)]
    rank = min(int(spare * len(sample) / count), len(gaps) - 1)
    width = float(np.partition(gaps, rank)[rank]) if len(gaps) else 1.0
    floor = prices.new_full((), -width).nextafter(prices.new_full((), -np.inf))
    places, costs = [], []
    for rows, block in blocks_of(cost):
        gains = prices - block
        found = places_above(gains.sub_(gains.amax(dim=1, keepdim=True)), floor.expand(len(gains)))
        places.append(found + rows.start * columns)
        costs.append(block.take(found))
    return _Arcs(torch.cat(places).cpu().numpy(), torch.cat(costs).cpu().numpy()), width


def _simplex(
    arcs: _Arcs, potential: Array, rows: Array, columns: Array, penalty: float
) -> tuple[_Arcs, Array, Array]:
    """The arcs that carry mass, their flows, and the change in the potential.

    Any row or column may leave mass unplaced at `penalty`, so any shortlist has a solution.
    """
    import ot
    from scipy.sparse import coo_matrix

    width = len(columns)
    row = arcs.places // width
    column, choices = arcs.places - row * width, np.bincount(row, minlength=len(rows))
    if not choices.all():
        raise ValueError("the cost has a NaN, or a row with no finite entry")
    reduced = arcs.costs - potential[column]
    reduced -= np.minimum.reduceat(reduced, choices.cumsum() - choices)[row]

    # Rows with one arc have no choice, and enter as one node for each column.
    choosers = np.flatnonzero(choices > 1)
    free = choices[row] > 1
    bound = np.bincount(column[~free], rows[row[~free]], minlength=width)
    merged = np.flatnonzero(bound)
    supply = np.concatenate([bound[merged], rows[choosers]])
    nodes = len(supply)

    # One more node on each side takes up what is left unplaced.
    parts = [
        (
            np.arange(len(merged), nodes).repeat(choices[choosers]),
            column[free],
            reduced[free] / penalty,
        ),
        (np.arange(len(merged)), merged, np.zeros(len(merged))),
        (np.arange(nodes), np.full(nodes, width), np.ones(nodes)),
        (np.full(width + 1, nodes), np.arange(width + 1), np.append(np.ones(width), 0)),
    ]
    tails, heads, prices = map(np.concatenate, zip(*parts, strict=True))
    graph = coo_matrix((prices, (tails, heads)), shape=(nodes + 1, width + 1))
    masses = np.append(supply, 1), np.append(columns, 1)
    plan, log = ot.emd(*masses, graph, _MAX_PIVOTS, log=True, check_marginals=False)

    tails, heads, carried = plan.row, plan.col, plan.data
    is_real = (tails < nodes) & (heads < width)
    is_chosen = is_real & (tails >= len(merged))
    is_merged, shares = is_real & ~is_chosen, np.zeros(width)
    shares[heads[is_merged]] = carried[is_merged] / bound[heads[is_merged]]
    flows = np.where(free, 0, shares[column] * rows[row])
    chosen = choosers[tails[is_chosen] - len(merged)] * width + heads[is_chosen]
    flows[arcs.places.searchsorted(chosen)] = carried[is_chosen]
    used = flows > 0
    return _Arcs(arcs.places[used], arcs.costs[used]), flows[used], log["v"][:width] * penalty


def _is_tight(cost: Matrix, potential: Array, used: _Arcs) -> bool:
    """Whether each used arc is its row's cheapest, up to rounding. That proves optimality."""
    narrow = torch.from_numpy(potential).to(cost[:1])
    least = torch.cat([(block - narrow).amin(dim=1) for _, block in blocks_of(cost)]).cpu().numpy()
    row, column = np.divmod(used.places, len(potential))
    prices = potential.astype(least.dtype)[column]
    rounding = max(2 * np.finfo(least.dtype).eps, 1e-10)
    scale = np.abs(used.costs) + np.abs(prices) + np.abs(prices).mean()
    return bool((used.costs - prices - least[row] <= rounding * scale).all())
