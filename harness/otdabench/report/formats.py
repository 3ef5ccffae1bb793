"""Results as text, in each format."""

from collections.abc import Collection
from typing import Any

from pydantic_core import to_json

from otdabench.errors import InputError, unknown
from otdabench.report.boards import arrange
from otdabench.report.document import Block, Document
from otdabench.report.frame import cell_rows, to_csv
from otdabench.report.markup.latex import to_latex
from otdabench.report.markup.markdown import to_markdown
from otdabench.report.tables.fiction import fiction_tables
from otdabench.report.tables.leaderboard import leaderboard
from otdabench.report.tables.remarks import caveats, provenance
from otdabench.report.tables.speedups import speedup_tables
from otdabench.report.tables.timing import timing_tables
from otdabench.results.loading import Results
from otdabench.results.records import FORMAT

FORMATS = ("markdown", "latex", "html", "csv", "json")
SECTIONS = ("accuracy", "fiction", "speedup", "timing", "provenance")


def render(results: Results, format: str, sections: Collection[str] = SECTIONS) -> str:
    """The report. Notes on data, failures and warnings are in it whatever the sections."""
    if format == "csv":
        return to_csv(results)
    document = build(results, sections)
    if format == "json":
        return _to_json(document, cells=cell_rows(results))
    return write(document, format)


def build(results: Results, sections: Collection[str] = SECTIONS) -> Document:
    for section in sections:
        if section not in SECTIONS:
            raise InputError(unknown("section", section, SECTIONS))
    boards = arrange(results.cells)
    blocks: list[Block] = []
    if "accuracy" in sections:
        blocks += map(leaderboard, boards)
    if "fiction" in sections:
        blocks += [table for board in boards for table in fiction_tables(board)]
    if "speedup" in sections:
        blocks += speedup_tables(boards)
    if "timing" in sections:
        blocks += [table for board in boards for table in timing_tables(board)]
    blocks += caveats(results)
    if "provenance" in sections:
        blocks += provenance(results)
    return Document(results.title, blocks)


def write(document: Document, format: str) -> str:
    """A document in any format but CSV, which is of cells."""
    match format:
        case "markdown":
            return to_markdown(document)
        case "latex":
            return to_latex(document)
        case "html":
            from otdabench.report.markup.html import to_html

            return to_html(document)
        case "json":
            return _to_json(document)
        case "csv":
            raise InputError("only `report` writes CSV; choose markdown, latex, html or json")
    raise InputError(unknown("format", format, FORMATS))


def _to_json(document: Document, **more: Any) -> str:
    content = {"format": FORMAT, "title": document.title, "blocks": document.blocks, **more}
    return to_json(content, indent=1, inf_nan_mode="null").decode() + "\n"
