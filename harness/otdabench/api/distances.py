"""Half squared distances, as accurate far from the origin as near it."""

from functools import cached_property

import torch
from torch import Tensor

from otdabench.api.matrices import empty, full_precision, in_float64, inner_products, row_blocks
from otdabench.api.scales import median_of
from otdabench.errors import InputError

_CANCELLED = 1e-4
"""A distance below this share of the row's own from the centre has few digits left in float32."""


class Distances:
    """½‖x − y‖² from any rows x to fixed points y."""

    def __init__(self, points: Tensor) -> None:
        self._given, self._centre = points, median_of(points)
        self._points = torch.sub(points, self._centre, out=empty(*_size(points), points))
        self._norms = _half_squared_norms(self._points)

    def __call__(self, rows: Tensor) -> Tensor:
        distances = empty(len(rows), len(self._points), rows)
        # A block as tall as the points are many pays for reading them.
        least = min(max(len(self._points), 32), 1024)
        norms, nearest = rows.new_empty(2, len(rows))
        with full_precision(rows.device):
            for block in row_blocks(*_size(rows), rows.device, least):
                centred, out = rows[block] - self._centre, distances[block]
                torch.sub(self._norms, inner_products(centred, self._points), out=out)
                norms[block] = _half_squared_norms(centred)
                nearest[block] = out.add_(norms[block, None]).clamp_min_(0).amin(dim=1)
        floors = _CANCELLED * norms
        is_close = (nearest < floors) & (rows.dtype == torch.float32)
        measures = torch.cat([norms, self._norms]).amax(), is_close.any()
        largest, some_are_close = torch.stack(measures).tolist()
        if not largest < torch.finfo(norms.dtype).max / 8:
            raise InputError(
                "the features are NaN, or so large that their squared distances overflow: "
                "rescale them, and check that the source model's training has not diverged"
            )
        for close in is_close.nonzero()[:, 0].split(least) if some_are_close else ():
            self._refine(rows, distances, close, floors[close, None])
        return distances

    def _refine(self, rows: Tensor, distances: Tensor, close: Tensor, floors: Tensor) -> None:
        """Redo in float64 each row that rounding leaves unable to tell two near points apart."""
        if len(close := close[(distances[close] < floors).sum(dim=1) > 1]):
            distances[close] = self._precise(in_float64(rows[close])).float().to(rows.device)

    @cached_property
    def _precise(self) -> "Distances":
        return Distances(in_float64(self._given))

    def nearest(self, rows: Tensor | None, count: int = 1) -> tuple[Tensor, Tensor]:
        """The distances and positions of the `count` points nearest to each row, as N×`count`.

        With no rows, those of each point's nearest other points.
        """
        queries = self._given if rows is None else rows
        distances = self._points.new_empty(len(queries), count)
        positions = torch.empty_like(distances, dtype=torch.int64)
        for block in row_blocks(len(queries), len(self._points), distances.device, least=512):
            found = self(queries[block].to(distances.device).to(distances.dtype))
            if rows is None:
                found.diagonal(block.start).fill_(torch.inf)
            # Of equally near points, `min` takes the first on any device.
            best = found.min(1, keepdim=True) if count == 1 else found.topk(count, largest=False)
            distances[block], positions[block] = best
        return distances, positions


def nearest(rows: Tensor, candidates: Tensor | None = None) -> Tensor:
    """The position of each row's nearest candidate, or with none given, its nearest other row.

    The search is exact, in float64 and in bounded memory.
    """
    distances = Distances(in_float64(rows if candidates is None else candidates))
    return distances.nearest(None if candidates is None else rows)[1][:, 0].to(rows.device)


def _size(matrix: Tensor) -> tuple[int, int]:
    return matrix.shape[0], matrix.shape[1]


def _half_squared_norms(points: Tensor) -> Tensor:
    norms: Tensor = torch.linalg.vector_norm(points, dim=1).square_().div_(2)
    return norms
