"""Which point of a grid `select` chooses."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from otdabench.report.boards import Board, Item
from otdabench.report.series import Series, oriented
from otdabench.report.statistics import ROUNDING

VALIDATION = "validation"
ORACLE = "oracle"


@dataclass(frozen=True)
class Choice:
    criterion: str
    best: list[Item]
    """The points that tie for the best mean over the tasks; none until all their cells have run."""

    labels: float = 0.0
    """The validation rows a class whose labels it read, on average over the tasks."""

    reads_shots: bool = False

    @property
    def point(self) -> Item | None:
        """Of equals, the first in the suite."""
        return self.best[0] if self.best else None


@dataclass(frozen=True)
class Grid:
    name: str
    points: list[Item]
    choices: list[Choice]
    """By each criterion that the suite names."""

    @property
    def choice(self) -> Choice:
        """The one that leaderboards follow."""
        return self.choices[0]


def grids(board: Board) -> list[Grid]:
    """Those that ask for a selection."""
    found = defaultdict(list)
    for method in board.methods:
        if (name := board.entry(method).selection) is not None:
            found[name].append(method)
    return [
        Grid(name, points, [choose(board, points, by) for by in _criteria(board, points[0])])
        for name, points in found.items()
        if len(points) > 1
    ]


def choose(board: Board, points: list[Item], criterion: str) -> Choice:
    """By the mean over tasks and draws. A point that failed anywhere cannot win."""
    tasks = [task for task in board.tasks if any(board.at(point, task).cells for point in points)]
    source = board.validation if criterion == VALIDATION else board.series
    metric = board.selection_metric
    read = {
        point: [Series(metric, source.get((point, task), Series(metric)).cells) for task in tasks]
        for point in points
    }
    everything = [series for each in read.values() for series in each]
    if not all(s.cells and all(cell.record for cell in s.cells.values()) for s in everything):
        return Choice(criterion, [])
    means = {}
    for point, each in read.items():
        values = [_mean(series, criterion) for series in each]
        if len(known := [value for value in values if value is not None]) == len(values):
            means[point] = fmean(known)
    best = [point for point, mean in means.items() if mean >= max(means.values()) - ROUNDING]
    if not best:
        return Choice(criterion, [])
    records = [record for series in read[best[0]] for record in series.records.values()]
    if criterion != VALIDATION:
        used = (record.metrics.get(f"criterion_labels:{criterion}") for record in records)
        return Choice(criterion, best, reads_shots=any(used))
    labels = fmean(record.scored_rows / max(len(record.class_accuracy), 1) for record in records)
    return Choice(criterion, best, labels)


def _criteria(board: Board, point: Item) -> list[str]:
    return board.entry(point).select_by or [VALIDATION]


def _mean(series: Series, criterion: str) -> float | None:
    """Higher is better. None unless every draw has a value."""
    if criterion in (VALIDATION, ORACLE):
        values = oriented(series.scores, series.metric)
    else:
        values = series.measure(lambda record: record.metrics.get(f"criterion:{criterion}"))
    return fmean(values.values()) if len(values) == len(series.distinct) else None
