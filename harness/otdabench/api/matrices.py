"""Large matrices: how they are allocated, multiplied and walked in blocks of rows."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.backends import mkldnn

GIB = 2**30


@dataclass(frozen=True)
class LazyMatrix:
    """A matrix that is never held whole: `matrix[start:stop]` computes those rows."""

    shape: tuple[int, int]
    read: Callable[[slice], Tensor]

    def __getitem__(self, rows: slice) -> Tensor:
        return self.read(rows)

    def to_dense(self) -> Tensor:
        return torch.cat([block for _, block in blocks_of(self)])


Matrix = Tensor | LazyMatrix


def row_blocks(rows: int, columns: int, device: torch.device, least: int = 32) -> list[slice]:
    """Slices that stay in a CPU's cache, or that keep a GPU busy."""
    # Few rows a block also keep the rounding of a float32 column sum near one ulp.
    entries, most = (2**19, 2048) if device.type == "cpu" else (2**25, 2**16)
    size = max(least, min(entries // max(columns, 1), most))
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def blocks_of(matrix: Matrix, least: int = 32) -> Iterator[tuple[slice, Tensor]]:
    """Each block of rows of a dense or lazy matrix, with its place."""
    for rows in row_blocks(matrix.shape[0], matrix.shape[1], matrix[:1].device, least):
        yield rows, matrix[rows]


def is_wide(matrix: Matrix) -> bool:
    """Whether a solver that favours tall matrices gains by transposing this one."""
    return isinstance(matrix, Tensor) and 2 * matrix.shape[0] < matrix.shape[1]


def empty(rows: int, columns: int, like: Tensor) -> Tensor:
    """An uninitialised matrix with the type and device of `like`."""
    if like.device.type != "cpu" or rows * columns < 2**18:
        return like.new_empty(rows, columns)
    # NumPy asks for huge pages. Without them, first touching a matrix costs as much as a product.
    entries = np.empty(rows * columns * like.element_size() + 64, np.uint8)
    start = -entries.ctypes.data % 64  # BLAS rounds differently at another alignment.
    aligned = torch.from_numpy(entries[start:][: len(entries) - 64])
    return aligned.view(like.dtype).view(rows, columns)


def inner_products(rows: Tensor, points: Tensor, offsets: Tensor | None = None) -> Tensor:
    """`rows @ points.T + offsets`, for a block of rows. It is not for autograd."""
    is_large = rows.numel() * len(points) >= 2**23
    if is_large and rows.is_cpu and rows.dtype == torch.float32 and mkldnn.is_available():
        # On AMD's processors oneDNN is two or three times as quick as torch's usual library.
        # It is a thousand times slower if there are gaps between the points, as in a slice.
        points = points if points.T.is_contiguous() else points.contiguous()
        found: Tensor = torch.ops.mkldnn._linear_pointwise(rows, points, offsets, "none", [], "")
        return found
    return F.linear(rows, points, offsets)


def product(left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
    """`left @ right`, for a tall `left`."""
    out = empty(len(left), right.shape[1], left) if out is None else out
    for rows in row_blocks(len(left), right.shape[1], left.device, least=1024):
        out[rows] = inner_products(left[rows], right.T)
    return out


def places_above(matrix: Tensor, floors: Tensor) -> Tensor:
    """The row-major positions of the entries that are above their row's floor."""
    if matrix.is_cpu:  # NumPy compares, and skips runs of zeros, several times as quickly.
        return torch.from_numpy(np.flatnonzero(matrix.numpy() > floors.numpy()[:, None]))
    return (matrix > floors[:, None]).flatten().nonzero()[:, 0]


def sparse(places: Tensor, values: Tensor, shape: tuple[int, int]) -> Tensor:
    """A sparse matrix from its values at row-major `places`, which must increase."""
    indices = torch.stack([places // shape[1], places % shape[1]])
    return torch.sparse_coo_tensor(
        indices, values, shape, is_coalesced=True, check_invariants=False
    )


def sparse_product(matrix: Tensor, dense: Tensor, out: Tensor | None = None) -> Tensor:
    """`matrix @ dense` for a sparse matrix, in the type of `dense`."""
    matrix, count = matrix.coalesce(), matrix.shape[0]
    (rows, columns), values = matrix.indices(), matrix.values().to(dense)
    starts = torch.searchsorted(rows, torch.arange(count + 1, device=rows.device))
    out = empty(count, dense.shape[1], dense) if out is None else out
    dense = dense.contiguous()
    blocks = row_blocks(count, dense.shape[1], dense.device)
    edges = [0, len(values)] if len(blocks) == 1 else starts[:: blocks[0].stop].tolist()
    for block, (first, last) in zip(blocks, pairwise([*edges, len(values)]), strict=False):
        out[block] = F.embedding_bag(
            columns[first:last],
            dense,
            starts[block] - first,
            mode="sum",
            per_sample_weights=values[first:last],
        )
    return out


def plan_product(plan: Tensor, points: Tensor, out: Tensor | None = None) -> Tensor:
    """`plan @ points` for a dense, non-negative plan, of which most entries may be negligible."""
    shape = plan.shape[0], plan.shape[1]
    # All that is dropped from a row weighs less than one rounding of the rest.
    floors = plan.sum(dim=1) * (torch.finfo(points.dtype).eps / (2 * shape[1]))
    may_gain = plan.is_cpu and points.shape[1] >= 256
    if may_gain and len(places := places_above(plan, floors)) < plan.numel() / 16:
        return sparse_product(sparse(places, plan.take(places), shape), points, out)
    kept = plan.where(plan > floors[:, None], 0)  # Denormals would be slow.
    return product(kept.to(points), points, out)


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Multiply float32 as float32, whatever TF32, bfloat16 or autocast settings are in force."""
    backends = (torch.backends.cuda.matmul, torch.backends.mkldnn.matmul)  # type: ignore[attr-defined]
    settings = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        for backend, setting in zip(backends, settings, strict=True):
            backend.fp32_precision = setting


def solving_device(device: torch.device) -> torch.device:
    """Where to solve. Apple's GPU has no float64, which potentials and checks need."""
    return torch.device("cpu") if device.type == "mps" else device


def in_float64(values: Tensor) -> Tensor:
    """`values` in float64: on their own device, or on the CPU where that has no float64."""
    return values.to(solving_device(values.device)).double()


def memory_of(device: torch.device) -> float:
    """The bytes that a device has in all; infinite where the system does not say."""
    if device.type == "cuda":
        return float(torch.cuda.get_device_properties(device).total_memory)
    if not hasattr(os, "sysconf"):
        return float("inf")
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([installed, *_group_limits(Path("/"))])


@cache
def _group_limits(root: Path) -> list[int]:
    """The memory limits of this process's control group and those above it, as a job has."""
    listing, limits = root / "proc/self/cgroup", []
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller in ("", "memory"):  # Versions 2 and 1 of control groups.
            file = "memory.limit_in_bytes" if controller else "memory.max"
            group = Path(name.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # It is absent, or reads `max`.
                    limits.append(
                        int((root / "sys/fs/cgroup" / controller / folder / file).read_text())
                    )
    return limits
