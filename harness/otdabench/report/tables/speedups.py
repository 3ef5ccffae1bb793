"""How many times faster each solver is than its rival."""

from collections import defaultdict
from collections.abc import Hashable

from otdabench.report.boards import Board, spec_key
from otdabench.report.document import NOTHING, Cell, Column, Row, Table, gathered
from otdabench.report.draws import mark_of
from otdabench.report.races import (
    SIZES,
    Race,
    find_races,
    solve_time,
    solver_labels,
    unequal_options,
)
from otdabench.report.wording import listed, significant


def speedup_tables(boards: list[Board]) -> list[Table]:
    return [_table(where, races) for where, races in find_races(boards).items()]


def _table(where: str, races: list[Race]) -> Table:
    labels = solver_labels(races)
    pairs = {(spec_key(race.solver), spec_key(race.rival)): race for race in races}
    problems: dict[Hashable, dict[Hashable, Race]] = defaultdict(dict)
    for race in races:
        problems[race.problem, race.size][spec_key(race.solver), spec_key(race.rival)] = race
    rows = []
    for by_pair in problems.values():
        first = next(iter(by_pair.values()))
        cells = [
            Cell(first.problem[1]),
            *(Cell(f"{size:,}", size) for size in first.size),
            *(_ratio(by_pair[pair]) if pair in by_pair else NOTHING for pair in pairs),
        ]
        rows.append(Row(cells, first.problem[0]))
    columns = [
        Column("Task", numeric=False),
        *(Column(name.capitalize()) for name in SIZES),
        *(Column(labels[solver]) for solver, _ in pairs),
    ]
    notes = [
        "The rival's time over the solver's, from features to mapped rows; medians over the draws.",
        f"Rivals: {listed((labels[rival] for _, rival in pairs), most=len(pairs))}.",
    ]
    for (solver, _), race in pairs.items():
        if unequal := unequal_options(race.solver, race.rival):
            notes.append(f"{labels[solver]} and its rival differ: {'; '.join(unequal)}.")
    table = Table(f"Speed-up: {where}", columns, gathered(rows, lambda row: row.group), notes)
    if table.marks():
        notes.append("† The rival did not converge in that time.")
    return table


def _ratio(race: Race) -> Cell:
    if mark_of(race.ours):
        return Cell("unconverged")  # Being first counts for nothing without the answer.
    if not race.theirs:
        return Cell(f"rival {race.absence}") if race.absence != NOTHING.text else NOTHING
    ratio = solve_time(race.theirs) / solve_time(race.ours)
    return Cell(f"{significant(ratio)}×", ratio, mark=mark_of(race.theirs))
