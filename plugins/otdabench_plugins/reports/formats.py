"""The formats of a report."""

from typing import Any

from pydantic_core import to_json

import otdabench as ob
from otdabench.report.document import Document
from otdabench.report.frame import cell_rows, to_csv
from otdabench.report.latex import to_latex
from otdabench.report.markdown import to_markdown
from otdabench.report.report import Report

_JSON_FORMAT = 1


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
    suffixes = (".csv",)

    def write(self, document: Document) -> str:
        raise ob.InputError("only `report` writes CSV; choose markdown, latex, html or json")

    def write_report(self, report: Report) -> str:
        return to_csv(report.results)


class Json(ob.Format):
    """The tables with their unrounded values, and the rows of the CSV."""

    name = "json"
    version = 1
    suffixes = (".json",)

    def write(self, document: Document, **more: Any) -> str:
        content = {"format": _JSON_FORMAT, "title": document.title, "blocks": document.blocks}
        return to_json(content | more, indent=1, inf_nan_mode="null").decode() + "\n"

    def write_report(self, report: Report) -> str:
        return self.write(report.document, cells=cell_rows(report.results))
