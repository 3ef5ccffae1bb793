"""`otdabench compare`: stored results against the papers, or against earlier results."""

import math
from pathlib import Path
from typing import Annotated

import typer

from otdabench.cli.options import PluginFiles
from otdabench.cli.output import MetricName, OutputFile, ResultPaths, chosen_format, emit, load
from otdabench.errors import InputError


def compare(
    paths: ResultPaths,
    published: Annotated[
        bool, typer.Option("--published", help="Compare with the papers' numbers and claims.")
    ] = False,
    against: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Exit with 1 on a regression from this folder or pack."),
    ] = None,
    metric: MetricName = None,
    tolerance: Annotated[
        float, typer.Option(metavar="POINTS", help="How far the metric may worsen.")
    ] = 1.0,
    max_slowdown: Annotated[
        float | None,
        typer.Option(metavar="FACTOR", help="Also gate on time, where the hardware is the same."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="markdown, latex, html or json. By default, as the output file is named.",
        ),
    ] = None,
    output: OutputFile = None,
    plugin: PluginFiles = None,
) -> None:
    """Compare stored results with the papers, or gate them against earlier results."""
    from otdabench.registry import Registry
    from otdabench.report.formats import against_papers
    from otdabench.report.gate import gate

    if published == bool(against):
        raise InputError("give either --published or --against DIR")
    if not 0 <= tolerance <= 100:
        raise InputError("--tolerance is in points, from 0 to 100")
    if max_slowdown is not None and not (against and 1 <= max_slowdown < math.inf):
        raise InputError("--max-slowdown goes with --against, and is a factor of 1 or more")
    if metric and published:
        raise InputError("--metric goes with --against; a published number has its own metric")
    registry = Registry(plugin or (), reports_only=True)
    results, writer = load(paths), chosen_format(format, output, registry)
    if not against:
        emit(writer.write(against_papers(results, registry)), output)
        return
    verdict = gate(results, load(against), tolerance, max_slowdown, metric, registry)
    emit(writer.write(verdict.document), output)
    if output:
        typer.echo(f"{verdict.document.title}; see {output}", err=True)
    if not verdict.passed:
        raise typer.Exit(1)
