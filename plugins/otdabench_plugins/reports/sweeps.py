"""Methods that differ in one swept option alone."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import JsonValue

from otdabench.report.boards import METHOD_PARTS, Board, Item, options_of
from otdabench.report.series import Series
from otdabench.report.statistics import Draw
from otdabench.report.text import Options, unique_labels


@dataclass(frozen=True)
class Sweep:
    option: str
    """Such as `generator.epsilon`."""

    label: str
    points: dict[Item, JsonValue]

    @property
    def name(self) -> str:
        return self.option.partition(".")[2]

    @property
    def generator(self) -> str | None:
        """Its name, if the option is the generator's."""
        spec = next(iter(self.points)).entry.identity.generator
        return spec.use if spec and self.option.startswith("generator.") else None

    def bounds(self, series: Iterable[Series]) -> dict[str, dict[Draw, float]]:
        """By name and draw. The first is in the option's units, so the lemma covers what is below.

        The first paper holds ε against the Euclidean bound, although its ε limits each coordinate.
        Where the two differ, that reading comes second.
        """
        metrics = {draw: r.metrics for draws in series for draw, r in draws.records.items()}
        own, euclidean = (
            {draw: found[name] for draw, found in sorted(metrics.items()) if name in found}
            for name in (f"{self.name}_bound", "lemma_bound")
        )
        bounds = {"the lemma's bound": own} if own else {}
        if any(not math.isclose(own[s], euclidean.get(s, own[s]), rel_tol=1e-3) for s in own):
            bounds["the bound as the paper reads it"] = euclidean
        return bounds

    def position(self, method: Item, bound: float | None) -> float | None:
        """The option as a number. The word `auto` stands for the bound."""
        value = self.points[method]
        if isinstance(value, int | float) and not isinstance(value, bool):
            return value
        return bound if value == "auto" else None


def find_sweeps(board: Board) -> list[Sweep]:
    swept = dict.fromkeys(option for m in board.methods for option in board.entry(m).swept)
    return [sweep for option in swept for sweep in _along(board, option)]


def _along(board: Board, option: str) -> list[Sweep]:
    points: dict[str, dict[Item, JsonValue]] = defaultdict(dict)
    named: dict[str, tuple[str, Options]] = {}
    for method in board.methods:
        rest = options_of(method.entry.identity, METHOD_PARTS)
        if option in rest:
            value = rest.pop(option)
            key = json.dumps(rest, sort_keys=True)
            points[key][method] = value
            named[key] = (" + ".join(str(rest[p]) for p in METHOD_PARTS if p in rest), rest)
    labels = unique_labels({key: named[key] for key in points if len(points[key]) > 1})
    return [Sweep(option, label, points[key]) for key, label in labels.items()]
