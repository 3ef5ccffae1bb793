"""Means, intervals and t-tests over draws."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from otdabench.hashing import derive_seed

LEVEL = 0.05
"""Of the tests behind bold type, and of every interval."""

# Equal accuracies can differ by this much once they have been averaged.
ROUNDING = 1e-9


class Draw(NamedTuple):
    """One repetition of an experiment: a training of the source model, and a seed."""

    source_seed: int
    seed: int


Scores = Mapping[Draw, float]


class Estimate(NamedTuple):
    """A mean, its standard error, and the degrees of freedom of that: 0 for a single draw."""

    mean: float
    error: float
    freedom: float

    def reach(self, tail: float = LEVEL / 2) -> float:
        """How far the true mean may lie to one side. By default, half of the 95% interval."""
        return t_quantile(self.freedom, tail) * self.error if self.freedom else math.inf

    @property
    def p(self) -> float:
        """The one-sided p-value of a true mean above 0."""
        from scipy.special import stdtr

        if not self.freedom:
            return 1.0
        if self.error < ROUNDING:
            return 0.0 if self.mean > ROUNDING else 1.0
        return float(stdtr(self.freedom, -self.mean / self.error))


class _Factors(NamedTuple):
    """The two-way analysis of variance of scores over source models and seeds."""

    models: int
    seeds: int
    of_model_means: float
    of_seed_means: float
    residual: float


def estimate(scores: Scores) -> Estimate:
    """The mean. Draws that share a source model, or a seed, are not taken as independent."""
    mean, count = fmean(scores.values()), len(scores)
    if (found := _factors(scores)) is None:
        return Estimate(mean, math.sqrt(_variance(scores.values()) / count), count - 1)
    residual = found.residual / count
    parts = [
        (found.of_model_means / found.models, found.models),
        (found.of_seed_means / found.seeds, found.seeds),
    ]
    variance = residual + sum(max(part - residual, 0) for part, _ in parts)
    # The factor with the fewest levels limits what is known, unless it changes no score at all.
    levels = [n for part, n in parts if math.sqrt(part + residual) > ROUNDING]
    return Estimate(mean, math.sqrt(variance), min(levels, default=count) - 1)


def deviation(scores: Scores) -> float:
    """The standard deviation of one draw, with both a new source model and a new seed."""
    if (found := _factors(scores)) is None:
        return math.sqrt(_variance(scores.values()))
    residual = found.residual * (1 - 1 / found.models - 1 / found.seeds)
    return math.sqrt(found.of_model_means + found.of_seed_means + residual)


def paired(first: Scores, second: Scores) -> Estimate:
    """The first mean less the second, on the draws that both have."""
    return estimate({draw: first[draw] - second[draw] for draw in first if draw in second})


def unpaired(first: Scores, second: Scores) -> Estimate:
    """The first mean less the second, by Welch's method."""
    a, b = estimate(first), estimate(second)
    error, freedom = math.hypot(a.error, b.error), min(a.freedom, b.freedom)
    if freedom and error > ROUNDING:
        freedom = error**4 / (a.error**4 / a.freedom + b.error**4 / b.freedom)
    return Estimate(a.mean - b.mean, error, freedom)


def leaders(scores: Sequence[Scores], margin: float) -> list[bool]:
    """Which have the highest mean, or tie with it.

    A tie needs evidence: the test finds no gap, and also rules out one of more than `margin`.
    Nothing ties from below a mean that does not.
    """
    means = [fmean(each.values()) for each in scores]
    if not means:
        return []
    top = max(means)
    best = scores[means.index(top)]

    def ties(other: Scores) -> bool:
        gap = (paired if len(best.keys() & other.keys()) > 1 else unpaired)(best, other)
        return gap.p >= LEVEL / 2 and gap.mean + gap.reach(LEVEL) <= margin

    untied = (
        m for each, m in zip(scores, means, strict=True) if top - m > ROUNDING and not ties(each)
    )
    floor = max(untied, default=-math.inf)
    return [mean > floor + ROUNDING or top - mean <= ROUNDING for mean in means]


def ranks(means: Sequence[float]) -> list[float]:
    """1 for the highest. Equal means share their ranks."""
    ordered = sorted(-mean for mean in means)
    return [
        (bisect_left(ordered, -mean - ROUNDING) + 1 + bisect_right(ordered, -mean + ROUNDING)) / 2
        for mean in means
    ]


def t_quantile(freedom: float, tail: float = LEVEL / 2) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - tail))


def resampler(*purpose: object) -> np.random.Generator:
    """Random numbers that depend on `purpose` alone, so that a report repeats its bytes."""
    return np.random.default_rng(derive_seed(*purpose))


def _variance(values: Collection[float]) -> float:
    mean = fmean(values)
    return math.fsum((value - mean) ** 2 for value in values) / max(len(values) - 1, 1)


def _factors(scores: Scores) -> _Factors | None:
    """None unless both the source model and the seed vary."""
    by_model, by_seed = defaultdict(list), defaultdict(list)
    for (model, seed), score in scores.items():
        by_model[model].append(score)
        by_seed[seed].append(score)
    if len(by_model) < 2 or len(by_seed) < 2:
        return None
    models, seeds = ({key: fmean(each) for key, each in by.items()} for by in (by_model, by_seed))
    mean = fmean(scores.values())
    squares = math.fsum((x - models[m] - seeds[s] + mean) ** 2 for (m, s), x in scores.items())
    residual = squares / max(len(scores) - len(models) - len(seeds) + 1, 1)
    of_models, of_seeds = _variance(models.values()), _variance(seeds.values())
    return _Factors(len(models), len(seeds), of_models, of_seeds, residual)
