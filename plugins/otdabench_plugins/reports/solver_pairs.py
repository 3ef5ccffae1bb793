"""Solvers, each paired with its rival from another library on the same problem."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from statistics import median

from otdabench.report.boards import Board, Item, generator_labels, spec_key
from otdabench.report.series import Machine, Series
from otdabench.report.statistics import Draw
from otdabench.report.text import differing, option_text, unique_labels
from otdabench.results.records import Record, Spec
from otdabench_plugins.reports.papers.literature import literature

SIZES = ("rows", "anchors", "dimensions")


@dataclass(frozen=True)
class SolverPair:
    """A solver and its rival, on the same draws of one problem."""

    problem: tuple[str, str, str]
    """The backbone with the generator, the task, and the board."""

    generator: str
    """Its plugin's name, which stays the same where an option sets the number of anchors."""

    size: tuple[int, ...]
    solver: Spec
    rival: Spec
    ours: list[Record]
    theirs: list[Record]
    """Empty if the rival has no time, which `absence` then explains."""

    absence: str


def solve_time(records: Iterable[Record]) -> float:
    return median(record.solve_seconds or 0.0 for record in records)


def find_pairs(boards: list[Board]) -> dict[str, list[SolverPair]]:
    """By where they ran: evaluation, device and hardware."""
    pairs: dict[tuple[str, Machine], list[SolverPair]] = defaultdict(list)
    for board in boards:
        generators = generator_labels(board)
        where = f"{board.setting.evaluation}, {board.setting.device}"
        for method, rival in _rivals(board):
            generator = method.entry.identity.generator
            assert generator
            heading = f"{board.backbone.label}, {generators[spec_key(generator)]}"
            for task in board.tasks:
                other = board.at(rival, task)
                rival_runs = _timed(other)
                for machine, runs in _timed(board.at(method, task)).items():
                    theirs = rival_runs.get(machine, {})
                    shared = sorted(runs.keys() & theirs.keys())
                    ours = [runs[draw] for draw in shared or runs]
                    if other.cells:
                        pair = SolverPair(
                            (heading, task.label, board.title),
                            generator.use,
                            tuple(round(median(r.metrics.get(n, 0) for r in ours)) for n in SIZES),
                            _solver(method),
                            _solver(rival),
                            ours,
                            [theirs[draw] for draw in shared],
                            other.absence,
                        )
                        pairs[where, machine].append(pair)
    titles = unique_labels(
        {key: (f"{key[0]}, {key[1]}", {"repeats": key[1].repeats}) for key in pairs}
    )
    return {titles[key]: sorted(found, key=lambda pair: pair.size) for key, found in pairs.items()}


def solver_labels(pairs: list[SolverPair]) -> dict[Hashable, str]:
    specs = [spec for pair in pairs for spec in (pair.solver, pair.rival)]
    return unique_labels({spec_key(spec): (spec.use, spec.options) for spec in specs})


def _rivals(board: Board) -> list[tuple[Item, Item]]:
    """Each solver that has a rival on the same generator, with the rival set up most like it."""
    rivals: dict[Hashable, list[Item]] = defaultdict(list)
    transports = [method for method in board.methods if method.entry.identity.solver]
    for method in transports:
        if ours := literature().rivals.get(_solver(method).use):
            rivals[ours, spec_key(method.entry.identity.generator)].append(method)
    pairs = []
    for method in transports:
        solver = _solver(method)
        if found := rivals.get((solver.use, spec_key(method.entry.identity.generator))):
            unlike = [len(unequal_options(solver, _solver(rival))) for rival in found]
            pairs.append((method, found[unlike.index(min(unlike))]))
    return pairs


def _solver(method: Item) -> Spec:
    assert method.entry.identity.solver
    return method.entry.identity.solver


def unequal_options(solver: Spec, rival: Spec) -> list[str]:
    return [
        f"{name} {option_text(solver.options[name])} against {option_text(rival.options[name])}"
        for name in differing([solver.options, rival.options])
        if name in solver.options and name in rival.options
    ]


def _timed(draws: Series) -> dict[Machine, dict[Draw, Record]]:
    timed: dict[Machine, dict[Draw, Record]] = defaultdict(dict)
    for draw, record in draws.records.items():
        if record.solve_seconds:
            timed[Machine.of(record)][draw] = record
    return timed
