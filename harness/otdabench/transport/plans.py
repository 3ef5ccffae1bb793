"""Checking a solver's plan, and taking barycentres under it, in bounded memory."""

import torch
from torch import Tensor

from otdabench.api.matrices import (
    LazyMatrix,
    Matrix,
    empty,
    plan_product,
    row_blocks,
    sparse,
    sparse_product,
)
from otdabench.api.problem import Problem
from otdabench.api.scales import constant_columns
from otdabench.errors import ContractError

_MAX_FORBIDDEN_MASS = 1e-6
_LEAST_ENTRY = -1e-12


class Plan:
    """A dense, sparse or lazy plan, walked in checked blocks of rows."""

    def __init__(self, matrix: Matrix, problem: Problem) -> None:
        self._problem, self._matrix = problem, matrix
        if not isinstance(matrix, LazyMatrix):
            self._matrix = self._checked_shape(matrix, len(problem.rows))
        elif matrix.shape != problem.shape:
            raise ContractError(_wrong_shape(matrix.shape, problem.shape))

    def check(self, mapped: Tensor | None) -> float:
        """Return the marginal error, and fill `mapped` with the rows' barycentres."""
        problem = self._problem
        received = torch.zeros_like(problem.anchor_mass, dtype=torch.float64)
        row_sums, forbidden = received.new_empty(len(problem.rows)), received.new_zeros(())
        for rows in self._slices():
            block = self._block(rows)
            wide = block.double()
            sent = row_sums[rows] = _sums(wide, dim=1)
            _check_entries(rows, block, sent, needs_mass=mapped is not None)
            received += _sums(wide, dim=0)
            forbidden += self._forbidden_mass(rows, wide)
            if mapped is not None:
                _barycentres(wide, sent, problem.anchors, mapped[rows])
        if forbidden > _MAX_FORBIDDEN_MASS:
            raise ContractError(
                f"the plan puts a mass of {float(forbidden):.2g} on pairs of known, different "
                'labels: keep it off the pairs where `problem.cost` is +∞, or set `mask = "none"`'
            )
        if mapped is not None:  # Rounding in the weights must not move a large constant.
            constant = constant_columns(problem.anchors).nonzero()[:, 0]
            mapped[:, constant] = problem.anchors[0, constant]
        return problem.marginal_error(row_sums, received)

    def pull_anchors(self) -> tuple[Tensor, Tensor]:
        """Each anchor's barycentre among the rows, and the mass that it received."""
        problem = self._problem
        totals = torch.zeros_like(problem.anchors, dtype=torch.float64)
        received = torch.zeros_like(totals[:, 0])
        for rows in self._slices():
            block, points = self._block(rows).double(), problem.rows[rows].double()
            totals += sparse_product(block.t(), points) if block.is_sparse else block.T @ points
            received += _sums(block, dim=0)
        centres = totals / received.clamp_min(torch.finfo(torch.float64).tiny)[:, None]
        return centres.to(problem.rows), received.to(problem.rows)

    def _slices(self) -> list[slice]:
        if isinstance(self._matrix, Tensor) and self._matrix.is_sparse:
            return [slice(0, len(self._problem.rows))]
        rows, anchors = self._problem.shape
        least = min(512, self._problem.rows.shape[1])  # Enough to pay for reading the anchors.
        return row_blocks(rows, anchors, self._problem.rows.device, least)

    def _block(self, rows: slice) -> Tensor:
        if isinstance(self._matrix, LazyMatrix):
            return self._checked_shape(self._matrix[rows], rows.stop - rows.start)
        return self._matrix if self._matrix.is_sparse else self._matrix[rows]

    def _checked_shape(self, matrix: object, rows: int) -> Tensor:
        if not isinstance(matrix, Tensor) or not matrix.is_floating_point():
            found = matrix.dtype if isinstance(matrix, Tensor) else type(matrix).__name__
            raise ContractError(
                f"the plan must be a tensor of floats, not {found}: "
                "convert it with `torch.as_tensor(plan, dtype=torch.float64)`"
            )
        if matrix.shape != (wanted := (rows, len(self._problem.anchors))):
            raise ContractError(_wrong_shape(tuple(matrix.shape), wanted))
        matrix = matrix.detach().to(self._problem.rows.device)
        return matrix if matrix.layout == torch.strided else matrix.to_sparse_coo().coalesce()

    def _forbidden_mass(self, rows: slice, block: Tensor) -> Tensor:
        problem = self._problem
        if block.is_sparse:
            row, anchor = block.indices()
            return (block.values() * problem.forbids(row + rows.start, anchor)).sum()
        known = problem.labelled(rows)[:, None]
        anchors = torch.arange(block.shape[1], device=block.device)
        return (block[known[:, 0]] * problem.forbids(known + rows.start, anchors)).sum()


def _wrong_shape(found: tuple[int, ...], wanted: tuple[int, int]) -> str:
    cure = "transpose it" if found[::-1] == wanted else "give it the shape of `problem.cost`"
    return f"the plan has shape {found}, not rows × anchors {wanted}: {cure}"


def _sums(block: Tensor, dim: int) -> Tensor:
    if not block.is_sparse:
        return block.sum(dim=dim)
    sums = block.values().new_zeros(block.shape[1 - dim])
    return sums.index_add_(0, block.indices()[1 - dim], block.values())


def _check_entries(rows: slice, block: Tensor, sent: Tensor, needs_mass: bool) -> None:
    entries = block.values() if block.is_sparse else block
    measures = sent.isfinite().all(), (entries if entries.numel() else sent).amin(), sent.amin()
    is_finite, least, least_sent = torch.stack(measures).tolist()
    if not is_finite:
        raise ContractError(
            "the plan has NaN or infinite entries: `problem.cost` is +∞ where masked and can be "
            "large elsewhere, so avoid 0 · ∞, and use softmax or logsumexp in place of exp"
        )
    if least < _LEAST_ENTRY:
        raise ContractError(
            f"the plan has a negative entry, {least:.2g}: keep each step within the non-negative "
            "plans, or use `clamp_min(0)` if that is only rounding"
        )
    if needs_mass and least_sent <= 0:
        idle = rows.start + int((sent <= 0).nonzero()[0])
        raise ContractError(
            f"row {idle} has no mass in the plan, and so no barycentre: if "
            "exp underflowed, use softmax; if rows are left out on purpose, return `mapped` too"
        )


def _barycentres(block: Tensor, sent: Tensor, anchors: Tensor, out: Tensor) -> None:
    shape = block.shape[0], block.shape[1]
    if block.is_sparse:
        row, anchor = block.indices()
        shares = sparse(row * shape[1] + anchor, block.values() / sent[row], shape)
        sparse_product(shares, anchors, out)
        return
    plan_product(torch.div(block, sent[:, None], out=empty(*shape, out)), anchors, out)
