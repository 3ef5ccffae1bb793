"""The clock here is a counter that the tests move, so nothing depends on real time."""

import mmap
import sys
import time

import numpy as np
import pytest
import torch

from otdabench.results.records import Stage
from otdabench.runner import stopwatch as timing

CPU = torch.device("cpu")


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr(time, "test_clock", now, raising=False)
    return now


def test_queued_work_is_charged_to_the_stage_that_queued_it(clock, monkeypatch):
    queue = [100.0]

    def drain(device):
        clock[0] += sum(queue)
        queue.clear()

    monkeypatch.setattr(timing, "synchronise", drain)
    watch = timing.Stopwatch(CPU)
    with watch.stage("solve"):
        queue.append(3.0)
    assert watch.stages["solve"].seconds == 3


def test_imports_and_shared_work_are_not_charged(clock, tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text("import time\ntime.test_clock[0] += 50")
    monkeypatch.syspath_prepend(tmp_path)
    watch = timing.Stopwatch(CPU)
    with watch.stage("solve"):
        clock[0] += 1
        import slow_to_import  # noqa: F401

        with watch.paused():
            clock[0] += 20
        clock[0] += 2
    assert (clock[0], watch.stages["solve"].seconds) == (73, 3)


def test_repeats_give_the_median_the_interquartile_range_and_the_highest_peak():
    laps = [Stage(seconds=each, peak_bytes=each, device="cpu") for each in (1, 100, 3, 2, 4)]
    assert timing.combine(laps) == Stage(seconds=3, spread=2, peak_bytes=100, device="cpu")


@pytest.mark.skipif(sys.platform != "linux", reason="the resident set is read from /proc")
def test_each_stage_has_its_own_peak_of_memory():
    watch = timing.Stopwatch(CPU)
    for name, megabytes in (("large", 120), ("small", 40)):
        # Pages straight from the system, since the allocator may have resident ones to spare.
        with watch.stage(name), mmap.mmap(-1, megabytes * 10**6, mmap.MAP_PRIVATE) as pages:
            np.frombuffer(pages, dtype=np.uint8).fill(1)
        assert watch.stages[name].peak_bytes == pytest.approx(megabytes * 1e6, rel=0.2)
