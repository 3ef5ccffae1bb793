"""The accuracy table of a board."""

from collections.abc import Sequence
from statistics import fmean

from otdabench.report.boards import Board, Item
from otdabench.report.document import NOTHING, Column, Row, Table, TableCell
from otdabench.report.series import Series, mark_of, mean_cell, with_legend
from otdabench.report.statistics import LEVEL, Scores, leaders, ranks
from otdabench.report.text import counted, listed


def leaderboard(board: Board) -> Table:
    scored = board.scored_tasks()
    ranked = [m for m in board.methods if scored and all(board.at(m, t).complete for t in scored)]
    family, headings = _task_headings(board.tasks)
    columns: list[tuple[str, dict[Item, TableCell]]] = [("Labels", _budgets(board))]
    seeds = {m: max(len(board.at(m, t).cells) for t in board.tasks) for m in board.methods}
    if len(set(seeds.values())) > 1:
        columns.append(("Draws", {method: TableCell(str(n), n) for method, n in seeds.items()}))
    columns += [(headings[task], _task_column(board, task)) for task in board.tasks]
    if len(board.tasks) > 1:
        columns.append(("Average", _averages(board, ranked, scored)))
    columns.append(("Rank", _mean_ranks(board, ranked, scored)))
    rows = [
        Row(
            [
                TableCell(method.label + (" (selected)" if method in board.selected else "")),
                *(cells.get(method, NOTHING) for _, cells in columns),
            ],
            method.entry.group,
        )
        for method in board.methods
    ]
    return with_legend(
        Table(
            f"Accuracy{f' on {family}' if family else ''}: {board.title}",
            [Column("Method", numeric=False), *(Column(title) for title, _ in columns)],
            rows,
            _notes(board, ranked, scored),
        )
    )


def _task_headings(tasks: Sequence[Item]) -> tuple[str, dict[Item, str]]:
    """The family that every domain is of, such as `office31`, and the tasks' labels without it."""
    cells = [task.entry.identity for task in tasks]
    families = {name.rpartition("/")[0] for cell in cells for name in (cell.source, cell.target)}
    family = families.pop() if len(families) == 1 else ""
    return family, {t: t.label.replace(f"{family}/", "", 2) if family else t.label for t in tasks}


def _budgets(board: Board) -> dict[Item, TableCell]:
    budgets = {method: board.labels_used(method) for method in board.methods}
    return {method: TableCell(str(n), n) for method, n in budgets.items() if n is not None}


def _task_column(board: Board, task: Item) -> dict[Item, TableCell]:
    series = {method: board.at(method, task) for method in board.methods}
    complete = {method: draws.scores for method, draws in series.items() if draws.complete}
    bold = dict(zip(complete, leaders(list(complete.values())), strict=True))
    return {method: draws.shown(bold.get(method, False)) for method, draws in series.items()}


def _averages(board: Board, ranked: list[Item], tasks: list[Item]) -> dict[Item, TableCell]:
    series = {method: [board.at(method, task) for task in tasks] for method in ranked}
    averages = [_average_by_seed(each) for each in series.values()]
    return {
        method: mean_cell(scores, mark_of(r for d in each for r in d.records.values()), bold)
        for (method, each), scores, bold in zip(
            series.items(), averages, leaders(averages), strict=True
        )
    }


def _average_by_seed(series: Sequence[Series]) -> Scores:
    """Each seed's mean over the tasks. Tasks run on different seeds give one number, under -1."""
    seeds = series[0].scores.keys()
    if any(draws.scores.keys() != seeds for draws in series):
        return {-1: fmean(draws.mean for draws in series)}
    return {seed: fmean(draws.scores[seed] for draws in series) for seed in seeds}


def _mean_ranks(board: Board, ranked: list[Item], tasks: list[Item]) -> dict[Item, TableCell]:
    by_task = [ranks([board.at(method, task).mean for method in ranked]) for task in tasks]
    means = map(fmean, zip(*by_task, strict=True))
    return {
        method: TableCell(f"{mean:.1f}", mean) for method, mean in zip(ranked, means, strict=True)
    }


def _notes(board: Board, ranked: list[Item], scored: list[Item]) -> list[str]:
    counts = sorted({len(draws.cells) for draws in board.series.values()})
    if counts == [1]:
        notes = ["Percent, from one draw. Bold: the best."]
    else:
        span = f"{counts[0]} to " if len(counts) > 1 else ""
        notes = [
            f"Percent, mean ± standard deviation over {span}{counted(counts[-1], 'draw')}.",
            f"Bold: the best, and what a paired t-test cannot tell from it (p ≥ {LEVEL}).",
        ]
    notes.append("Labels: labelled target rows a class. Rank: mean over the tasks.")
    if short := listed(_short_of_labels(board)):
        notes.append(f"Some classes have fewer rows to label: {short}.")
    if board.selected:
        notes.append("Selected: the best of its grid on validation rows.")
    elif any(board.entry(method).selection is not None for method in board.methods):
        notes.append("No grid point is selected, since validation cells have no score.")
    if scored and len(scored) < len(board.tasks):
        empty = listed(task.label for task in board.tasks if task not in scored)
        notes.append(f"Averages and ranks leave out what no method has a score on: {empty}.")
    if len(ranked) < len(board.methods):
        notes.append("A method that lacks a score has no average and no rank.")
    return notes


def _short_of_labels(board: Board) -> list[str]:
    return [
        f"{record.identity.target} gives {record.labelled_rows} in all"
        for draws in board.series.values()
        for record in list(draws.records.values())[:1]
        if 0 < record.labelled_rows < record.identity.shots * len(record.class_accuracy)
    ]
