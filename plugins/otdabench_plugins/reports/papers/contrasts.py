"""The cells that each claim compares. No method is picked by its score on test rows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from otdabench.report.boards import Board, Item, generator_labels, spec_key
from otdabench.report.statistics import Draw
from otdabench.report.text import counted
from otdabench.results.loading import Result
from otdabench_plugins.reports.leaderboard.grids import ORACLE, grids
from otdabench_plugins.reports.papers.literature import literature
from otdabench_plugins.reports.sweeps import Sweep, find_sweeps

BEATS_CLASSIC = "The fiction beats classic OT"
BEATS_NO_ADAPTATION = "The fiction beats no adaptation"
FALLS_PAST_BOUND = "Accuracy falls once ε passes the bound"
BEATS_CONTROLS = "The fiction beats the controls"

Sides = tuple[list[Result], list[Result]]
"""Cells of one draw. A claim says that the first side has the higher mean."""


@dataclass(frozen=True)
class Contrast:
    claim: str
    label: str
    tasks: list[dict[Draw, Sides]]
    """For each task, by draw."""

    solvers: int = 1
    """The first side has a cell for each. The second has one too, or one for all."""

    @property
    def cells(self) -> list[Result]:
        return [cell for task in self.tasks for a, b in task.values() for cell in (*a, *b)]


def find_contrasts(board: Board) -> Iterator[Contrast]:
    roles, labels = literature().roles, generator_labels(board)
    fictions: dict[str, list[Item]] = defaultdict(list)
    classics: dict[str, list[Item]] = defaultdict(list)
    baselines: dict[str, list[Item]] = defaultdict(list)
    settled = [g for g in grids(board) if g.choice.point and g.choice.criterion != ORACLE]
    selected = {grid.choice.point for grid in settled}
    rejected = {point for grid in settled for point in grid.points} - selected
    for method in board.methods:
        cell = method.entry.identity
        if method in rejected:
            continue
        if cell.baseline:
            baselines[cell.baseline.use].append(method)
        elif cell.generator and cell.generator.use not in roles.other_generators_without_fiction:
            kind = classics if cell.generator.use == roles.classic_generator else fictions
            kind[labels[spec_key(cell.generator)]].append(method)

    for (fiction, methods), (classic, rivals) in product(fictions.items(), classics.items()):
        pairs = {method: rival for method in methods if (rival := _match(method, rivals, selected))}
        label = f"{fiction} − {classic}, {counted(len(pairs), 'solver')}"
        tasks = _on_shared_draws(board, [*pairs], [*pairs.values()])
        yield Contrast(BEATS_CLASSIC, label, tasks, len(pairs))
    yield from _against(board, BEATS_NO_ADAPTATION, fictions, baselines[roles.no_adaptation])
    for sweep in find_sweeps(board):
        yield from _across_bounds(board, sweep)
    controls = [method for name in roles.controls for method in baselines[name]]
    yield from _against(board, BEATS_CONTROLS, fictions, controls)


def _match(method: Item, rivals: list[Item], selected: set[Item | None]) -> Item | None:
    """The rival with the same solver and options, or with those that validation chose for each."""
    solver = method.entry.identity.solver
    tuned = None
    for rival in rivals:
        other = rival.entry.identity.solver
        if other == solver:
            return rival
        if solver and other and other.use == solver.use and {method, rival} <= selected:
            tuned = rival
    return tuned


def _against(
    board: Board, claim: str, fictions: dict[str, list[Item]], baselines: list[Item]
) -> Iterator[Contrast]:
    for fiction, methods in fictions.items():
        for baseline in baselines:
            label = f"{fiction} − {baseline.label}, {counted(len(methods), 'solver')}"
            yield Contrast(claim, label, _on_shared_draws(board, methods, [baseline]), len(methods))


def _on_shared_draws(board: Board, ours: list[Item], theirs: list[Item]) -> list[dict[Draw, Sides]]:
    tasks = []
    for task in board.tasks if ours else []:
        first, second = ([board.at(m, task).cells for m in side] for side in (ours, theirs))
        shared = set(board.at(ours[0], task).distinct).intersection(*first, *second)
        tasks.append({s: ([c[s] for c in first], [c[s] for c in second]) for s in sorted(shared)})
    return tasks


def _across_bounds(board: Board, sweep: Sweep) -> list[Contrast]:
    """In each draw, the largest value within that draw's bound, against all beyond it."""
    readings: dict[str, list[dict[Draw, Sides]]] = defaultdict(list)
    for task in board.tasks:
        series = {method: board.at(method, task) for method in sweep.points}
        bounds = sweep.bounds(series.values())
        for name, by_draw in bounds.items():
            readings[name].append({})
            for draw, bound in by_draw.items():
                auto = next(iter(bounds.values())).get(draw)
                points = [
                    (value, draws.cells[draw])
                    for method, draws in series.items()
                    if draw in draws.cells and (value := sweep.position(method, auto)) is not None
                ]
                points.sort(key=lambda point: point[0])
                within = [cell for value, cell in points if value <= bound]
                if 0 < len(within) < len(points):
                    beyond = [cell for _, cell in points[len(within) :]]
                    readings[name][-1][draw] = (within[-1:], beyond)
    return [
        Contrast(FALLS_PAST_BOUND, f"{sweep.label}, {name}", tasks)
        for name, tasks in readings.items()
    ]
