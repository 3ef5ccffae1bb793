"""Accuracy as a curve: against a swept option, and against shots."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from statistics import fmean, median

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pydantic import JsonValue

from otdabench.report.boards import Board, Item, spec_key
from otdabench.report.series import Series
from otdabench.report.statistics import Scores, deviation
from otdabench.report.text import Options, option_text, unique_labels
from otdabench_plugins.reports.figures.plotting import (
    GREY,
    Drawing,
    Legend,
    Look,
    axis_label,
    left_out,
    looks,
    method_looks,
    panels,
    plain_ticks,
    ring,
    text,
)
from otdabench_plugins.reports.sweeps import Sweep, find_sweeps

_WIDE_RANGE = 20
_FICTION_LOOK = {"color": GREY, "linestyle": ":", "linewidth": 1.2}


def against_options(board: Board) -> Iterator[Drawing]:
    # A generator's options are in its own units, so each generator has its own figure.
    figures: dict[str, list[Sweep]] = defaultdict(list)
    for sweep in find_sweeps(board):
        owner = f"{sweep.generator} " if sweep.generator else ""
        figures[owner + sweep.option.replace("generator.", "")].append(sweep)
    tasks = board.scored_tasks()
    for name, sweeps in figures.items():
        figure, axes = panels(board.title, [task.label for task in tasks])
        legend: Legend = {}
        extras: Legend = {}
        for panel, task in zip(axes, tasks, strict=True):
            _sweep_panel(panel, board, task, sweeps, legend, extras)
        yield Drawing(f"sweep {name} {board.title}", figure, legend | extras)


def against_shots(boards: list[Board]) -> Iterator[Drawing]:
    families: dict[Hashable, list[Board]] = defaultdict(list)
    for board in boards:
        if board.scored_tasks():
            families[board.setting._replace(shots=0)].append(board)
    for family in families.values():
        scored = [task for board in family for task in board.scored_tasks()]
        tasks = [task for task in dict.fromkeys(scored) if scored.count(task) > 1]
        if not tasks:
            continue
        styles = method_looks(family)
        shots = sorted(board.setting.shots for board in family)
        figure, axes = panels(family[0].title_without("shots"), [task.label for task in tasks])
        legend: Legend = {}
        extras: Legend = {}
        for panel, task in zip(axes, tasks, strict=True):
            panel.set_xscale("symlog", linthresh=1, linscale=0.3)
            for method, look in styles.items():
                points = [(float(b.setting.shots), b.at(method, task)) for b in family]
                if line := _accuracy(panel, points, look, extras, shade=0.6 / len(styles)):
                    legend[method.label] = line
            panel.set_xticks(shots, map(str, shots))
            panel.minorticks_off()
            panel.set(xlabel="Labelled rows a class", ylabel=axis_label(family[0].metric))
        yield Drawing(f"shots {family[0].title_without('shots')}", figure, legend | extras)


def _sweep_panel(
    panel: Axes, board: Board, task: Item, sweeps: list[Sweep], legend: Legend, extras: Legend
) -> None:
    series = {method: board.at(method, task) for sweep in sweeps for method in sweep.points}
    bounds = {
        name: list(by_draw.values()) for name, by_draw in sweeps[0].bounds(series.values()).items()
    }
    xs = _place_points(panel, sweeps, [median(found) for found in bounds.values()])
    fictions = set()
    for sweep, look in zip(sweeps, looks(len(sweeps)), strict=True):
        points = [(xs[method], series[method]) for method in sweep.points]
        if line := _accuracy(panel, points, look, extras):
            legend[sweep.label] = line
        generators = frozenset(spec_key(method.entry.identity.generator) for method in sweep.points)
        if sweep.generator and board.metric.name == "accuracy" and generators not in fictions:
            fictions.add(generators)
            found = [(x, d.measure(lambda r: r.metrics.get("fiction_accuracy"))) for x, d in points]
            if line := _curve(panel, found, _FICTION_LOOK):
                extras["accuracy on the fiction"] = line
    for (name, values), dashes in zip(bounds.items(), (":", "-."), strict=False):
        panel.axvspan(min(values), max(values), color="black", alpha=0.06, linewidth=0)
        extras[name] = panel.axvline(median(values), color="black", linewidth=0.7, linestyle=dashes)
    panel.set(xlabel=text(sweeps[0].name), ylabel=axis_label(board.metric))
    if panel.get_xscale() != "linear":
        plain_ticks(panel.xaxis)


def _place_points(panel: Axes, sweeps: list[Sweep], bounds: list[float]) -> dict[Item, float]:
    """Set up the axis, and place each point on it: by its number, or in turn if any has none."""
    bound = bounds[0] if bounds else None
    found = {method: sweep.position(method, bound) for sweep in sweeps for method in sweep.points}
    numbers = {method: x for method, x in found.items() if x is not None}
    if len(numbers) < len(found):
        words = unique_labels(
            {m: _word(value) for each in sweeps for m, value in each.points.items()}
        )
        order = list(dict.fromkeys(words.values()))
        panel.set_xticks(range(len(order)), [text(word, 16) for word in order])
        return {method: order.index(word) for method, word in words.items()}
    values = [*numbers.values(), *bounds]
    least = min((value for value in values if value > 0), default=0)
    if least and min(values) >= 0 and max(values) > _WIDE_RANGE * least:
        if min(values):
            panel.set_xscale("log")
        else:
            panel.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(least)), linscale=0.5)
    return numbers


def _word(value: JsonValue) -> tuple[str, Options]:
    """An option that is itself a plugin goes by the plugin's name."""
    match value:
        case {"use": str(name), "options": dict(options)}:
            return name, options
    return option_text(value), {}


def _accuracy(
    panel: Axes, points: list[tuple[float, Series]], look: Look, extras: Legend, shade: float = 0.1
) -> Line2D | None:
    for x, draws in points:
        if draws.cells and not draws.complete:
            left_out(extras)
        elif draws.complete and draws.mark:
            ring(panel, x, draws.mean, extras)
    return _curve(panel, [(x, draws.scores) for x, draws in points if draws.complete], look, shade)


def _curve(
    panel: Axes, points: Sequence[tuple[float, Scores]], look: Look, shade: float = 0.1
) -> Line2D | None:
    """Means, in a band of one standard deviation."""
    found = sorted(((x, scores) for x, scores in points if scores), key=lambda point: point[0])
    if not found:
        return None
    xs, means = [x for x, _ in found], [fmean(scores.values()) for _, scores in found]
    spreads = [deviation(scores) for _, scores in found]
    low, high = ([m + sign * s for m, s in zip(means, spreads, strict=True)] for sign in (-1, 1))
    panel.fill_between(xs, low, high, color=look["color"], alpha=min(shade, 0.1), linewidth=0)
    return panel.plot(xs, means, **look)[0]
