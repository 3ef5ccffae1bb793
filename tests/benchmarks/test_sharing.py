"""Runs that share a machine."""

import os
import subprocess
import sys
import time


def test_three_quickstarts(benchmark, report, tmp_path):
    """Each starts cold, with a cache and an output folder of its own."""

    def seconds(*names):
        started, runs = time.perf_counter(), []
        for name in names:
            folder = tmp_path / name
            command = [sys.executable, "-m", "otdabench", "run", "quickstart", "--output", folder]
            environment = os.environ | {"OTDABENCH_CACHE_DIR": str(folder / "cache")}
            runs.append(subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL))
        assert [run.wait() for run in runs] == [0] * len(runs)
        return time.perf_counter() - started

    alone = benchmark.pedantic(seconds, ("alone",))
    report(
        "Quickstarts, seconds", {"One": f"{alone:.1f}", "Three at once": f"{seconds(*'abc'):.1f}"}
    )
