"""The devices that this machine has."""

import torch

from otdabench.errors import InputError, unknown
from otdabench.suite.cells import DEVICE, DEVICE_NAMES
from otdabench.toolkit.precision import has_bfloat16


def resolve_device(name: str) -> str:
    if not DEVICE.fullmatch(name := name.lower()):
        raise InputError(unknown("device", name, DEVICE_NAMES))
    return next(filter(is_available, ("cuda", "mps", "cpu"))) if name == "auto" else name


def is_available(device: str) -> bool:
    kind, _, index = device.partition(":")
    if kind == "cuda":
        return int(index or 0) < torch.cuda.device_count()
    return kind == "cpu" or torch.backends.mps.is_available()


def absence(device: str) -> str:
    return f"this machine has no device {device}"


def synchronise(device: torch.device) -> None:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


def claim(name: str, worker: int) -> torch.device:
    """The device that a worker is to use. GPUs that are named without an index are dealt out."""
    device = torch.device(name)
    if device.type == "cuda":
        if device.index is None:
            device = torch.device("cuda", worker % torch.cuda.device_count())
        torch.cuda.set_device(device)
    return device


def precision(device: torch.device) -> str:
    """The lowest that networks may run in here."""
    return "bfloat16" if has_bfloat16(device) else "float32"
