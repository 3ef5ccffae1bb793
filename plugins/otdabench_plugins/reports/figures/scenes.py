"""A cell's target rows, anchors and transport, in two dimensions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from otdabench.report.boards import Board
from otdabench_plugins.reports.figures.plotting import GREY, Drawing, Legend, panels

_MAX_CLASSES_NAMED = 12
_MARKS: dict[str, dict[str, Any]] = {
    "target row": {"marker": "o", "s": 7, "linewidths": 0, "alpha": 0.75},
    "anchor": {"marker": "^", "s": 16, "linewidths": 0.3, "edgecolors": "black"},
    "moved row": {"marker": "x", "s": 10, "linewidths": 0.7},
}

Array = NDArray[Any]


def scenes(boards: list[Board]) -> Iterator[Drawing]:
    for board in boards:
        for (method, task), draws in board.series.items():
            for draw, record in draws.records.items():
                cell = draws.cells[draw]
                scene = cell.store.scene(cell.entry.key)
                if scene is not None:
                    name = f"{task.label}, {method.label}, seed {draw.seed}"
                    name += f", source seed {draw.source_seed}" if draw.source_seed else ""
                    title = f"{name} ({board.title}): {record.accuracy:.1f}% right"
                    yield _draw(scene, f"scene {name} {board.title}", title)


def _draw(scene: dict[str, Array], name: str, title: str) -> Drawing:
    classes = [str(each) for each in scene["classes"]]
    count = len(classes)
    palette = colormaps["tab10"](range(count)) if count <= 10 else _rainbow(count)
    row_colours, anchor_colours = palette[scene["row_labels"]], palette[scene["anchor_labels"]]
    is_fiction = "origins" in scene
    figure, axes = panels(title, ["Target", "Fiction" if is_fiction else "Anchors", "Transport"])
    target, anchors, transport = axes

    _points(target, scene["rows"], row_colours, "target row")
    if is_fiction:
        _moves(anchors, scene["origins"], scene["anchors"], anchor_colours)
        _points(anchors, scene["origins"], anchor_colours, "target row")
    _points(anchors, scene["anchors"], anchor_colours, "anchor")
    _moves(transport, scene["rows"], scene["mapped"], row_colours)
    _points(transport, scene["rows"], row_colours, "target row")
    _points(transport, scene["mapped"], row_colours, "moved row")
    everything = np.concatenate(
        [scene[key] for key in scene.keys() & {"rows", "mapped", "anchors", "origins"}]
    )
    for panel in axes:
        panel.update_datalim(everything)
        panel.autoscale_view()
        panel.set(xticks=[], yticks=[], aspect="equal", adjustable="datalim")
        panel.spines[:].set(visible=True, color="#d1d5db")

    legend: Legend = {
        label: Line2D([], [], ls="", color=GREY, marker=mark["marker"])
        for label, mark in _MARKS.items()
    }
    if count <= _MAX_CLASSES_NAMED:
        for label, colour in zip(classes, palette, strict=True):
            legend[f"class {label}"] = Line2D([], [], ls="", marker="s", color=colour)
    return Drawing(name, figure, legend)


def _rainbow(count: int) -> Array:
    return np.asarray(colormaps["turbo"](np.linspace(0.05, 0.95, count)))


def _points(panel: Axes, points: Array, colours: Array, kind: str) -> None:
    panel.scatter(points[:, 0], points[:, 1], c=colours, zorder=2, **_MARKS[kind])


def _moves(panel: Axes, starts: Array, ends: Array, colours: Array) -> None:
    segments = list(np.stack([starts, ends], axis=1))
    panel.add_collection(LineCollection(segments, colors=colours, linewidths=0.4, alpha=0.35))
