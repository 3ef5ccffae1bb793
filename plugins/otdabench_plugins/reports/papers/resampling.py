"""Intervals for a difference in accuracy, from resampling both the draws and the test rows."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from otdabench.hashing import derive_seed
from otdabench.report.statistics import LEVEL, t_quantile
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


def resample_rows(cells: Iterable[Result]) -> dict[str, Resampled]:
    """The accuracy of each cell that has its predictions, by key.

    Cells scored on the same rows get the same resamples, which keeps their differences paired.
    """
    correct: dict[tuple[str, bytes], dict[str, NDArray[np.bool_]]] = defaultdict(dict)
    for cell in cells:
        predictions = cell.store.predictions(cell.entry.key)
        if predictions is not None:
            predicted, true = predictions
            rows = cell.entry.identity.target, true.astype(np.int64).tobytes()
            correct[rows][cell.entry.key] = predicted == true
    accuracies: dict[str, Resampled] = {}
    for rows, by_key in correct.items():
        hits = np.array(list(by_key.values()), dtype=np.float32)
        count = hits.shape[1]
        random = np.random.default_rng(derive_seed(*rows))
        # Whole numbers below 2²⁴ add exactly in float32, so every machine gets the same sums.
        sums = [hits.sum(axis=1, keepdims=True)]
        for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
            picks = random.integers(count, size=(_RESAMPLES_AT_ONCE, count))
            weights = np.array([np.bincount(each, minlength=count) for each in picks], np.float32)
            sums.append(hits @ weights.T)
        accuracies.update(zip(by_key, np.hstack(sums, dtype=np.float64) * 100 / count, strict=True))
    return accuracies


def interval(tasks: Sequence[Mapping[int, Resampled]]) -> Interval:
    """Of a difference's mean over tasks and draws. Each task has it for two or more seeds."""
    total = np.zeros(1 + RESAMPLES)
    for by_seed in tasks:
        seeds = sorted(by_seed)
        values, count = np.array([by_seed[seed] for seed in seeds]), len(seeds)
        # One seed gives tasks with one target the same labelled rows, so they are redrawn together.
        picks = np.random.default_rng(derive_seed(seeds)).integers(count, size=(count, RESAMPLES))
        centre = values.mean(axis=0)
        redrawn = np.take_along_axis(values[:, 1:], picks, axis=0).mean(axis=0)
        # Resampling a few draws understates their noise. This widens it to Student's interval.
        widening = math.sqrt(count / (count - 1)) * t_quantile(count) / _NORMAL_QUANTILE
        centre[1:] += widening * (redrawn - centre[1:])
        total += centre
    estimate = float(total[0]) / len(tasks)
    reach = _NORMAL_QUANTILE * float(total[1:].std()) / len(tasks)
    return Interval(estimate, estimate - reach, estimate + reach)
