"""The one table model, of which Markdown, LaTeX and HTML are views. All text in it is plain."""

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


NOTHING = TableCell("–")


@dataclass(frozen=True)
class Column:
    title: str
    numeric: bool = True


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

    def groups(self) -> Iterator[tuple[str, list[Row]]]:
        """Runs of rows, each with its heading, which may be empty."""
        for heading, rows in groupby(self.rows, lambda row: row.group):
            yield heading, list(rows)

    def marks(self) -> set[str]:
        return {sign for row in self.rows for cell in row.cells for sign in cell.mark}


@dataclass(frozen=True)
class Notes:
    title: str
    lines: list[str]
    commands: list[str] = field(default_factory=list)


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
