"""Sinkhorn's rivals on a given cost, each in the configuration that is quickest on that cost.

Finding the configuration, compiling it and converting the input are not timed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import ot
import torch
from ott.geometry.geometry import Geometry
from ott.problems.linear.linear_problem import LinearProblem
from ott.solvers.linear.acceleration import Momentum
from ott.solvers.linear.sinkhorn import Sinkhorn

from tests.benchmarks import racing
from tests.benchmarks.racing import ERROR
from tests.benchmarks.rivals import UNLIMITED

MOMENTA = [None, 1.3, 1.5, 1.7, 1.8, 1.9]
"""None is OTT's adaptive momentum."""

_FAILED = racing.Run(np.inf, torch.zeros(1, 1), "fails")


def pot(cost, reg):
    """Plain or stabilised, in either precision, on NumPy or torch."""

    def call(dtype, method, array, slack=1):
        given = [array(each) for each in _given(cost, dtype)]
        # POT stops on the columns' L2 error, and this much of it makes sure of the L1 error.
        threshold = slack * ERROR / cost.shape[1] ** 0.5
        return partial(ot.sinkhorn, *given, reg, method, UNLIMITED, threshold)

    methods, arrays = ["sinkhorn", "sinkhorn_stabilized"], [np.asarray, torch.as_tensor]
    # Float32 may never finish, so float64 goes first and sets the time to beat.
    settings = list(product(["float64", "float32"], methods, arrays))
    best = racing.fastest({each: call(*each) for each in settings}, limit=3600)
    dtype, method, array = best.name
    looser = {slack: call(*best.name, slack) for slack in (1.4, 2, 3)}
    best = racing.best_of(best, racing.fastest(looser, 2 * best.seconds))
    return replace(best, name=f"{method}, {dtype}, {'NumPy' if array is np.asarray else 'torch'}")


def ott(cost, reg):
    """OTT-JAX as it ships, and with `StoredKernel`. Each has the momentum of the fewest steps."""
    for dtype, most in product(["float32", "float64"], [50, 200, 800, 3200]):
        found = [_tuned(cost, reg, "log", dtype, momentum, most) for momentum in MOMENTA]
        if found := sorted(filter(None, found), key=lambda each: each.steps):
            break

    def fastest(*modes):
        tuned = [
            _tuned(cost, reg, *mode, each.momentum, most) for mode in modes for each in found[:2]
        ]
        return racing.best_of(_FAILED, *(each.timed() for each in tuned if each))

    shipped = racing.best_of(fastest(("kernel", "float32")), *(each.timed() for each in found[:1]))
    return shipped, fastest(("stored", "float32"), ("stored", "float64"))


@jax.tree_util.register_pytree_node_class
class StoredKernel(Geometry):
    """Ours, not OTT's: its own kernel mode takes the exponential of the cost at every step."""

    def apply_kernel(self, vec, eps=None, axis=0):
        return self._kernel_matrix @ vec if axis == 1 else vec @ self._kernel_matrix


def _given(cost, dtype):
    masses = [np.full(size, 1 / size, dtype) for size in cost.shape]
    return *masses, cost.numpy().astype(dtype)


@dataclass(frozen=True)
class _Tuned:
    solve: Callable
    steps: int
    momentum: float | None
    name: str

    def timed(self):
        return replace(racing.run(lambda: self.solve()[0]), name=self.name)


def _tuned(cost, reg, mode, dtype, momentum, most):
    """A compiled call that reaches the error within `most` steps, if there is one."""
    # OTT checks one marginal only, and momentum upsets the other, so its threshold may be too high.
    threshold = 0.95 * ERROR
    for _ in range(4):
        solve = _compiled(cost, reg, mode, dtype, momentum, most, threshold)
        plan, steps, converged = solve()
        if not converged or not (run := racing.Run(0, plan)).error < 1:
            return None
        if run.counts:
            return _Tuned(solve, int(steps), momentum, f"{mode}, {dtype}, {momentum or 'adaptive'}")
        threshold *= min(0.7, ERROR / run.error)
    return None


def _compiled(cost, reg, mode, dtype, momentum, most, threshold):
    precision = partial(jax.enable_x64, dtype == "float64")
    numbers = [np.asarray(each, dtype) for each in (reg, momentum or 1, threshold)]
    with precision():
        given = [jnp.asarray(each) for each in (*_given(cost, dtype), *numbers)]
        solve = _jitted(mode, momentum is None, most).lower(*given).compile()

    def call():
        with precision():
            return jax.block_until_ready(solve(*given))

    return call


@cache
def _jitted(mode, is_adaptive, most):
    @jax.jit
    def solve(a, b, cost, reg, momentum, threshold):
        if mode == "stored":
            geometry = StoredKernel(cost, jnp.exp(-cost / reg), epsilon=reg)
        else:
            geometry = Geometry(cost, epsilon=reg)
        solver = Sinkhorn(
            lse_mode=mode == "log",
            threshold=threshold,
            inner_iterations=5,
            max_iterations=most,
            momentum=Momentum(start=20) if is_adaptive else Momentum(value=momentum),
        )
        found = solver(LinearProblem(geometry, a, b))
        return found.matrix, found.n_iters, found.converged

    return solve
