"""What each generator did to the labelled rows."""

from collections.abc import Callable, Hashable
from statistics import fmean

from otdabench.report.boards import Board, Item, generator_labels, spec_key
from otdabench.report.document import NOTHING, Column, Row, Table, TableCell
from otdabench.report.statistics import Draw
from otdabench.report.text import significant
from otdabench.results.records import Record

_METRICS: dict[str, tuple[str, Callable[[float], str]]] = {
    "fiction_accuracy": ("Classified", "{:.1f}".format),
    "mean_distance": ("Mean move", significant),
    "max_distance": ("Largest", significant),
    "lemma_bound": ("Bound", significant),
    "monotone": ("Monotone", "{:.0%}".format),
    "monotone_in_classes": ("In classes", "{:.0%}".format),
}


def fiction_tables(board: Board) -> list[Table]:
    # Every solver of a draw is given the same fiction, so each draw counts once.
    fictions: dict[Hashable, dict[Item, dict[Draw, Record]]] = {}
    for (method, task), draws in board.series.items():
        for draw, record in draws.records.items():
            if "fiction_accuracy" in record.metrics:
                by_task = fictions.setdefault(spec_key(method.entry.identity.generator), {})
                by_task.setdefault(task, {}).setdefault(draw, record)
    if not fictions:
        return []
    labels = generator_labels(board)
    rows = [
        Row([TableCell(task.label), *_means(list(records.values()))], labels[generator])
        for generator, by_task in fictions.items()
        for task, records in by_task.items()
    ]
    columns = [Column("Task", numeric=False), *(Column(title) for title, _ in _METRICS.values())]
    notes = [
        "Means over the draws. Classified: the source model's accuracy on the fiction, in percent.",
        "Moves are Euclidean. Bound: half the least distance between rows, the lemma's limit.",
        "Monotone: draws whose pairing is cyclically monotone, overall and within classes.",
    ]
    return [Table(f"Fiction: {board.title}", columns, rows, notes)]


def _means(records: list[Record]) -> list[TableCell]:
    cells = []
    for metric, (_, write) in _METRICS.items():
        values = [record.metrics[metric] for record in records if metric in record.metrics]
        cells.append(TableCell(write(fmean(values)), fmean(values)) if values else NOTHING)
    return cells
