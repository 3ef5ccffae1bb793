"""What each way of selecting a grid point costs against an oracle."""

from statistics import fmean

from otdabench.report.boards import Board, Item, plugin_names
from otdabench.report.document import NOTHING, Column, Row, Table, TableCell
from otdabench.report.series import Series, average, mean_cell
from otdabench.report.statistics import Scores
from otdabench.report.text import signed
from otdabench_plugins.reports.leaderboard.grids import ORACLE, Choice, Grid, choose, grids


def selection_tables(board: Board) -> list[Table]:
    rows = [row for grid in grids(board) for row in _rows(board, grid)]
    columns = [
        *(Column(title, numeric=False) for title in ("Criterion", "Choice")),
        *map(Column, ("Ties", "Further labels", board.selection_metric.label, "Against oracle")),
    ]
    notes = [
        "Each criterion picks one point for all tasks. Its test score is the mean over them.",
        "The oracle picks by that score itself, which no method can do.",
        "Further labels: rows a class, beyond the shots. Of points that tie, the first is taken.",
    ]
    return [Table(f"Selection: {board.title}", columns, rows, notes)] if rows else []


def _rows(board: Board, grid: Grid) -> list[Row]:
    oracle = choose(board, grid.points, ORACLE)
    group = f"{plugin_names(grid.points[0].entry.identity)}, {len(grid.points)} points"
    choices = [*(choice for choice in grid.choices if choice.criterion != ORACLE), oracle]
    best = _test_scores(board, oracle.point)
    return [Row([TableCell(c.criterion), *_cells(board, c, best)], group) for c in choices]


def _cells(board: Board, choice: Choice, best: Scores) -> list[TableCell]:
    if choice.point is None:
        return [TableCell("none, for lack of values"), *[NOTHING] * 4]
    decimals, ties = board.selection_metric.decimals, len(choice.best) - 1
    labels = TableCell(f"{round(choice.labels, 1):g}", choice.labels)
    score = gap = NOTHING
    if (scores := _test_scores(board, choice.point)) and best:
        score, points = mean_cell(scores, decimals), fmean(scores.values()) - fmean(best.values())
        gap = TableCell(signed(points, decimals), points)
    return [
        TableCell(choice.point.label),
        TableCell(str(ties), ties),
        TableCell("test") if choice.criterion == ORACLE else labels,
        score,
        gap,
    ]


def _test_scores(board: Board, point: Item | None) -> Scores:
    """Empty unless the point has every score."""
    cells = [board.at(point, task).cells for task in board.tasks] if point else []
    series = [Series(board.selection_metric, each) for each in cells if each]
    return average(series) if series and all(each.complete for each in series) else {}
