"""How many times faster each solver is than its rival."""

from collections import defaultdict
from collections.abc import Hashable

from otdabench.report.boards import Board, spec_key
from otdabench.report.document import NOTHING, Column, Row, Table, TableCell, grouped
from otdabench.report.series import mark_of
from otdabench.report.text import listed, significant
from otdabench_plugins.reports.solver_pairs import (
    SIZES,
    SolverPair,
    find_pairs,
    solve_time,
    solver_labels,
    unequal_options,
)


def speedup_tables(boards: list[Board]) -> list[Table]:
    return [_table(where, pairs) for where, pairs in find_pairs(boards).items()]


def _table(where: str, pairs: list[SolverPair]) -> Table:
    labels = solver_labels(pairs)
    solvers = {(spec_key(pair.solver), spec_key(pair.rival)): pair for pair in pairs}
    problems: dict[Hashable, dict[Hashable, SolverPair]] = defaultdict(dict)
    for pair in pairs:
        problems[pair.problem, pair.size][spec_key(pair.solver), spec_key(pair.rival)] = pair
    rows = []
    for by_solvers in problems.values():
        first = next(iter(by_solvers.values()))
        cells = [
            TableCell(first.problem[1]),
            *(TableCell(f"{size:,}", size) for size in first.size),
            *(_ratio(by_solvers[key]) if key in by_solvers else NOTHING for key in solvers),
        ]
        rows.append(Row(cells, first.problem[0]))
    columns = [
        Column("Task", numeric=False),
        *(Column(name.capitalize()) for name in SIZES),
        *(Column(labels[solver]) for solver, _ in solvers),
    ]
    notes = [
        "The rival's time over the solver's, from features to mapped rows; medians over the draws.",
        f"Rivals: {listed((labels[rival] for _, rival in solvers), most=len(solvers))}.",
    ]
    for (solver, _), pair in solvers.items():
        if unequal := unequal_options(pair.solver, pair.rival):
            notes.append(f"{labels[solver]} and its rival differ: {'; '.join(unequal)}.")
    table = Table(f"Speed-up: {where}", columns, grouped(rows, lambda row: row.group), notes)
    if table.marks():
        notes.append("† The rival did not converge in that time.")
    return table


def _ratio(pair: SolverPair) -> TableCell:
    if mark_of(pair.ours):
        return TableCell("unconverged")  # Being first counts for nothing without the answer.
    if not pair.theirs:
        return TableCell(f"rival {pair.absence}") if pair.absence != NOTHING.text else NOTHING
    ratio = solve_time(pair.theirs) / solve_time(pair.ours)
    return TableCell(f"{significant(ratio)}×", ratio, mark=mark_of(pair.theirs))
