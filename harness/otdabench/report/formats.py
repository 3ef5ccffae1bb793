"""The way in: results as text, and as figures."""

import io
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from otdabench.files import write_atomically
from otdabench.registry import Registry
from otdabench.report.api import Figure, Format
from otdabench.report.document import Document
from otdabench.report.report import Report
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
    report = Report(results, registry or Registry(reports_only=True), sections)
    return report.plugin(Format, format).write_report(report)


def against_papers(results: Results, registry: Registry | None = None) -> Document:
    """What `compare --published` shows."""
    sections = ["claims", "published", "provenance"]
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
        for title, figure in report.plugin(Figure, name).draw(report):
            stem = slug(title) or slug(name)
            seen[stem] += 1
            yield (f"{stem}_{seen[stem]}" if seen[stem] > 1 else stem), figure


def image(figure: "matplotlib.figure.Figure", suffix: str, dpi: int = 200) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix, dpi=dpi, metadata=_METADATA[suffix], bbox_inches="tight")
    return buffer.getvalue()
