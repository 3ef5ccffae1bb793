"""The one table model, of which Markdown, LaTeX and HTML are views. All text in it is plain."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeVar

Item = TypeVar("Item")

_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


@dataclass(frozen=True)
class Cell:
    text: str
    value: float | None = None
    """The number behind the text, to sort by."""

    spread: str = ""
    """What follows the ± sign."""

    mark: str = ""
    """A sign that the table's notes explain."""

    bold: bool = False


NOTHING = Cell("–")


@dataclass(frozen=True)
class Column:
    title: str
    numeric: bool = True


@dataclass(frozen=True)
class Row:
    cells: list[Cell]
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
class Remarks:
    title: str
    lines: list[str]
    commands: list[str] = field(default_factory=list)


Block = Table | Remarks


@dataclass(frozen=True)
class Document:
    title: str
    blocks: list[Block]


def gathered(items: Iterable[Item], group: Callable[[Item], Hashable]) -> list[Item]:
    """The items group by group, and otherwise in their order."""
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(group(item), []).append(item)
    return [item for members in groups.values() for item in members]


def one_line(text: str) -> str:
    """Text without line breaks, terminal escapes or changes of direction."""
    return _UNPRINTABLE.sub(" ", text).strip()


def code_point(character: str) -> str:
    """What stands for a character that a font lacks."""
    return f"[U+{ord(character):04X}]"


def slug(text: str) -> str:
    """Text cut down to what is safe in a file's name or a LaTeX label."""
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:100]
