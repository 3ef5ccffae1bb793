"""What all figures share: their style, panels and legend."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib import font_manager, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import otdabench as ob
from otdabench.report.boards import Board, Item
from otdabench.report.text import code_point, one_line

# Okabe and Ito's colours, which colour-blind readers can tell apart, and four of Tol's.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"),
    *("#882255", "#999933", "#332288", "#117733"),
)
GREY = "#6b7280"
_MARKERS = "os^DvP*X<>"
_FILLS = ("full", "left", "bottom", "right", "top")
_DASHES = ("-", "--", "-.")
HOLLOW: dict[str, Any] = {"markerfacecolor": "white"}

_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "figure.titlesize": 9,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e5e7eb",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 5,
    "lines.markeredgewidth": 0.5,
    "text.parse_math": False,
    "pdf.fonttype": 42,
}
_PANEL_INCHES = (3.0, 2.5)
_MAX_PANELS_ACROSS = 3
_LONGEST_LABEL = 200

Legend = dict[str, Artist]
Look = dict[str, Any]


class Drawing(NamedTuple):
    name: str
    figure: Figure
    legend: Legend


def finished(drawings: Iterator[Drawing]) -> Iterator[tuple[str, Figure]]:
    """Each figure with its legend. Until the last is saved, our style overrides a matplotlibrc."""
    with matplotlib.style.context(["default", _STYLE]):
        for name, figure, legend in drawings:
            _add_legend(figure, legend)
            yield name, figure


def text(label: str, width: int = 40) -> str:
    """A label, wrapped, with a code for each character that the font lacks."""
    label = one_line(label)
    label = label if len(label) <= _LONGEST_LABEL else label[:_LONGEST_LABEL] + "…"
    known = "".join(c if ord(c) in _glyphs() else code_point(c) for c in label)
    return textwrap.fill(known, width, break_on_hyphens=False)


def looks(count: int) -> list[Look]:
    """A style for each of several things. Markers, fills and dashes tell them apart in grey."""
    return [
        {
            "color": _COLOURS[n % len(_COLOURS)],
            "marker": _MARKERS[n % len(_MARKERS)],
            "fillstyle": _FILLS[n // len(_MARKERS) % len(_FILLS)],
            "markerfacecoloralt": "white",
            "linestyle": _DASHES[n % len(_DASHES)],
        }
        for n in range(count)
    ]


def method_looks(boards: Iterable[Board]) -> dict[Item, Look]:
    """A style for every method of the boards, so that it looks the same in each figure."""
    methods = list(dict.fromkeys(method for board in boards for method in board.methods))
    return dict(zip(methods, looks(len(methods)), strict=True))


def axis_label(metric: ob.Metric, suffix: str = "") -> str:
    return text(metric.label + suffix + (f" ({metric.unit})" if metric.unit else ""))


def panels(title: str, names: Sequence[str], scale: float = 1.0) -> tuple[Figure, list[Axes]]:
    """A figure with a titled panel for each name."""
    down = math.ceil(len(names) / _MAX_PANELS_ACROSS)
    across = math.ceil(len(names) / down)
    width, height = (scale * inches for inches in _PANEL_INCHES)
    figure = Figure((across * width, down * height + 0.25), layout="constrained")
    figure.suptitle(text(title, int(15 * across * width)))
    axes = [figure.add_subplot(down, across, n + 1) for n in range(len(names))]
    for panel, name in zip(axes, names, strict=True):
        panel.set_title(text(name))
    return figure, axes


def plain_ticks(axis: Axis) -> None:
    """Label a logarithmic axis with ordinary numbers."""
    low, high = axis.get_view_interval()
    if axis.get_scale() == "log":
        decades = math.log10(high / low)
        steps = (1.0,) if decades > 2 else (1.0, 2.0, 5.0)
        axis.set_major_locator(
            ticker.LogLocator(subs=steps) if decades > 0.9 else ticker.MaxNLocator(4)
        )
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def ring(panel: Axes, x: float, y: float, legend: Legend) -> None:
    """Mark a point that includes unconverged cells."""
    drawn = panel.plot(x, y, "o", color=GREY, fillstyle="none", markersize=9, markeredgewidth=0.6)
    legend.setdefault("unconverged", drawn[0])


def left_out(legend: Legend) -> None:
    legend["Points that lack a score are left out."] = Line2D([], [], linestyle="")


def _add_legend(figure: Figure, legend: Legend) -> None:
    if not legend:
        return
    drawn = figure.legend(
        list(legend.values()),
        ["…"] * len(legend),
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=math.ceil(len(legend) / (figure.get_figheight() * 6.5)),
    )
    # Set afterwards, since a legend takes a leading underscore to mean "leave this out".
    for entry, label in zip(drawn.get_texts(), legend, strict=True):
        entry.set_text(text(label))


@cache
def _glyphs() -> set[int]:
    return set(font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap())
