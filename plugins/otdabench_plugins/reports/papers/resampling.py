"""Intervals for a difference in accuracy, from resampling both the draws and the test rows."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from otdabench.report.statistics import LEVEL, Draw, resampler, t_quantile
from otdabench.results.loading import Result

RESAMPLES = 2000
_RESAMPLES_AT_ONCE = 100
_NORMAL_QUANTILE = NormalDist().inv_cdf(1 - LEVEL / 2)

Resampled = NDArray[np.float64]
"""A number on the test rows as they are, then on each resample of them."""


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def resample_rows(cells: Iterable[Result]) -> dict[int, Resampled]:
    """The accuracy of each cell that has its predictions, by the cell's `id`.

    Cells scored on the same rows get the same resamples, which keeps their differences paired.
    """
    correct: dict[tuple[str, bytes], dict[int, NDArray[np.bool_]]] = defaultdict(dict)
    for cell in cells:
        predictions = cell.predictions()
        if predictions is not None:
            predicted, true = predictions.predicted, predictions.true
            rows = cell.entry.identity.target, true.astype(np.int64).tobytes()
            correct[rows][id(cell)] = predicted == true
    accuracies: dict[int, Resampled] = {}
    for rows, by_cell in correct.items():
        hits = np.array(list(by_cell.values()), dtype=np.float32)
        count = hits.shape[1]
        random = resampler(*rows)
        # Whole numbers below 2²⁴ add exactly in float32, so every machine gets the same sums.
        sums = [hits.sum(axis=1, keepdims=True)]
        for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
            picks = random.integers(count, size=(_RESAMPLES_AT_ONCE, count))
            weights = np.array([np.bincount(each, minlength=count) for each in picks], np.float32)
            sums.append(hits @ weights.T)
        accuracies.update(
            zip(by_cell, np.hstack(sums, dtype=np.float64) * 100 / count, strict=True)
        )
    return accuracies


def interval(tasks: Sequence[Mapping[Draw, Resampled]]) -> Interval:
    """Of a difference's mean over tasks and draws. Each task has it for two or more draws."""
    total = np.zeros(1 + RESAMPLES)
    for by_draw in tasks:
        centre = np.mean([by_draw[draw] for draw in sorted(by_draw)], axis=0)
        total += centre
        # Draws that share a seed are redrawn together, and so are those of one source model.
        for factor in Draw._fields:
            levels: dict[int, list[Resampled]] = defaultdict(list)
            for draw, values in sorted(by_draw.items()):
                levels[getattr(draw, factor)].append(values[1:])
            if len(levels) > 1:
                total[1:] += _redrawn(levels, centre[1:], factor)
    estimate = float(total[0]) / len(tasks)
    reach = _NORMAL_QUANTILE * float(total[1:].std()) / len(tasks)
    return Interval(estimate, estimate - reach, estimate + reach)


def _redrawn(levels: Mapping[int, list[Resampled]], centre: Resampled, factor: str) -> Resampled:
    """How far each resample of a factor's levels moves the mean."""
    means = np.array([np.mean(levels[level], axis=0) for level in sorted(levels)])
    count = len(means)
    # One seed gives tasks with one target the same labelled rows, so all tasks get the same picks.
    random = resampler(sorted(levels)) if factor == "seed" else resampler(factor, sorted(levels))
    picks = random.integers(count, size=(count, RESAMPLES))
    # Resampling a few draws understates their noise. This widens it to Student's interval.
    widening = math.sqrt(count / (count - 1)) * t_quantile(count - 1) / _NORMAL_QUANTILE
    return np.asarray(widening * (np.take_along_axis(means, picks, axis=0).mean(axis=0) - centre))
