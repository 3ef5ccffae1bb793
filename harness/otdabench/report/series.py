"""One method on one task, over seeds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from otdabench.report.document import Table, TableCell
from otdabench.report.statistics import Scores, deviation
from otdabench.report.text import counted
from otdabench.results.loading import Result
from otdabench.results.records import Entry, Record

UNCONVERGED = "†"
INCOMPLETE = "‡"
_MEANINGS = {
    UNCONVERGED: "Includes unconverged cells.",
    INCOMPLETE: "From only some of its cells, so not to be compared with the others.",
}


class Machine(NamedTuple):
    hardware: str
    threads: int
    repeats: int

    @classmethod
    def of(cls, record: Record) -> "Machine":
        return cls(record.provenance.hardware, record.provenance.threads, record.repeats)

    def __str__(self) -> str:
        return f"{self.hardware}, {counted(self.threads, 'thread')}"


@dataclass
class Series:
    cells: dict[int, Result] = field(default_factory=dict)
    """By seed."""

    @property
    def entry(self) -> Entry:
        """That of its first cell."""
        return next(iter(self.cells.values())).entry

    @cached_property
    def records(self) -> dict[int, Record]:
        """Those with a score, by seed."""
        return {
            seed: cell.record
            for seed, cell in sorted(self.cells.items())
            if cell.record and cell.has_score
        }

    @cached_property
    def scores(self) -> dict[int, float]:
        return self.measure(lambda record: record.accuracy)

    def measure(self, read: Callable[[Record], float | None]) -> dict[int, float]:
        """What `read` finds in each scored cell, by seed."""
        values = ((seed, read(record)) for seed, record in self.records.items())
        return {seed: value for seed, value in values if value is not None}

    @property
    def complete(self) -> bool:
        return 0 < len(self.records) == len(self.cells)

    @property
    def mean(self) -> float:
        return fmean(self.scores.values())

    @property
    def mark(self) -> str:
        return mark_of(self.records.values()) + ("" if self.complete else INCOMPLETE)

    @property
    def absence(self) -> str:
        """Why some cells have no score, in a word."""
        found = {cell.status for seed, cell in self.cells.items() if seed not in self.records}
        return next(
            (word for word in ("failed", "timeout", "missing", "skipped") if word in found), "–"
        )

    def shown(self, bold: bool = False) -> TableCell:
        return mean_cell(self.scores, self.mark, bold) if self.scores else TableCell(self.absence)


def mark_of(records: Iterable[Record]) -> str:
    return UNCONVERGED if any(record.status == "unconverged" for record in records) else ""


def mean_cell(scores: Scores, mark: str = "", bold: bool = False) -> TableCell:
    mean = fmean(scores.values())
    spread = f"{deviation(scores.values()):.1f}" if len(scores) > 1 else ""
    return TableCell(f"{mean:.1f}", mean, spread, mark, bold)


def with_legend(table: Table) -> Table:
    """Add the meaning of each mark that the table uses to its notes."""
    used = table.marks()
    table.notes.extend(f"{sign} {meaning}" for sign, meaning in _MEANINGS.items() if sign in used)
    return table
