"""The formats of a report."""

from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic_core import to_json

import otdabench as ob
from otdabench.report.document import Document
from otdabench.report.frame import cell_rows, csv_text, to_csv
from otdabench.report.latex import to_latex
from otdabench.report.markdown import to_markdown
from otdabench.report.report import Report
from otdabench.results.loading import Result
from otdabench_plugins.reports.leaderboard.layout import Layout

_JSON_FORMAT = 1
_IDENTITY = ("source", "target", "shots", "seed", "source_seed", "evaluation", "label_space")
_ROW_COLUMNS = ("row", "true", "predicted", "confidence")


class Markdown(ob.Format):
    """GitHub's tables, aligned for a terminal."""

    name = "markdown"
    version = 1
    suffixes = ("", ".md", ".markdown", ".txt")

    def write(self, document: Document) -> str:
        return to_markdown(document)


class Latex(ob.Format):
    """Tables to `\\input` into a paper."""

    name = "latex"
    version = 1
    suffixes = (".tex",)

    def write(self, document: Document) -> str:
        return to_latex(document)


class Html(ob.Format):
    """One page that sorts and filters, and loads nothing else."""

    name = "html"
    version = 1
    suffixes = (".html", ".htm")

    def write(self, document: Document) -> str:
        from otdabench_plugins.reports.html import to_html

        return to_html(document)


class Csv(ob.Format):
    """A row a cell, with every metric and stage."""

    name = "csv"
    version = 1
    suffixes: ClassVar[tuple[str, ...]] = (".csv",)

    def write(self, document: Document) -> str:
        raise ob.InputError("only `report` writes CSV; choose markdown, latex, html or json")

    def write_report(self, report: Report) -> str:
        return to_csv(report.results, report.registry)


class Json(ob.Format):
    """The tables with their unrounded values, and the rows of the CSV."""

    name = "json"
    version = 1
    suffixes = (".json",)

    def write(self, document: Document, **more: Any) -> str:
        content = {"format": _JSON_FORMAT, "title": document.title, "blocks": document.blocks}
        return to_json(content | more, indent=1, inf_nan_mode="null").decode() + "\n"

    def write_report(self, report: Report) -> str:
        return self.write(report.document, cells=cell_rows(report.results, report.registry))


class Predictions(Csv):
    """CSV with a line for each scored row of each cell: its name, its class and the answer."""

    name = "predictions"
    version = 1
    suffixes = ()

    def write_report(self, report: Report) -> str:
        layout = Layout(report.spec, report.boards, lambda board: [])
        cells = {
            id(cell): cell
            for board in layout.boards
            for method in layout.methods([board])
            for task in layout.tasks(board)
            for cell in board.at(method, task).cells.values()
        }
        header = csv_text([["method", "backbone", *_IDENTITY, "status", "key", *_ROW_COLUMNS]])
        lines = [csv_text(_prediction_lines(cell)) for cell in cells.values()]
        if not any(lines):
            raise ob.InputError("these results hold no predictions")
        return "".join([header, *lines])


def _prediction_lines(cell: Result) -> Iterator[list[object]]:
    """Results of format 1 have neither rows' nor classes' names, so classes go by number."""
    if (found := cell.predictions()) is None:
        return
    entry, count = cell.entry, len(found.true)
    identity = [getattr(entry.identity, name) for name in _IDENTITY]
    shared = [entry.method, entry.backbone, *identity, cell.status, entry.key]
    true, predicted = (
        [found.classes[n] if found.classes else n for n in numbers.tolist()]
        for numbers in (found.true, found.predicted)
    )
    rows = [None] * count if found.rows is None else found.rows
    sure = [None] * count if found.confidence is None else found.confidence.round(3).tolist()
    for line in zip(rows, true, predicted, sure, strict=True):
        yield [*shared, *line]
