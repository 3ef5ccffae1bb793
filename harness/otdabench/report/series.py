"""One method on one task, over its draws."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from otdabench.report.api import Metric
from otdabench.report.document import Table, TableCell
from otdabench.report.statistics import Draw, Scores, deviation
from otdabench.report.text import counted
from otdabench.results.loading import Result
from otdabench.results.predictions import Predictions
from otdabench.results.records import Entry, Record

UNCONVERGED = "†"
INCOMPLETE = "‡"
OUTDATED = "§"
QUOTED = "*"
NO_VALUE = "n/a"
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
    metric: Metric
    cells: dict[Draw, Result] = field(default_factory=dict)

    @property
    def entry(self) -> Entry:
        """That of its first cell."""
        return next(iter(self.cells.values())).entry

    @cached_property
    def first_alike(self) -> dict[Draw, Draw]:
        """For each scored draw, the first with the same seed and an identical source model."""
        firsts: dict[tuple[str | int, int], Draw] = {}
        return {
            draw: firsts.setdefault((cell.record.source_model or draw.source_seed, draw.seed), draw)
            for draw, cell in sorted(self.cells.items())
            if cell.record and cell.has_score
        }

    @cached_property
    def records(self) -> dict[Draw, Record]:
        """Those with a score. Identical source models count once."""
        found = ((draw, self.cells[draw].record) for draw in self.first_alike.values())
        return {draw: record for draw, record in found if record}

    @cached_property
    def scores(self) -> dict[Draw, float]:
        """The metric's value on each of those."""
        values = (
            (draw, score_of(self.metric, record, self.cells[draw].predictions))
            for draw, record in self.records.items()
        )
        return {draw: value for draw, value in values if value is not None}

    def measure(self, read: Callable[[Record], float | None]) -> dict[Draw, float]:
        """What `read` finds in each scored cell."""
        values = ((draw, read(record)) for draw, record in self.records.items())
        return {draw: value for draw, value in values if value is not None}

    @property
    def distinct(self) -> list[Draw]:
        """Its draws, scored or not, less those that repeat a source model."""
        return [draw for draw in self.cells if self.first_alike.get(draw, draw) == draw]

    @property
    def complete(self) -> bool:
        return 0 < len(self.scores) == len(self.distinct)

    @property
    def mean(self) -> float:
        return fmean(self.scores.values())

    @property
    def outdated(self) -> list[str]:
        """Why its scores are outdated, if they are."""
        return sorted({cell.outdated for cell in self.cells.values() if cell.outdated})

    @property
    def mark(self) -> str:
        partly = "" if self.complete else INCOMPLETE
        return mark_of(self.records.values()) + partly + (OUTDATED if self.outdated else "")

    @property
    def absence(self) -> str:
        """Why some cells have no score, in a word."""
        found = {cell.status for cell in self.cells.values() if not cell.has_score}
        words = (word for word in ("failed", "timeout", "missing", "skipped") if word in found)
        return next(words, NO_VALUE if len(self.scores) < len(self.records) else "–")

    def shown(self, decimals: int | None = None) -> TableCell:
        if not self.scores:
            return TableCell(self.absence)
        decimals = self.metric.decimals if decimals is None else decimals
        return mean_cell(self.scores, decimals, self.mark)


def score_of(
    metric: Metric, record: Record, predictions: Callable[[], Predictions | None]
) -> float | None:
    value = metric.stored(record)
    if value is None and (found := predictions()) is not None:
        value = metric.score(found)
    return float(value) if value is not None and math.isfinite(value) else None


def oriented(scores: Scores, metric: Metric) -> Scores:
    """The scores, negated if lower is better."""
    return scores if metric.higher_is_better else {draw: -x for draw, x in scores.items()}


def average(tasks: Sequence[Series]) -> Scores:
    """Each draw's mean over complete series. Tasks that ran on different seeds give one number."""
    if any(each.cells.keys() != tasks[0].cells.keys() for each in tasks):
        return {Draw(-1, -1): fmean(each.mean for each in tasks)}
    draws = sorted({draw for each in tasks for draw in each.scores})
    return {draw: fmean(each.scores[each.first_alike[draw]] for each in tasks) for draw in draws}


def mark_of(records: Iterable[Record]) -> str:
    return UNCONVERGED if any(record.status == "unconverged" for record in records) else ""


def mean_cell(scores: Scores, decimals: int, mark: str = "") -> TableCell:
    mean = fmean(scores.values())
    spread = f"{deviation(scores):.{decimals}f}" if len(scores) > 1 else ""
    return TableCell(f"{mean:.{decimals}f}", mean, spread, mark)


def with_legend(table: Table) -> Table:
    """Add the meaning of each mark that the table uses to its notes."""
    used = table.marks()
    table.notes.extend(f"{sign} {meaning}" for sign, meaning in _MEANINGS.items() if sign in used)
    return table
