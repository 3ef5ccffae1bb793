"""Solve time against the size of the problem, for solvers and their rivals."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from otdabench.report.boards import Board, spec_key
from otdabench.report.series import mark_of
from otdabench_plugins.reports.figures.plotting import (
    HOLLOW,
    Drawing,
    Legend,
    Look,
    looks,
    panels,
    plain_ticks,
    ring,
)
from otdabench_plugins.reports.solver_pairs import (
    SIZES,
    SolverPair,
    find_pairs,
    solve_time,
    solver_labels,
)

# Sizes this close are one size: labelled rows add to `rows`, and classes round `anchors`.
_SAME_SIZE = 1.15


def scaling_plots(boards: list[Board]) -> Iterator[Drawing]:
    for where, pairs in find_pairs(boards).items():
        slices = {n: found for n in range(len(SIZES)) if (found := _longest_slice(pairs, n))}
        if not slices:
            continue
        labels = solver_labels(pairs)
        solvers = list(dict.fromkeys(spec_key(pair.solver) for pair in pairs))
        styles = dict(zip(solvers, looks(len(solvers)), strict=True))
        figure, axes = panels(where, [_held_sizes(found, n) for n, found in slices.items()])
        legend: Legend = {}
        extras: Legend = {}
        for panel, (axis, found) in zip(axes, slices.items(), strict=True):
            for solver, look in styles.items():
                own = [pair for pair in found if spec_key(pair.solver) == solver]
                own.sort(key=lambda pair: pair.size[axis])
                ours: Look = {**look, "linestyle": "-"}
                theirs: Look = {**look, **HOLLOW, "linestyle": "--"}
                for runs, style in (
                    ([(pair.solver, pair.size[axis], pair.ours) for pair in own], ours),
                    ([(r.rival, r.size[axis], r.theirs) for r in own if r.theirs], theirs),
                ):
                    points = [(size, solve_time(records)) for _, size, records in runs]
                    if points:
                        line = panel.plot(*zip(*points, strict=True), **style)[0]
                        legend.setdefault(labels[spec_key(runs[0][0])], line)
                    for (_, _, records), point in zip(runs, points, strict=True):
                        if mark_of(records):
                            ring(panel, *point, extras)
            panel.set(xscale="log", yscale="log", xlabel=SIZES[axis].capitalize(), ylabel="Seconds")
            plain_ticks(panel.xaxis)
            plain_ticks(panel.yaxis)
        yield Drawing(f"scaling {where}", figure, legend | extras)


def _longest_slice(pairs: list[SolverPair], axis: int) -> list[SolverPair]:
    """The pairs with the most sizes along `axis` while the others stand still, and are large."""
    slices: dict[Hashable, list[SolverPair]] = defaultdict(list)
    for centre in dict.fromkeys(pair.size for pair in pairs):
        for pair in pairs:
            held = [
                sizes for n, sizes in enumerate(zip(pair.size, centre, strict=True)) if n != axis
            ]
            if all(max(sizes) <= _SAME_SIZE * min(sizes) for sizes in held):
                slices[centre, pair.generator].append(pair)
    longest = max(
        slices.values(),
        key=lambda found: (len({pair.size[axis] for pair in found}), found[-1].size),
    )
    sizes = [pair.size[axis] for pair in longest]
    return longest if max(sizes) > _SAME_SIZE * min(sizes) > 0 else []


def _held_sizes(pairs: list[SolverPair], axis: int) -> str:
    spans = [
        sorted({min(sizes), max(sizes)}) for sizes in zip(*(r.size for r in pairs), strict=True)
    ]
    return ", ".join(
        f"{'–'.join(f'{size:,}' for size in span)} {name}"
        for n, (name, span) in enumerate(zip(SIZES, spans, strict=True))
        if n != axis
    )
