"""How time and memory grow. Each measurement has a process to itself, for its peak memory."""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
import torch

import otdabench as ob
from otdabench.runner import memory
from tests.benchmarks.cases import plugin
from tests.solvers.problems import Case

CPU = torch.device("cpu")


def measure(solver, case, warm_up, runs):
    warm_up.couple(solver)
    case = Case(case.rows.clone(), case.anchors, case.labels, case.known)
    before, times = memory.restart_peak(CPU), []
    for _ in range(runs):
        started = time.perf_counter()
        error = case.couple(solver).marginal_error
        times.append(time.perf_counter() - started)
    peak = memory.peak(CPU)
    return min(times), peak - before, peak, error


def in_own_process(*arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")


@pytest.mark.parametrize("name", ["emd", "sinkhorn"])
def test_tenfold_rows(benchmark, cases, report, name):
    solver, large = plugin("solver", name), cases.named("thin-large")
    small = cases.make(len(large.rows) // 10 - len(large.anchors.points))
    before = in_own_process(solver, small, cases.make(50), 5)
    after = benchmark.pedantic(in_own_process, (solver, large, cases.make(50), 5))
    assert max(before[3], after[3]) <= 1e-5
    row = {"Solver": name, "From": small.size, "To": large.size}
    row["Time"] = f"{after[0] / before[0]:.1f}×"
    row["Added memory"] = f"{before[1] / 2**20:.0f} to {after[1] / 2**20:.0f} MiB"
    report("Ten times the rows", row)


def test_blocks(benchmark, report):
    def gaussians(count):
        rows, points = torch.randn(2, count, 16, generator=torch.Generator().manual_seed(0))
        labels = torch.zeros(count, dtype=torch.int64)
        return Case(rows, ob.Anchors(points + 1, labels), labels, labels > 0)

    case, solver = gaussians(60_000), plugin("solver", "sinkhorn", reg=1)
    seconds, _, peak, error = benchmark.pedantic(in_own_process, (solver, case, gaussians(50), 1))
    assert error <= 1e-5
    assert peak <= 4 * 2**30
    row = {"Rows × anchors": case.size, "Seconds": f"{seconds:.0f}"}
    report("Sinkhorn in blocks", row | {"Peak memory": f"{peak / 2**30:.2f} GiB"})
