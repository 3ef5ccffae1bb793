"""Beside huge costs, a plan is optimal or is not marked converged."""

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment

import otdabench as ob
from otdabench.toolkit.entropic import sinkhorn
from otdabench.toolkit.exact import emd


def costs(size):
    rows, points = torch.randn(2, size, 4, generator=torch.Generator().manual_seed(0)).double()
    return torch.cdist(rows, points).square() / 2, torch.full((size,), 1 / size)


def pattern(kind, size):
    row, column = torch.meshgrid(torch.arange(size), torch.arange(size), indexing="ij")
    return {
        "classes": row % 3 != column % 3,
        "one entry": (row == 3) & (column == 5),
        "a far pair": (row == 0) != (column == 0),
        "a row": row == 0,
        "a column": column == 0,
    }[kind]


@pytest.mark.parametrize("kind", ["classes", "one entry", "a far pair", "a row", "a column"])
@pytest.mark.parametrize("huge", [1e8, 1e16, 1e30])
@pytest.mark.parametrize(("size", "dtype"), [(30, torch.float64), (120, torch.float32)])
def test_huge_costs_do_not_hide_the_others(kind, huge, size, dtype):
    (cost, mass), is_huge = costs(size), pattern(kind, size)
    plain = cost.masked_fill(is_huge, 0 if kind in ("a row", "a column") else torch.inf)
    given = cost.masked_fill(is_huge, huge).to(dtype)
    exact, smooth = emd(given, mass, mass), sinkhorn(given, mass, mass, 0.3)
    assert exact.converged
    assert smooth.converged
    used = exact.plan.to_dense() > 1e-9
    assert torch.isclose(plain[used].mean(), plain[linear_sum_assignment(plain)].mean(), 1e-6)
    assert (smooth.plan - sinkhorn(plain, mass, mass, 0.3).plan).abs().sum() < 1e-3


def test_a_plan_that_needs_huge_costs_is_not_called_converged():
    cost, mass = costs(12)
    cost[:8, 4:] = 1e16  # Eight rows, with room for four.
    assert not emd(cost, mass, mass).converged
    assert not sinkhorn(cost, mass, mass, 0.3).converged


def test_a_far_row_and_anchor_do_not_hide_the_others():
    rows, points = np.random.default_rng(0).normal(size=(2, 100, 4)).astype(np.float32)
    rows[0] = points[0] = 1e8
    cost = np.square(rows[:, None].astype(float) - points).sum(axis=2)
    found = ob.couple("emd", rows, points)
    assert found.transport.converged
    assert np.array_equal(found.plan.argmax(axis=1), linear_sum_assignment(cost)[1])


@pytest.mark.parametrize("solve", [emd, lambda *given: sinkhorn(*given, 5)])
def test_integers_work_as_floats_do(solve):
    whole, ones = (100 * costs(20)[0]).long(), torch.ones(20, dtype=torch.long)
    plan = solve(whole, ones, ones).plan.to_dense()
    assert float(plan.sum()) == pytest.approx(20)
    assert torch.equal(plan, solve(whole.double(), ones.double(), ones.double()).plan.to_dense())
