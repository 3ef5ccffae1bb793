"""Cells' times, sorted by machine. Times from different hardware never meet."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean, median

from otdabench.report.boards import Board, Item
from otdabench.report.series import Machine
from otdabench.results.records import Record

Runs = Sequence[Sequence[Record]]
"""For each task, its draws."""


def timed_by_machine(board: Board) -> dict[Machine, dict[tuple[Item, Item], list[Record]]]:
    """The records that have a time, by method and task."""
    timed: dict[Machine, dict[tuple[Item, Item], list[Record]]] = defaultdict(dict)
    for place, draws in board.series.items():
        for record in draws.records.values():
            if record.seconds is not None:
                timed[Machine.of(record)].setdefault(place, []).append(record)
    return dict(sorted(timed.items()))


def typical(runs: Runs, read: Callable[[Record], float | None]) -> float | None:
    """The mean over tasks of the median over draws."""
    found = ([value for value in map(read, draws) if value is not None] for draws in runs)
    medians = [median(values) for values in found if values]
    return fmean(medians) if medians else None
