"""The papers' claims, tested on paired draws."""

import numpy as np

from otdabench.report.boards import Board
from otdabench.report.document import NOTHING, Block, Column, Notes, Row, Table, TableCell
from otdabench.report.series import INCOMPLETE, mark_of, with_legend
from otdabench.report.statistics import LEVEL, ROUNDING
from otdabench.report.text import signed
from otdabench.results.loading import Result
from otdabench_plugins.reports.papers.contrasts import (
    BEATS_CLASSIC,
    BEATS_CONTROLS,
    BEATS_NO_ADAPTATION,
    FALLS_PAST_BOUND,
    Contrast,
    find_contrasts,
)
from otdabench_plugins.reports.papers.literature import literature
from otdabench_plugins.reports.papers.resampling import Resampled, interval, resample_rows


def claim_blocks(boards: list[Board]) -> list[Block]:
    tables: list[Block] = []
    tested = set()
    for board in boards:
        if contrasts := [each for each in find_contrasts(board) if any(each.tasks)]:
            tables.append(_table(board, contrasts))
            tested |= {contrast.claim for contrast in contrasts}
    roles = literature().roles
    needs = {
        BEATS_CLASSIC: f"one solver on both a fiction and the generator {roles.classic_generator}",
        BEATS_NO_ADAPTATION: f"a fiction and {roles.no_adaptation}",
        FALLS_PAST_BOUND: "a grid of ε with points on both sides of the bound",
        BEATS_CONTROLS: f"a fiction and one of {', '.join(roles.controls)}",
    }
    untested = [f"{claim}: needs {need}." for claim, need in needs.items() if claim not in tested]
    return [*tables, *([Notes("Claims not tested", untested)] if untested else [])]


def _table(board: Board, contrasts: list[Contrast]) -> Table:
    cells = {id(cell): cell for each in contrasts for cell in each.cells}
    accuracies = resample_rows(cell for cell in cells.values() if cell.has_score)
    columns = [
        Column("Comparison", numeric=False),
        *map(
            Column,
            ("Difference", f"{1 - LEVEL:.0%} interval", "Over solvers", "Tasks", "For", "Against"),
        ),
        Column("Verdict", numeric=False),
    ]
    notes = [
        "Points of accuracy on paired draws, averaged over solvers and tasks.",
        "Over solvers: the least and the greatest difference of any one solver.",
        "Intervals resample test rows and draws. For, against: tasks whose own interval decides.",
    ]
    if any(contrast.claim == FALLS_PAST_BOUND for contrast in contrasts):
        notes.append("For ε: the largest value within the bound, less the mean of those beyond it.")
        notes.append("The paper compares ε, a limit on each coordinate, with a Euclidean bound.")
    rows = [Row([TableCell(c.label), *_judged(c, accuracies)], c.claim) for c in contrasts]
    return with_legend(Table(f"Claims: {board.title}", columns, rows, notes))


def _judged(contrast: Contrast, accuracies: dict[int, Resampled]) -> list[TableCell]:
    def mean(side: list[Result]) -> Resampled:
        return np.asarray(np.mean([accuracies[id(cell)] for cell in side], axis=0))

    tasks = [
        {
            draw: mean(first) - mean(second)
            for draw, (first, second) in draws.items()
            if all(id(cell) in accuracies for cell in (*first, *second))
        }
        for draws in contrast.tasks
    ]
    tasks = [draws for draws in tasks if len(draws) > 1]
    if not tasks:
        return [*[NOTHING] * 6, TableCell("not tested: needs two draws with their predictions")]
    whole = sum(map(len, tasks)) == sum(map(len, contrast.tasks))
    mark = mark_of(cell.record for cell in contrast.cells if cell.record) + (
        "" if whole else INCOMPLETE
    )
    overall, each = interval(tasks), [interval([draws]) for draws in tasks]
    counts = [
        len(tasks),
        sum(found.low > ROUNDING for found in each),
        sum(found.high < -ROUNDING for found in each),
    ]
    verdict = "undecided"
    if overall.low > ROUNDING or overall.high < -ROUNDING:
        verdict = "holds" if overall.estimate > 0 else "contradicted"
    return [
        TableCell(signed(overall.estimate), overall.estimate, mark=mark),
        TableCell(f"{signed(overall.low)} to {signed(overall.high)}", overall.low),
        _solver_range(contrast, accuracies),
        *(TableCell(str(count), count) for count in counts),
        TableCell(verdict),
    ]


def _solver_range(contrast: Contrast, accuracies: dict[int, Resampled]) -> TableCell:
    """On the draws that the claim's mean is over."""
    if contrast.solvers < 2:
        return NOTHING

    def scores(side: list[Result]) -> Resampled:
        return np.array([accuracies[id(cell)][0] for cell in side])

    means = []
    for task in contrast.tasks:
        gaps = [
            scores(first) - scores(second)
            for first, second in task.values()
            if all(id(cell) in accuracies for cell in (*first, *second))
        ]
        means += [np.mean(gaps, axis=0)] if len(gaps) > 1 else []
    low, *_, high = sorted(np.mean(means, axis=0).tolist())
    return TableCell(f"{signed(low)} to {signed(high)}", low)
