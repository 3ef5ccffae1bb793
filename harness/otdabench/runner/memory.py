"""Memory in use and its peak: torch's own count on CUDA, the resident set on Linux."""

import re
from pathlib import Path

import torch

_STATUS = Path("/proc/self/status")
_RESET = Path("/proc/self/clear_refs")


def restart_peak(device: torch.device) -> int | None:
    """Forget the peak so far, and return the bytes in use. None where this cannot be done."""
    if device.type == "cuda":
        torch.cuda.init()
        torch.cuda.reset_peak_memory_stats(device)
        return torch.cuda.memory_allocated(device)
    if device.type != "cpu":
        return None
    try:
        _RESET.write_bytes(b"5")
    except OSError:
        return None
    return _resident(b"VmRSS")


def peak(device: torch.device) -> int:
    """The most bytes in use since `restart_peak`."""
    return torch.cuda.max_memory_allocated(device) if device.type == "cuda" else _resident(b"VmHWM")


def _resident(field: bytes) -> int:
    found = re.search(field + rb":\s*(\d+) kB", _STATUS.read_bytes())
    return int(found[1]) * 1024 if found else 0
