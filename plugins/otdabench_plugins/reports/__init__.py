"""The built-in sections, figures and formats of reports."""

import otdabench as ob
from otdabench_plugins.reports import figures, formats, sections


@ob.hookimpl
def otdabench_sections() -> list[type[ob.Section]]:
    return [
        sections.Tables,
        sections.Leaderboards,
        sections.Selection,
        sections.Fiction,
        sections.Speedup,
        sections.Timing,
        sections.Claims,
        sections.Published,
        sections.Caveats,
        sections.Provenance,
    ]


@ob.hookimpl
def otdabench_figures() -> list[type[ob.Figure]]:
    return [
        figures.Sweep,
        figures.Time,
        figures.Shots,
        figures.Ranks,
        figures.Published,
        figures.Scaling,
        figures.Scene,
    ]


@ob.hookimpl
def otdabench_formats() -> list[type[ob.Format]]:
    return [
        formats.Markdown,
        formats.Latex,
        formats.Html,
        formats.Csv,
        formats.Json,
        formats.Predictions,
    ]
