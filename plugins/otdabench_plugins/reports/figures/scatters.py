"""Accuracy as points: against time, and against the published number."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from matplotlib.lines import Line2D

from otdabench.report.boards import Board
from otdabench.report.series import UNCONVERGED, mark_of
from otdabench.report.statistics import deviation
from otdabench_plugins.reports.figures.plotting import (
    GREY,
    HOLLOW,
    Drawing,
    Legend,
    Look,
    axis_label,
    left_out,
    method_looks,
    panels,
    plain_ticks,
    ring,
    text,
)
from otdabench_plugins.reports.papers.matching import MARGIN, Match, closest
from otdabench_plugins.reports.times import timed_by_machine, typical

_POINT: Look = {"linestyle": ""}


def against_time(board: Board) -> Iterator[Drawing]:
    tasks = board.scored_tasks()
    styles = method_looks([board])
    for machine, timed in timed_by_machine(board).items():
        points = [
            (method, look, seconds, fmean(board.at(method, task).mean for task in tasks))
            for method, look in styles.items()
            if all((method, t) in timed and board.at(method, t).complete for t in tasks)
            and (seconds := typical([timed[method, t] for t in tasks], lambda r: r.seconds))
        ]
        if not points:
            continue
        figure, (panel,) = panels(board.title, [""], scale=1.35)
        legend: Legend = {}
        extras: Legend = {}
        for method, look, seconds, accuracy in points:
            legend[method.label] = panel.plot(seconds, accuracy, **look | _POINT, markersize=6.5)[0]
            if mark_of(record for task in tasks for record in timed[method, task]):
                ring(panel, seconds, accuracy, extras)
        if len(points) < len(board.methods):
            left_out(extras)
        times = sorted(seconds for _, _, seconds, _ in points)
        best = max if board.metric.higher_is_better else min
        front = [best(a for _, _, seconds, a in points if seconds <= time) for time in times]
        extras["the best in that time"] = panel.step(
            times, front, where="post", color=GREY, linewidth=0.7, linestyle=":", zorder=1
        )[0]
        panel.set(xscale="log", xlabel=text(f"Seconds on {machine}", 60))
        panel.set_ylabel(axis_label(board.metric, "" if len(tasks) == 1 else ", average"))
        plain_ticks(panel.xaxis)
        yield Drawing(f"time {board.title}", figure, legend | extras)


def against_published(matches: list[Match]) -> Iterator[Drawing]:
    by_table: dict[str, list[Match]] = defaultdict(list)
    for match in closest(matches):
        if match.draws.complete and not match.draws.outdated:
            by_table[match.published.reference.table].append(match)
    for table, found in sorted(by_table.items()):
        figure, (panel,) = panels(f"Measured against {table}", [""], scale=1.35)
        styles = method_looks(match.board for match in found)
        legend: Legend = {
            m.method.label: Line2D([], [], **styles[m.method] | _POINT) for m in found
        }
        for match in found:
            scores, look = match.draws.scores, styles[match.method] | _POINT
            x, y = match.published.accuracy, match.draws.mean
            spread = deviation(scores) if len(scores) > 1 else None
            face = HOLLOW if match.differences else {}
            panel.errorbar(x, y, spread, **look | face, elinewidth=0.6, markeredgewidth=0.7)
            if UNCONVERGED in match.draws.mark:
                ring(panel, x, y, legend)
        if any(match.differences for match in found):
            hollow = Line2D([], [], ls="", marker="o", color=GREY, markerfacecolor="white")
            legend["hollow: not comparable"] = hollow
        values = [v for match in found for v in (match.published.accuracy, match.draws.mean)]
        ends = (max(min(values) - 5, 0), min(max(values) + 5, 100))
        low, high = ([end + margin for end in ends] for margin in (-MARGIN, MARGIN))
        legend[f"within {MARGIN:g} points"] = panel.fill_between(
            ends, low, high, color=GREY, alpha=0.15, linewidth=0
        )
        panel.set(xlim=ends, ylim=ends, xlabel="Published (%)", ylabel="Measured (%)")
        yield Drawing(f"published {table}", figure, legend)
