"""Timing the stages of a cell."""

import builtins
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from otdabench.results.records import Stage
from otdabench.runner.machine import memory
from otdabench.runner.machine.devices import synchronise


class Stopwatch:
    """Times one stage at a time, waiting for the device at both ends.

    Imports, and shared work that is done on demand, would be charged to whichever cell came
    first. They are left out.
    """

    def __init__(self, device: torch.device) -> None:
        self.stages: dict[str, Stage] = {}
        self._device = device
        self._started: float | None = None
        self._seconds = 0.0
        self._held: int | None = None
        self._peak: int | None = None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._seconds, self._peak = 0.0, None
        with self._without_imports():
            self._start()
            try:
                yield
            finally:
                self._stop()
        self.stages[name] = Stage(
            seconds=max(self._seconds, 0), peak_bytes=self._peak, device=self._device.type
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
        self._started = time.perf_counter()

    def _stop(self) -> None:
        assert self._started is not None
        started, self._started = self._started, None
        synchronise(self._device)
        self._seconds += time.perf_counter() - started
        if self._held is not None:
            self._peak = max(self._peak or 0, memory.peak(self._device) - self._held)

    @contextmanager
    def _without_imports(self) -> Iterator[None]:
        plain_import, own_thread, importing = builtins.__import__, threading.get_ident(), False

        def untimed_import(*arguments: Any, **keywords: Any) -> Any:
            nonlocal importing
            if importing or self._started is None or threading.get_ident() != own_thread:
                return plain_import(*arguments, **keywords)
            importing, started = True, time.perf_counter()
            try:
                return plain_import(*arguments, **keywords)
            finally:
                importing = False
                self._seconds -= time.perf_counter() - started

        builtins.__import__ = untimed_import
        try:
            yield
        finally:
            builtins.__import__ = plain_import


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
