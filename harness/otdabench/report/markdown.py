"""A document as GitHub's Markdown, aligned so that it also reads well in a terminal."""

import re

from tabulate import tabulate

from otdabench.report.document import Document, Notes, Table, TableCell
from otdabench.report.text import one_line

# Only what Markdown would act on, so that names such as `max_iter` stay readable as they are.
_MARKUP = re.compile(r"[\\`*\[\]<|~$#]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_STARTS_A_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+>=]))")
_UNDERLINE = ("<ins>", "</ins>")


def to_markdown(document: Document) -> str:
    blocks = [
        f"### {escape(block.title)}\n\n"
        + (_table(block) if isinstance(block, Table) else _notes(block))
        for block in document.blocks
    ]
    return "\n\n".join([f"## {escape(document.title)}", *blocks]) + "\n"


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _line(text: str) -> str:
    return _STARTS_A_BLOCK.sub(r"\1\\", escape(text))


def _table(table: Table) -> str:
    columns = [
        _aligned([row.cells[position] for row in table.rows], column.numeric)
        for position, column in enumerate(table.columns)
    ]
    body = iter(zip(*columns, strict=True))
    lines: list[tuple[str, ...]] = []
    for heading, rows in table.groups():
        if one_line(heading):
            lines.append((f"*{escape(heading)}*", *[""] * (len(columns) - 1)))
        lines += [next(body) for _ in rows]
    text = tabulate(
        lines,
        [escape(f"{c.group}: {c.title}" if c.group else c.title) for c in table.columns],
        tablefmt="pipe",
        colalign=["right" if column.numeric else "left" for column in table.columns],
        disable_numparse=True,
        preserve_whitespace=True,
    )
    return "\n".join([text, "", *map(_line, table.notes)]).rstrip()


def _aligned(cells: list[TableCell], numeric: bool) -> list[str]:
    """Pad numbers on the right, so that their digits line up whatever follows them."""
    halves = []
    for cell in cells:
        start, end = ("**", "**") if cell.bold else _UNDERLINE if cell.underline else ("", "")
        spread = f" ± {cell.spread}" if cell.spread else ""
        halves.append((start + escape(cell.text), spread + end + escape(cell.mark)))
    width = max((len(tail) for _, tail in halves), default=0) if numeric else 0
    return [head + tail.ljust(width) for head, tail in halves]


def _notes(notes: Notes) -> str:
    parts = ["\n".join(f"- {_line(line)}" for line in notes.lines)]
    if notes.commands:
        commands = "\n".join(map(one_line, notes.commands))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", commands))])
        parts.append(f"{fence}sh\n{commands}\n{fence}")
    return "\n\n".join(filter(None, parts))
