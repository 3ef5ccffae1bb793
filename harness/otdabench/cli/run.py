"""`otdabench run`."""

import re
import sys
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from otdabench.cli.options import DataDir, PluginFiles
from otdabench.errors import InputError

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


def run(
    suite: Annotated[str, Argument(metavar="SUITE", help="A registered name, or a YAML file.")],
    output: Annotated[
        Path | None, Option(metavar="DIR", help="Where results go. Default: results/NAME.")
    ] = None,
    data_dir: DataDir = None,
    device: Annotated[
        str | None, Option(metavar="D", help="auto, cpu, cuda, cuda:N or mps.")
    ] = None,
    jobs: Annotated[
        int, Option(metavar="N", help="Worker processes. 0 runs in this one, for a debugger.")
    ] = 1,
    seeds: Annotated[
        str | None, Option(metavar="N", help="How many seeds, or a list such as 100,101 or [7].")
    ] = None,
    task: Annotated[
        list[str] | None, Option(metavar="T", help="Only tasks that match, such as 'mnist -> *'.")
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="Only methods whose label or plugin matches."),
    ] = None,
    plugin: PluginFiles = None,
    add_solver: Annotated[
        list[str] | None, Option(metavar="NAME", help="Pair it with the suite's generators.")
    ] = None,
    add_generator: Annotated[
        list[str] | None, Option(metavar="NAME", help="Pair it with the suite's solvers.")
    ] = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Only part I of N, from 1.")] = None,
    slurm: Annotated[
        Path | None, Option(metavar="FILE", help="Run on Slurm, with these submitit parameters.")
    ] = None,
    timeout: Annotated[
        str | None, Option(metavar="T", help="A cell's time limit, such as 90, 90s, 5m or 1h.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would run, and stop.")] = False,
    force: Annotated[bool, Option("--force", help="Run cells that have results too.")] = False,
    draw: Annotated[
        bool, Option("--draw", help="Draw each transport of the first seed in two dimensions.")
    ] = False,
) -> None:
    """Run a suite, resuming where it stopped, and print its leaderboard."""
    from otdabench.report.formats import render
    from otdabench.runner.entry import LEADERBOARD, carry_out
    from otdabench.runner.request import Request
    from otdabench.runner.suite_runner import Forecast, SuiteRunner

    request = Request(
        suite=suite,
        output=output,
        data_dir=data_dir,
        device=device,
        jobs=jobs,
        seeds=None if seeds is None else _parse_seeds(seeds),
        tasks=task or (),
        methods=method or (),
        plugins=plugin or (),
        add_solvers=add_solver or (),
        add_generators=add_generator or (),
        shard=shard,
        slurm=slurm,
        timeout=None if timeout is None else _parse_duration(timeout),
        force=force,
        draw=draw,
    )
    with redirect_stdout(sys.stderr):  # What plugins print stays out of the table.
        runner = SuiteRunner(request)
        try:
            outcome = runner.forecast() if dry_run else carry_out(runner)
        except KeyboardInterrupt:
            print(f"interrupted: finished cells are in {runner.output}; run again to resume")
            raise
    if isinstance(outcome, Forecast):
        cells, cached = outcome.cells, outcome.cached
        print(f"{runner.suite.name}: {cells} cells, {cached} cached, {cells - cached} to run")
        print(f"missing data: {', '.join(outcome.absent_data) or 'none'}")
        return
    print(render(outcome, "markdown", sections=["accuracy"]), end="")
    statuses = Counter(cell.status for cell in outcome.cells)
    counts = "".join(f", {count} {status}" for status, count in statuses.items())
    print(f"{len(outcome.cells)} cells{counts}: {runner.output / LEADERBOARD}", file=sys.stderr)
    if statuses.keys() & {"failed", "timeout", "missing"}:
        raise typer.Exit(1)
    # A shard may well be dealt skipped cells alone.
    if statuses.keys() == {"skipped"} and shard is None:
        print("error: every cell was skipped, so nothing was scored", file=sys.stderr)
        raise typer.Exit(1)


def _parse_seeds(text: str) -> int | list[int]:
    if re.fullmatch(r"[0-9]{1,9}", text):
        return int(text)
    if not re.fullmatch(r"\[?[0-9]{1,9}(, ?[0-9]{1,9})*\]?", text):
        raise InputError(f"--seeds takes a count, or a list such as 100,101, not {text!r}")
    return [int(seed) for seed in text.strip("[]").split(",")]


def _parse_duration(text: str) -> float:
    if not (found := re.fullmatch(r"([0-9]*\.?[0-9]+) ?([smh]?)", text.lower())):
        raise InputError(f"--timeout takes seconds, or a time such as 5m or 1h, not {text!r}")
    return float(found[1]) * _SECONDS[found[2]]
