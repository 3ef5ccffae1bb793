"""Timing a solver, within a limit."""

import signal
import time
import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from tests.solvers.objectives import marginal_error

ERROR = 1e-5
"""The summed L1 error of both marginals that every solver is run to."""

_MOST_RUNS = 9
_REPEAT_FOR_SECONDS = 0.5
_SECONDS_FOR_THREADS_TO_REST = 0.12


class OutOfTimeError(BaseException):
    pass


@dataclass(frozen=True)
class Run:
    seconds: float
    plan: object = None
    """None if the solver was stopped, which makes `seconds` a lower bound."""

    name: object = None

    @property
    def is_stopped(self):
        return self.plan is None

    @property
    def tensor(self):
        return self.plan if torch.is_tensor(self.plan) else torch.from_numpy(np.array(self.plan))

    @cached_property
    def error(self):
        return marginal_error(self.tensor)

    @property
    def counts(self):
        """Whether its time says how long an answer of our quality takes."""
        return self.is_stopped or self.error <= 1.1 * ERROR


def run(solve, limit=0):
    """The best of some runs of a quick solver, or the one run of a slow one. 0 is no limit."""
    time.sleep(_SECONDS_FOR_THREADS_TO_REST)  # Another library's may still be spinning.
    best = _once(solve, limit)
    repeats = min(_MOST_RUNS - 1, int(_REPEAT_FOR_SECONDS / best.seconds))
    for _ in range(0 if best.is_stopped else repeats):
        best = min(best, _once(solve, limit), key=lambda each: each.seconds)
    return best


def fastest(solvers, limit):
    """The best of some named solvers. One is stopped once it is well behind one that finished."""
    best = None
    for name, solve in solvers.items():
        found = replace(run(solve, limit), name=name)
        if found.counts:
            limit = min(limit, 1.3 * found.seconds + 0.02)
        best = best_of(best or found, found)
    return best


def best_of(*runs):
    """The quickest that counts, or else the quickest."""
    return min(runs, key=lambda each: (not each.counts, each.seconds))


def _once(solve, limit):
    def stop(*_):
        raise OutOfTimeError

    previous = signal.signal(signal.SIGALRM, stop)
    started = time.perf_counter()
    try:
        signal.setitimer(signal.ITIMER_REAL, limit)
        with warnings.catch_warnings(action="ignore"):
            plan = solve()
        signal.setitimer(signal.ITIMER_REAL, 0)
        return Run(time.perf_counter() - started, plan)
    except OutOfTimeError:
        return Run(limit)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
