"""`otdabench report`: stored results as tables and figures."""

from pathlib import Path
from typing import Annotated

import typer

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
) -> None:
    """Write the leaderboard of stored results."""
    from otdabench.report.formats import SECTIONS, render

    results = load(paths)
    emit(render(results, chosen_format(format, output), section or SECTIONS), output)
    if figures:
        from otdabench.report.figures.drawing import draw_figures

        files = draw_figures(results, figures)
        for file in files:
            typer.echo(f"wrote {file}", err=True)
        if not files:
            typer.echo("no figure was drawn: no method has a score in every cell", err=True)
