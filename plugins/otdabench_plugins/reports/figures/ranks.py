"""The critical-difference diagram of Demšar (2006): mean ranks over tasks, and Nemenyi's test."""

import math
from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure
from scipy import stats

from otdabench.report.boards import Board
from otdabench.report.statistics import LEVEL
from otdabench_plugins.reports.figures.plotting import GREY, Drawing, text
from otdabench_plugins.reports.leaderboard.standings import Standings

_MIN_TASKS = _MIN_METHODS = 3
_LINE_INCHES = 0.19
_BAR_LINES = 0.45


def critical_difference(methods: int, tasks: int) -> float:
    """The least gap between two mean ranks that Nemenyi's test finds."""
    quantile = float(stats.studentized_range.ppf(1 - LEVEL, methods, math.inf)) / math.sqrt(2)
    return quantile * math.sqrt(methods * (methods + 1) / (6 * tasks))


def friedman_p(mean_ranks: Sequence[float], tasks: int) -> float:
    """Of the hypothesis that all methods rank alike."""
    count = len(mean_ranks)
    squares = sum((rank - (count + 1) / 2) ** 2 for rank in mean_ranks)
    return float(stats.chi2.sf(12 * tasks / (count * (count + 1)) * squares, count - 1))


def cliques(ordered: Sequence[float], difference: float) -> list[tuple[float, float]]:
    """The ends of each longest run of ranks that lie within `difference`."""
    starts: dict[float, float] = {}
    for rank in ordered:
        near = [other for other in ordered if rank <= other < rank + difference]
        if len(near) > 1:
            starts.setdefault(near[-1], rank)
    return [(start, end) for end, start in starts.items()]


def rank_diagrams(board: Board) -> Iterator[Drawing]:
    standings = Standings(board, board.methods, board.tasks)
    ranked = sorted(standings.ranks.items(), key=lambda item: item[1])
    count, tasks = len(ranked), len(standings.scored)
    if count < _MIN_METHODS or tasks < _MIN_TASKS:
        return
    ranks = [rank for _, rank in ranked]
    difference, p = critical_difference(count, tasks), friedman_p(ranks, tasks)
    # Unless Friedman's test finds a difference at all, no pair is told apart.
    bars = cliques(ranks, difference if p < LEVEL else math.inf)
    half, first_label = math.ceil(count / 2), 1.2 + _BAR_LINES * len(bars)
    lines = first_label + half

    figure = Figure((4.5, _LINE_INCHES * lines))
    panel = figure.add_axes((0, 0, 1, 1))
    panel.set(xlim=(0.8, count + 0.2), ylim=(lines, 0), yticks=[])
    panel.set_xticks(range(1, count + 1, math.ceil(count / 20)))
    panel.xaxis.tick_top()
    panel.grid(False)
    panel.spines[:].set_visible(False)
    panel.spines["top"].set(visible=True, bounds=(1, count))
    for place, (method, rank) in enumerate(ranked):
        is_left = place < half
        edge, line = (0.8, place) if is_left else (count + 0.2, count - 1 - place)
        y = first_label + line
        panel.plot([rank, rank, edge], [0, y, y], color=GREY, linewidth=0.7)
        label = text(f"{method.label} ({rank:.1f})", 200)
        side = "right" if is_left else "left"
        panel.text(edge, y, f" {label} ", ha=side, va="center", fontsize=7.5)
    for place, ends in enumerate(bars):
        y = 0.6 + _BAR_LINES * place
        panel.plot(ends, [y, y], color="black", linewidth=2.2, solid_capstyle="round")
    test = f"Friedman p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}"
    panel.set_title(
        f"{text(f'{board.metric.label}, mean rank over {tasks} tasks: {board.title}', 100)}\n"
        f"{test}. Bars join what Nemenyi's test cannot tell apart (CD = {difference:.1f})."
    )
    yield Drawing(f"ranks {board.title}", figure, {})
