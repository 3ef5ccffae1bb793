"""The hardware and the libraries that a result came from."""

import platform
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path

import torch

from otdabench.results.records import Provenance
from otdabench.runner.machine.devices import is_available

NUMERICAL_LIBRARIES = ("torch", "torchvision", "numpy", "scipy", "POT", "scikit-learn", "pillow")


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
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
    )
