"""The one table model, of which Markdown, LaTeX and HTML are views. Its text is plain."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class TableCell:
    text: str
    value: float | None = None
    """The number behind the text, to sort by."""

    spread: str = ""
    """What follows the ± sign."""

    mark: str = ""
    """A sign that the table's notes explain."""

    bold: bool = False
    underline: bool = False
    latex: str = ""
    """What LaTeX is given in place of the text, unescaped."""

    def __str__(self) -> str:
        return self.text + (f" ± {self.spread}" if self.spread else "") + self.mark


NOTHING = TableCell("–")


@dataclass(frozen=True)
class Column:
    title: str
    numeric: bool = True
    group: str = ""
    """A heading that it shares with its neighbours."""

    latex: str = ""
    pinned: bool = False
    """Whether it and the numbers to its right stay in view while a wide table scrolls."""


@dataclass(frozen=True)
class Row:
    cells: list[TableCell]
    group: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    latex: str = ""
    """The caption, if it is not the title."""

    label: str = ""
    wide: bool | None = None
    """Whether it spans a two-column page. By default, if it needs to."""

    def __post_init__(self) -> None:
        if any(len(row.cells) != len(self.columns) for row in self.rows):
            raise ValueError(f"each row of {self.title!r} needs {len(self.columns)} cells")
        _check_text(self.title, *self.notes, *(column.title for column in self.columns))
        for row in self.rows:
            _check_text(row.group, *(cell.text for cell in row.cells))

    def column_groups(self) -> list[tuple[str, list[Column]]]:
        """Runs of columns, each with its heading, which may be empty."""
        return [(name, list(run)) for name, run in groupby(self.columns, lambda c: c.group)]

    def groups(self) -> Iterator[tuple[str, list[Row]]]:
        """Runs of rows, each with its heading, which may be empty."""
        for heading, rows in groupby(self.rows, lambda row: row.group):
            yield heading, list(rows)

    def marks(self) -> set[str]:
        return {sign for row in self.rows for cell in row.cells for sign in cell.mark}


@dataclass(frozen=True)
class Notes:
    """A titled list, and commands to copy."""

    title: str
    lines: list[str]
    commands: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        _check_text(self.title, *self.lines, *self.commands)


Block = Table | Notes


@dataclass(frozen=True)
class Document:
    title: str
    blocks: list[Block]


def grouped(items: Iterable[T], group: Callable[[T], Hashable]) -> list[T]:
    """The items group by group, and otherwise in their order."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(group(item), []).append(item)
    return [item for members in groups.values() for item in members]


def _check_text(*texts: object) -> None:
    """A plugin's slip then fails in its own section, and not when the whole report is written."""
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"tables and notes hold text, not {text!r}")
