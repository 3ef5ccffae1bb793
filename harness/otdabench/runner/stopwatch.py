"""Timing the stages of a cell."""

import builtins
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import resolve_name
from typing import Any

import numpy as np
import torch

from otdabench.results.records import Stage
from otdabench.runner import memory


class Stopwatch:
    """Times one stage at a time, waiting for the device at both ends.

    Imports, and features that are computed on demand, would be charged to whichever cell came
    first, so they are left out. `on_clock` is told whenever the clock starts or stops.
    """

    def __init__(
        self, device: torch.device, on_clock: Callable[[bool], None] = lambda running: None
    ) -> None:
        self.stages: dict[str, Stage] = {}
        self._device = device
        self._on_clock = on_clock
        self._started: float | None = None
        self._seconds = 0.0
        self._held: int | None = None
        self._peak: int | None = None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """A stage that is entered again goes on from where it stopped."""
        before = self.stages.get(name)
        self._seconds, self._peak = (before.seconds, before.peak_bytes) if before else (0.0, None)
        with self._without_imports():
            self._start()
            try:
                yield
            finally:
                self._stop()
        self.stages[name] = Stage(
            seconds=self._seconds, peak_bytes=self._peak, device=self._device.type
        )

    @contextmanager
    def paused(self) -> Iterator[None]:
        if self._started is None:
            yield
            return
        self._stop()
        try:
            yield
        finally:
            self._start()

    def _start(self) -> None:
        synchronise(self._device)
        self._held = memory.restart_peak(self._device)
        self._on_clock(True)
        self._started = time.perf_counter()

    def _stop(self) -> None:
        assert self._started is not None
        started, self._started = self._started, None
        synchronise(self._device)
        self._seconds += time.perf_counter() - started
        self._on_clock(False)
        if self._held is not None:
            self._peak = max(self._peak or 0, memory.peak(self._device) - self._held)

    @contextmanager
    def _without_imports(self) -> Iterator[None]:
        plain_import, own_thread = builtins.__import__, (os.getpid(), threading.get_ident())

        def untimed_import(
            name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
        ) -> Any:
            is_timed = (
                self._started is not None and (os.getpid(), threading.get_ident()) == own_thread
            )
            if not is_timed or _is_imported(name, globals, fromlist, level):
                return plain_import(name, globals, locals, fromlist, level)
            with self.paused():
                return plain_import(name, globals, locals, fromlist, level)

        builtins.__import__ = untimed_import
        try:
            yield
        finally:
            builtins.__import__ = plain_import


def _is_imported(name: str, importer: Any, fromlist: Sequence[str] | None, level: int) -> bool:
    if level:
        name = resolve_name("." * level + name, (importer or {}).get("__package__"))
    module = sys.modules.get(name)
    return module is not None and all(each in vars(module) for each in fromlist or ())


def synchronise(device: torch.device) -> None:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


def combine(repeats: Sequence[Stage]) -> Stage:
    """The median time and its interquartile range, and the highest peak."""
    if len(repeats) == 1:
        return repeats[0]
    low, median, high = np.percentile([stage.seconds for stage in repeats], [25, 50, 75])
    peaks = [stage.peak_bytes for stage in repeats if stage.peak_bytes is not None]
    return Stage(
        seconds=median,
        spread=high - low,
        peak_bytes=max(peaks, default=None),
        device=repeats[0].device,
    )
