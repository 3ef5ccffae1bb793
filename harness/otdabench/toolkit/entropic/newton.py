"""The Newton system of entropic transport's semi-dual: a graph Laplacian on the columns."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from otdabench.api.matrices import inner_products, places_above
from otdabench.toolkit.entropic.kernel import Kernel
from otdabench.toolkit.entropic.semidual import Point

MAX_COLUMNS_FACTORED = 200
_DENSE_STEPS = 12
"""As many passes over the kernel as it costs to pick out its large entries."""

_LEAST_SHARE = 1e-5
_MAX_SPARSE_ENTRIES = 2**24
_MAX_STEPS = 1000


@dataclass(frozen=True)
class _Laplacian:
    degrees: Tensor
    loops: Tensor
    """The diagonal of `links`."""

    links: Callable[[Tensor], Tensor]


class NewtonSystem:
    """Factored if it is small, and else solved by conjugate gradients.

    Those are slow only when the plan is sharp, and then its large entries alone give the system.
    """

    def __init__(self, kernel: Kernel, row_mass: Tensor) -> None:
        self._kernel, self._row_mass = kernel, row_mass
        self._is_sharp = False

    def contested(self, point: Point) -> Tensor:
        """The Hessian's diagonal, as a share of the mass that each column receives."""
        return 1 - self._loops(point.shift.exp(), point.row_sums) / point.received

    def solve(self, point: Point, damping: Tensor, gap: Tensor, enough: float) -> Tensor:
        """Solve (Hessian + diag(damping)) · step = gap, to an L1 residual of `enough`."""
        scaling, row_sums = point.shift.exp(), point.row_sums.double()
        if len(gap) <= MAX_COLUMNS_FACTORED:
            matrix = self._matrix(scaling, row_sums)
            matrix.diagonal().add_(damping)
            return torch.cholesky_solve(gap[:, None], torch.linalg.cholesky_ex(matrix).L)[:, 0]
        sparse = self._sparse(scaling, row_sums) if self._is_sharp else None
        laplacian = sparse or self._dense(scaling, row_sums, point.received)
        steps = _MAX_STEPS if self._is_sharp else _DENSE_STEPS
        step, solved = _conjugate_gradients(laplacian, damping, gap, enough, steps)
        self._is_sharp |= not solved
        return step

    def _matrix(self, scaling: Tensor, row_sums: Tensor) -> Tensor:
        like = self._kernel.like
        narrow, weights = scaling.to(like), (self._row_mass.sqrt() / row_sums).to(like)
        links = like.new_zeros(len(scaling), len(scaling))
        for rows, block in self._kernel:
            root = F.threshold((block * narrow).mul_(weights[rows, None]), 1e-15, 0, inplace=True)
            links += inner_products(root.T, root.T)
        # A diagonal that is summed from the links keeps the matrix definite despite rounding.
        matrix = links.double().fill_diagonal_(0).neg_()
        matrix.diagonal().sub_(matrix.sum(dim=1))
        return matrix

    def _dense(self, scaling: Tensor, row_sums: Tensor, received: Tensor) -> _Laplacian:
        like = self._kernel.like
        weights = (self._row_mass / row_sums.square()).to(like)

        def links(vector: Tensor) -> Tensor:
            narrow, total = (scaling * vector).to(like), torch.zeros_like(vector)
            for rows, block in self._kernel:
                total += (block @ narrow).mul_(weights[rows]) @ block
            return scaling * total

        return _Laplacian(received, self._loops(scaling, row_sums), links)

    def _loops(self, scaling: Tensor, row_sums: Tensor) -> Tensor:
        weights = (self._row_mass / row_sums / row_sums).to(self._kernel.like)
        loops = torch.zeros_like(scaling)
        for rows, block in self._kernel:
            loops += weights[rows] @ block.square()
        return scaling.square() * loops

    def _sparse(self, scaling: Tensor, row_sums: Tensor) -> _Laplacian | None:
        """The system of the plan's large entries, unless they are too many to be of help."""
        count, width = self._kernel.shape
        narrow, least = scaling.to(self._kernel.like), row_sums.to(self._kernel.like) * _LEAST_SHARE
        found, room = [], min(count * width // 8, _MAX_SPARSE_ENTRIES)
        for rows, block in self._kernel:
            scaled = block * narrow
            places = places_above(scaled, least[rows])
            found.append((places + rows.start * width, scaled.view(-1)[places]))
            if (room := room - len(places)) < 0:
                return None
        places, values = (torch.cat(parts) for parts in zip(*found, strict=True))
        row, column = places // width, places % width
        values = values * (self._row_mass.sqrt() / row_sums)[row]
        starts = torch.searchsorted(row, torch.arange(count + 1, device=row.device))
        with warnings.catch_warnings(action="ignore"):  # torch calls this layout a beta.
            root = torch.sparse_csr_tensor(
                starts.int(), column.int(), values, (count, width), check_invariants=False
            )
            transposed = root.t().to_sparse_csr()

        def links(vector: Tensor) -> Tensor:
            return transposed @ (root @ vector)

        loops = torch.zeros_like(scaling).index_add_(0, column, values.square())
        return _Laplacian(links(torch.ones_like(scaling)), loops, links)


def _conjugate_gradients(
    laplacian: _Laplacian, damping: Tensor, target: Tensor, enough: float, steps: int
) -> tuple[Tensor, bool]:
    degrees = laplacian.degrees + damping
    diagonal = torch.maximum(degrees - laplacian.loops, damping)
    solution, residual = torch.zeros_like(target), target.clone()
    direction = residual / diagonal
    energy = residual @ direction
    for step in range(1, steps + 1):
        image = degrees * direction - laplacian.links(direction)
        length = (energy / (direction @ image)).nan_to_num(0, 0, 0).clamp_min(0)
        solution.addcmul_(length, direction)
        residual.addcmul_(length, image, value=-1)
        if step % 4 == 0 and float(residual.abs().sum()) <= enough:
            return solution, True
        preconditioned = residual / diagonal
        energy, previous = residual @ preconditioned, energy
        direction = preconditioned.addcmul_((energy / previous).nan_to_num(0, 0, 0), direction)
    return solution, False
