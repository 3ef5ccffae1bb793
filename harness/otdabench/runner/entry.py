"""`otdabench.run`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from otdabench.files import write_atomically
from otdabench.garbage import rare_collections
from otdabench.progress_bars import showing_bars
from otdabench.registry import PluginSource
from otdabench.report.formats import draw as draw_figures
from otdabench.report.formats import render
from otdabench.results.loading import Results, load_results
from otdabench.runner.request import Request
from otdabench.runner.suite_runner import SuiteRunner

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

LEADERBOARD = "leaderboard.md"


def run(
    suite: str | Path,
    *,
    output: str | Path | None = None,
    data_dir: str | Path | None = None,
    device: str | None = None,
    jobs: int = 1,
    seeds: int | Sequence[int] | None = None,
    tasks: str | Sequence[str] = (),
    methods: str | Sequence[str] = (),
    plugins: PluginSource | Sequence[PluginSource] = (),
    add_solvers: str | Sequence[str] = (),
    add_generators: str | Sequence[str] = (),
    shard: str | None = None,
    slurm: str | Path | None = None,
    timeout: float | None = None,
    force: bool = False,
    draw: bool = False,
) -> pd.DataFrame:
    """Run a suite, given by name or path, and return a frame with a row for each cell.

    The arguments are the options of `otdabench run`. `plugins` takes classes as well as files.
    Bad input raises `InputError`; a cell that fails is a row with that status.
    """
    from otdabench.report.frame import to_frame

    request = Request(
        suite=suite,
        output=output,
        data_dir=data_dir,
        device=device,
        jobs=jobs,
        seeds=seeds,
        tasks=_several(tasks),
        methods=_several(methods),
        plugins=_several(plugins),
        add_solvers=_several(add_solvers),
        add_generators=_several(add_generators),
        shard=shard,
        slurm=slurm,
        timeout=timeout,
        force=force,
        draw=draw,
    )
    with rare_collections():
        return to_frame(carry_out(SuiteRunner(request)))


def carry_out(runner: SuiteRunner) -> Results:
    """Run with progress bars, and write the whole folder's leaderboard."""
    with showing_bars():
        results = runner.run()
    leaderboard = render(load_results([runner.output]), "markdown")
    write_atomically(runner.output / LEADERBOARD, leaderboard.encode())
    if runner.request.draw:
        draw_figures(results, runner.output / "figures", ["scene"])
    return results


def _several(values: T | Sequence[T]) -> Sequence[T]:
    return values if isinstance(values, list | tuple) else [values]  # type: ignore[list-item]
