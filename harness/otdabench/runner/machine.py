"""This machine: its devices, hardware and libraries."""

import os
import platform
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path

import torch

from otdabench.api.devices import precision
from otdabench.errors import InputError, unknown
from otdabench.results.records import Provenance
from otdabench.suite.cells import DEVICE, DEVICE_NAMES, Cell

NUMERICAL_LIBRARIES = ("torch", "torchvision", "numpy", "scipy", "POT", "scikit-learn", "pillow")


def resolve_device(name: str) -> str:
    if not DEVICE.fullmatch(name := name.lower()):
        raise InputError(unknown("device", name, DEVICE_NAMES))
    return next(filter(is_available, ("cuda", "mps", "cpu"))) if name == "auto" else name


def is_available(device: str) -> bool:
    kind, _, index = device.partition(":")
    if kind == "cuda":  # A GPU may be counted though CUDA cannot start.
        return torch.cuda.is_available() and int(index or 0) < torch.cuda.device_count()
    return kind == "cpu" or torch.backends.mps.is_available()


def absence(device: str) -> str:
    return f"this machine has no device {device}"


def claim(name: str, worker: int) -> torch.device:
    """The device that a worker is to use. GPUs that are named without an index are dealt out."""
    device = torch.device(name)
    if device.type == "cuda":
        if device.index is None:
            device = torch.device("cuda", worker % torch.cuda.device_count())
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # For one order of sums.
        torch.cuda.set_device(device)
    if device.type != "cpu":
        _warm_up(device)
    return device


def _warm_up(device: torch.device) -> None:
    """Start a GPU's libraries, which the first timed cell would otherwise pay for."""
    with torch.enable_grad():
        square = torch.eye(8, dtype=torch.float32, device=device, requires_grad=True)
        images = (square @ square)[None, None]
        torch.conv2d(images, images).sum().backward()
    if device.type == "cuda":
        torch.linalg.solve(*[square.detach().double()] * 2)


def fingerprint(cell: Cell, threads: int) -> dict[str, str]:
    """The parts of a cell's fingerprint that only the machine that runs it can tell."""
    parts = {"precision": precision(torch.device(cell.device))}
    if cell.timing.is_asked_for:
        parts["hardware"] = hardware(cell.device) + f", {threads} threads" * (cell.device == "cpu")
    return parts


@cache
def version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def not_installed(distributions: Iterable[str]) -> list[str]:
    return [name for name in distributions if version(name) is None]


@cache
def hardware(device: str) -> str:
    if device.startswith("cuda") and is_available(device):
        return f"{torch.cuda.get_device_name(device)}, {hardware('cpu')}"
    listing = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", listing.read_text() if listing.exists() else "")
    return model[1] if model else platform.processor() or platform.machine()


def provenance(device: str, threads: int, extras: list[str]) -> Provenance:
    names = ("otdabench", *NUMERICAL_LIBRARIES, *extras)
    return Provenance(
        hardware=hardware(device),
        threads=threads,
        versions={"python": platform.python_version()}
        | {name: number for name in names if (number := version(name))},
        finished=datetime.now(UTC).isoformat(timespec="microseconds"),
    )
