"""A document as one page that sorts and filters, and loads nothing else."""

import jinja2

from otdabench.report.document import Document, Table
from otdabench.report.text import one_line


def to_html(document: Document) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("otdabench_plugins.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = one_line
    environment.tests["table"] = lambda block: isinstance(block, Table)
    return environment.get_template("page.html").render(document=document)
