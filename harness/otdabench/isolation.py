"""Keeping plugins from affecting each other, or the caller, through global state."""

import os
import random
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.backends import cuda, cudnn, mkldnn
from torch.nn.modules import module

from otdabench.errors import Unconverged

GLOBAL_HOOKS = (module._global_forward_hooks, module._global_forward_pre_hooks)
_NOT_ABOUT_THE_RESULT = (
    DeprecationWarning,
    FutureWarning,
    ImportWarning,
    PendingDeprecationWarning,
    ResourceWarning,
)


def _attribute(owner: object, name: str) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
    return partial(getattr, owner, name), partial(setattr, owner, name)


# How to read and set each global setting.
_SETTINGS: list[tuple[Callable[[], Any], Callable[[Any], Any]]] = [
    (os.getcwd, os.chdir),
    (np.geterr, lambda modes: np.seterr(**modes)),
    (torch.is_grad_enabled, torch.set_grad_enabled),
    (torch.get_default_dtype, torch.set_default_dtype),
    (torch.get_default_device, torch.set_default_device),
    (torch.get_num_threads, torch.set_num_threads),
    (torch.get_deterministic_debug_mode, torch.set_deterministic_debug_mode),
    (partial(torch.is_autocast_enabled, "cpu"), partial(torch.set_autocast_enabled, "cpu")),
    (partial(torch.is_autocast_enabled, "cuda"), partial(torch.set_autocast_enabled, "cuda")),
    (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
    _attribute(cuda.matmul, "fp32_precision"),
    _attribute(mkldnn.matmul, "fp32_precision"),  # type: ignore[attr-defined]
    _attribute(torch.utils.deterministic, "fill_uninitialized_memory"),
    _attribute(cudnn, "allow_tf32"),
    _attribute(cudnn, "benchmark"),
    _attribute(cudnn, "deterministic"),
]


def start_afresh(seed: int, device: torch.device) -> None:
    """Seed every random generator, and give torch the settings that each plugin starts with."""
    random.seed(seed)
    np.random.seed(seed)
    if device.type == "cpu":
        torch.default_generator.manual_seed(seed)
    else:
        torch.manual_seed(seed)
    torch.set_grad_enabled(True)
    torch.set_default_dtype(torch.float32)
    torch.set_float32_matmul_precision("highest")
    cudnn.benchmark = False
    cudnn.deterministic = True
    if device.type == "cuda":
        cudnn.allow_tf32 = False
        # Sums such as `index_add_` then keep one order. What cannot is warned of.
        torch.set_deterministic_debug_mode("warn")
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


@contextmanager
def restoring_globals() -> Iterator[None]:
    """Put back the random generators' states, the settings and torch's global hooks."""
    states = random.getstate(), np.random.get_state()
    settings = [_read(get) for get, _ in _SETTINGS]
    hooks = [(each, each.copy()) for each in GLOBAL_HOOKS]
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    try:
        with torch.random.fork_rng(gpus, device_type="cuda"):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        for (get, put), before in zip(_SETTINGS, settings, strict=True):
            if before is not None and _read(get) != before:
                put(before)
        for registered, earlier in hooks:
            registered.clear()
            registered.update(earlier)


@contextmanager
def neutral_settings(device: torch.device) -> Iterator[None]:
    """For work that is cached, but starts in the midst of a plugin that may have changed them."""
    with (
        restoring_globals(),
        torch.autocast(device.type, enabled=False),
        torch.inference_mode(False),
    ):
        start_afresh(0, device)
        yield


def _read(get: Callable[[], Any]) -> Any:
    # Torch refuses to give the overall matmul precision once a single back end's has been set.
    with suppress(RuntimeError):
        return get()


@dataclass
class Warnings:
    """The warnings that plugins issued, which are kept with their result."""

    messages: list[str] = field(default_factory=list)
    unconverged: bool = False

    @contextmanager
    def recording(self) -> Iterator[None]:
        with warnings.catch_warnings(record=True) as issued:
            warnings.simplefilter("always")
            yield
        kept = [each for each in issued if not issubclass(each.category, _NOT_ABOUT_THE_RESULT)]
        self.messages = list(dict.fromkeys([*self.messages, *(str(each.message) for each in kept)]))
        self.unconverged |= any(issubclass(each.category, Unconverged) for each in kept)
