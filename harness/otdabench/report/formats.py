"""The way in: results as text, and as figures."""

import io
import logging
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from otdabench.errors import InputError
from otdabench.files import write_atomically
from otdabench.registry import Registry
from otdabench.report.api import Figure, Format
from otdabench.report.document import Document
from otdabench.report.latex import to_latex
from otdabench.report.report import Report, plugin_of
from otdabench.report.text import slug
from otdabench.results.loading import Results

if TYPE_CHECKING:
    import matplotlib.figure

# Without a date in it, a file's bytes depend on the results alone.
_METADATA: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "png": {}}


def render(
    results: Results,
    format: str,
    sections: Collection[str] | None = None,
    registry: Registry | None = None,
) -> str:
    """The report. Notes on data, failures and warnings are in it whatever the sections."""
    sections = None if sections is None else [*sections, "notes"]
    report = Report(results, registry or Registry(reports_only=True), sections)
    return plugin_of(report.registry, Format, format).write_report(report)


def write_tables(results: Results, folder: Path, registry: Registry | None = None) -> list[Path]:
    """Write each of the suites' `tables` as NAME.tex.

    One that cannot be built, as after a narrowed run, is removed, with a warning.
    """
    report = Report(results, registry or Registry(reports_only=True), ["tables"])
    written = []
    for name in report.tables:
        path = folder / f"{name}.tex"
        try:
            write_atomically(path, to_latex(replace(report, table_names=[name]).document).encode())
            written.append(path)
        except InputError as error:
            logging.getLogger("otdabench").warning("warning: %s is not written: %s", path, error)
            path.unlink(missing_ok=True)
    return written


def against_papers(results: Results, registry: Registry | None = None) -> Document:
    """What `compare --published` shows."""
    sections = ["claims", "published", "notes", "provenance"]
    report = Report(results, registry or Registry(reports_only=True), sections)
    return Document(f"{results.title} against the papers", report.document.blocks)


def draw(
    results: Results,
    folder: Path,
    names: Collection[str] | None = None,
    registry: Registry | None = None,
) -> list[Path]:
    """Write the figures of the named plugins, or of all, as PDF and PNG."""
    return save_figures(Report(results, registry or Registry(reports_only=True)), folder, names)


def save_figures(report: Report, folder: Path, names: Collection[str] | None = None) -> list[Path]:
    paths = []
    for stem, figure in figures(report, names):
        for suffix in _METADATA:
            paths.append(folder / f"{stem}.{suffix}")
            write_atomically(paths[-1], image(figure, suffix))
    return paths


def figures(
    report: Report, names: Collection[str] | None = None
) -> Iterator[tuple[str, "matplotlib.figure.Figure"]]:
    """Each figure, after a stem for its file that no other has."""
    seen: Counter[str] = Counter()
    for name in [each.name for each in report.registry.all("figure")] if names is None else names:
        for title, figure in plugin_of(report.registry, Figure, name).draw(report):
            stem = slug(title) or slug(name)
            seen[stem] += 1
            yield (f"{stem}_{seen[stem]}" if seen[stem] > 1 else stem), figure


def image(figure: "matplotlib.figure.Figure", suffix: str, dpi: int = 200) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix, dpi=dpi, metadata=_METADATA[suffix], bbox_inches="tight")
    return buffer.getvalue()
