"""`otdabench run`."""

import sys
from collections import Counter
from contextlib import redirect_stdout
from dataclasses import Field, fields
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer
from typer import Argument, Option

from otdabench.runner.options import RunOptions

_OPTIONS = {field.name: field for field in fields(RunOptions) if field.metadata}


def run(suite: str, dry_run: bool, **given: Any) -> None:
    """Run a suite, resuming where it stopped, and print its leaderboard."""
    from otdabench.report.formats import render
    from otdabench.runner.suite_runner import LEADERBOARD, Forecast, SuiteRunner

    values = {
        name: _OPTIONS[name].metadata["parse"](value) if isinstance(value, str) else value
        for name, value in given.items()
        if value is not None
    }
    with redirect_stdout(sys.stderr):  # What plugins print stays out of the table.
        runner = SuiteRunner(options := RunOptions(suite, **values))
        try:
            outcome = runner.forecast() if dry_run else runner.run()
        except KeyboardInterrupt:
            print(f"interrupted: finished cells are in {runner.output}; run again to resume")
            raise
    if isinstance(outcome, Forecast):
        cells, cached = outcome.cells, outcome.cached
        print(f"{runner.suite.name}: {cells} cells, {cached} cached, {cells - cached} to run")
        print(f"missing data: {', '.join(outcome.absent_data) or 'none'}")
        return
    print(render(outcome, "markdown", sections=["accuracy"], registry=runner.registry), end="")
    statuses = Counter(cell.status for cell in outcome.cells)
    counts = "".join(f", {count} {status}" for status, count in statuses.items())
    print(f"{len(outcome.cells)} cells{counts}: {runner.output / LEADERBOARD}", file=sys.stderr)
    if statuses.keys() & {"failed", "timeout"}:
        raise typer.Exit(1)
    # A shard may well be dealt skipped cells alone.
    if statuses.keys() == {"skipped"} and options.shard is None:
        print("error: every cell was skipped, so nothing was scored", file=sys.stderr)
        raise typer.Exit(1)


def _parameter(field: Field[Any]) -> Parameter:
    """An option of a run, as typer is to take it."""
    usage, is_repeated = field.metadata, field.default == ()
    help = usage["help"] + " Repeatable." * is_repeated
    option = Option(usage["flag"], metavar=usage["metavar"] or None, help=help)
    kind: Any = list[str] if is_repeated else str if field.default is None else type(field.default)
    return _keyword(
        field.name, Annotated[kind | None, option], None if is_repeated else field.default
    )


def _keyword(name: str, annotation: Any, default: object = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


_PARAMETERS = [
    _keyword(
        "suite",
        Annotated[str, Argument(metavar="SUITE", help="A registered name, or a YAML file.")],
    ),
    *map(_parameter, _OPTIONS.values()),
    _keyword(
        "dry_run", Annotated[bool, Option("--dry-run", help="Say what would run, and stop.")], False
    ),
]
vars(run)["__signature__"] = Signature(_PARAMETERS)
run.__annotations__ = {each.name: each.annotation for each in _PARAMETERS}
