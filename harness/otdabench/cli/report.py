"""`otdabench report`: stored results as tables and figures."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from otdabench.cli.options import PluginFiles
from otdabench.cli.output import MetricName, OutputFile, ResultPaths, chosen_format, emit, load
from otdabench.errors import InputError

if TYPE_CHECKING:
    from otdabench.report.report import Report

# The old name ends at the first = outside parentheses, since labels hold options.
_RENAMING = re.compile(r"(.+?)=(?![^(]*\))(.*)|([^=]+)=(.*)", re.DOTALL)


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def _flag(names: str, help: str) -> Any:
    return typer.Option(names, help=help, show_default=False)


Names = list[str] | None


def report(
    paths: ResultPaths,
    format: Annotated[
        str | None,
        _option("NAME", "markdown, latex, html, csv, json or predictions; by default as -o ends."),
    ] = None,
    output: OutputFile = None,
    section: Annotated[
        Names, _option("NAME", "Only this section, such as accuracy or timing. Repeatable.")
    ] = None,
    metric: MetricName = None,
    figures: Annotated[Path | None, _option("DIR", "Also draw figures, as PDF and PNG.")] = None,
    figure: Annotated[Names, _option("NAME", "Only these figures, such as ranks.")] = None,
    plugin: PluginFiles = None,
    table: Annotated[Names, _option("NAME", "Only this one of the suite's `tables`.")] = None,
    tables: Annotated[
        Path | None, _option("SUITE.yaml", "Only the `tables` that this file has now.")
    ] = None,
    method: Annotated[Names, _option("PATTERN", "Keep these methods, in this order.")] = None,
    task: Annotated[Names, _option("PATTERN", "Keep these tasks, in this order.")] = None,
    drop: Annotated[Names, _option("PATTERN", "Leave out these methods or tasks.")] = None,
    shots: Annotated[list[int] | None, _option("N", "Keep these shots, in this order.")] = None,
    backbone: Annotated[Names, _option("PATTERN", "Keep these backbones, in this order.")] = None,
    evaluation: Annotated[Names, _option("NAME", "Keep these evaluations.")] = None,
    side_by_side: Annotated[
        str | None, _option("WHAT", "Set shots or backbones as column groups.")
    ] = None,
    selected_only: Annotated[
        bool | None, _flag("--selected-only", "Leave out rejected grid points.")
    ] = None,
    quote: Annotated[Names, _option("PATTERN", "Add published rows, such as DANN.")] = None,
    cite: Annotated[Names, _option("SOURCE=KEY", "A quoted source's BibTeX key.")] = None,
    rename: Annotated[Names, _option("OLD=NEW", "Rename a method, task or heading.")] = None,
    rename_latex: Annotated[Names, _option("OLD=LATEX", "The same, in raw LaTeX.")] = None,
    short_names: Annotated[
        bool | None, _flag("--short-names/--full-names", "Name tasks as in A→W, the default.")
    ] = None,
    hide: Annotated[
        Names, _option("PART", "labels, draws, average, rank, deviation or groups.")
    ] = None,
    decimals: Annotated[int | None, _option("N", "Digits after the point.")] = None,
    underline_second: Annotated[
        bool | None, _flag("--underline-second", "Underline the best that is not bold.")
    ] = None,
    caption: Annotated[str | None, _option("TEXT", "The table's caption.")] = None,
    label: Annotated[str | None, _option("KEY", "Its label, for LaTeX's \\ref.")] = None,
    wide: Annotated[
        bool | None, _flag("--wide/--narrow", "table* or table; by default, as its width needs.")
    ] = None,
) -> None:
    """Write the leaderboard of stored results.

    With --table or any later option, only the table is written, ready for a paper.
    """
    from otdabench.registry import Registry
    from otdabench.report.formats import save_figures
    from otdabench.report.report import Report
    from otdabench.report.tables import table_spec

    names: dict[str, Any] = _pairs("--rename", rename)
    for old, latex in _pairs("--rename-latex", rename_latex).items():
        names[old] = {"latex": latex, "text": names.get(old, "")}
    options = {
        **{"methods": method, "tasks": task, "drop": drop, "shots": shots, "backbones": backbone},
        **{"evaluation": evaluation, "side_by_side": side_by_side, "selected_only": selected_only},
        **{"quote": quote, "cite": _pairs("--cite", cite) or None, "rename": names or None},
        **{"short_names": short_names, "hide": hide, "decimals": decimals, "wide": wide},
        **{"underline_second": underline_second, "caption": caption, "label": label},
    }
    given = {name: value for name, value in options.items() if value is not None}
    spec = table_spec(given | ({"metric": metric} if metric else {}))
    if figure and not figures:
        raise InputError("--figure goes with --figures DIR")
    registry = Registry(plugin or (), reports_only=True)
    writer, results = chosen_format(format, output, registry), load(paths)
    if tables:
        results = replace(results, tables=read_tables(tables))
    sections = [*section, "notes"] if section else None
    if table or tables or given:
        sections = section or ["tables" if table or tables else "accuracy"]
    asked = Report(results, registry, sections, spec, table or ())
    _check_metric(asked, is_named=bool(metric))

    emit(writer.write_report(asked), output)
    for warning in [*asked.failures, *_unwritten_notes(asked)]:
        typer.echo(f"warning: {warning}", err=True)
    if figures:
        files = save_figures(asked, figures, figure)
        for file in files:
            typer.echo(f"wrote {file}", err=True)
        if not files:
            typer.echo("no figure was drawn: the results lack what each one needs", err=True)


def read_tables(path: Path) -> list[dict[str, Any]]:
    """The `tables` of a suite's file, whose other keys are not read."""
    from otdabench.report.tables import table_spec
    from otdabench.suite.document import read_document

    if "tables" not in (keys := read_document(path).mapping("a suite")):
        raise InputError(f"{path} has no `tables`")
    nodes = keys["tables"].items("tables")
    for node in nodes:
        table_spec(node.value, f"{path}:{node.line}")
    return [node.value for node in nodes]


def _pairs(option: str, texts: Names) -> dict[str, str]:
    pairs = {}
    for text in texts or ():
        if not (found := _RENAMING.fullmatch(text)):
            raise InputError(f"{option} takes two parts with = between them, not {text!r}")
        old, new = (part.strip() for part in found.groups() if part is not None)
        pairs[old] = new
    return pairs


def _check_metric(report: "Report", is_named: bool) -> None:
    name = report.metric.name
    series = [each for b in report.boards for each in b.series.values()] if is_named else []
    if any(each.records for each in series) and not any(each.scores for each in series):
        raise InputError(
            f"no cell has {name}: it does not apply to these results, or their predictions "
            "were not kept"
        )


def _unwritten_notes(report: "Report") -> list[str]:
    from otdabench.report.notes import caveats
    from otdabench.report.text import one_line

    if report.sections is None or "notes" in report.sections:
        return []
    return [one_line(line) for block in caveats(report.results) for line in block.lines]
