"""`otdabench report`: stored results as tables and figures."""

from pathlib import Path
from typing import Annotated

import typer

from otdabench.cli.options import PluginFiles
from otdabench.cli.output import OutputFile, ResultPaths, chosen_format, emit, load


def report(
    paths: ResultPaths,
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="markdown, latex, html, csv or json. By default, as the output file is named.",
        ),
    ] = None,
    output: OutputFile = None,
    section: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Only accuracy, fiction, speedup, timing or provenance. May be repeated.",
        ),
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also draw figures there, as PDF and PNG.")
    ] = None,
    plugin: PluginFiles = None,
) -> None:
    """Write the leaderboard of stored results."""
    from otdabench.registry import Registry
    from otdabench.report.formats import save_figures
    from otdabench.report.report import Report

    registry = Registry(plugin or (), reports_only=True)
    writer = chosen_format(format, output, registry)
    asked = Report(load(paths), registry, section)
    emit(writer.write_report(asked), output)
    if figures:
        files = save_figures(asked, figures)
        for file in files:
            typer.echo(f"wrote {file}", err=True)
        if not files:
            typer.echo("no figure was drawn: no method has a score in every cell", err=True)
