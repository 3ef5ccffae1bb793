"""The toolkit's entropic and exact solvers, on cost matrices."""

import numpy as np
import ot
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import otdabench as ob
from otdabench.toolkit.entropic import Scaler, sinkhorn
from otdabench.toolkit.exact import emd
from otdabench.toolkit.numerics import product


def problem(rows, columns, seed=0, dimensions=3, kind="gaussian", equal=False):
    generator = torch.Generator().manual_seed(seed)
    points = torch.randn(rows + columns, dimensions, generator=generator).double()
    if kind == "grid":
        points = points.round()
    if kind == "outliers":
        points *= (1.5 * torch.randn(rows + columns, 1, generator=generator)).exp()
    masses = torch.rand(rows + columns, generator=generator).double() * (not equal) + 0.01
    a, b = (mass / mass.sum() for mass in masses.split([rows, columns]))
    return torch.cdist(points[:rows], points[rows:]).square() / 2, a, b


def lazy(matrix):
    return ob.LazyMatrix(tuple(matrix.shape), lambda rows: matrix[rows].clone())


def error(plan, a, b):
    plan = plan.to_dense().double()
    return (plan.sum(1) - a).abs().sum() + (plan.sum(0) - b).abs().sum()


SHAPES = st.sampled_from([(1, 1), (1, 5), (5, 1), (7, 7), (40, 6), (6, 40), (90, 50), (230, 210)])
KINDS = st.sampled_from(["gaussian", "grid", "outliers"])


@pytest.mark.parametrize("shape", [(50, 8), (8, 50), (230, 210)])
@pytest.mark.parametrize("form", [torch.Tensor.double, torch.Tensor.float, lazy])
def test_sinkhorn_gives_pots_plan(shape, form):
    cost, a, b = problem(*shape)
    cost[0, 1:3] = torch.inf
    found = sinkhorn(form(cost), a, b, 0.1)
    expected = ot.sinkhorn(a, b, cost, 0.1, numItermax=10**5, stopThr=1e-9)
    assert found.converged
    assert (found.plan.to_dense() - expected).abs().sum() < 2e-5
    assert not found.plan[:1][0, 1:3].any()


@given(SHAPES, KINDS, st.integers(0, 99), st.sampled_from([1e-5, 1e-2, 1e3]))
def test_sinkhorn_meets_its_marginals_within_the_entropy_of_the_optimum(shape, kind, seed, reg):
    cost, a, b = problem(*shape, seed, kind=kind)
    found = sinkhorn(cost.float(), a, b, reg)
    assert found.converged
    assert error(found.plan, a, b) < 2e-6
    excess = (found.plan * cost).sum() - ot.emd2(a, b, cost)
    assert excess <= reg * np.log(min(shape)) + 2e-6 * cost.max()


def test_a_sharp_square_plan_takes_few_steps():
    cost, a, b = problem(260, 260, dimensions=8, equal=True)
    found = sinkhorn(cost.float(), a, b, 0.02)
    assert found.iterations < 80
    assert error(found.plan, a, b) < 2e-6


def test_an_outlier_that_the_first_sample_misses_is_reached():
    cost, a, b = problem(200, 20)
    cost[1] = torch.linspace(0, 1e6, 20)
    a[1] = 0.2
    found = sinkhorn(cost.float(), a, b, 0.01)
    assert error(found.plan, a, b * a.sum()) < 2e-6


@pytest.mark.parametrize("columns", [15, 50])
@pytest.mark.parametrize("relaxation", [0.05, 1, 30])
def test_relaxed_columns_give_pots_unbalanced_plan(relaxation, columns):
    cost, a, b = problem(20, columns)
    weights = (float("inf"), relaxation)
    expected = ot.sinkhorn_unbalanced(a, b, cost, 0.2, weights, numItermax=10**5, stopThr=1e-10)
    assert (sinkhorn(cost, a, b, 0.2, relaxation=relaxation).plan - expected).abs().sum() < 2e-5


def test_columns_that_a_relaxation_empties_do_not_stall_it():
    cost, a, b = problem(60, 150, dimensions=16, kind="outliers")
    assert sinkhorn(cost.float(), a, b, 0.01, relaxation=100).converged


def test_a_good_start_saves_steps_and_a_bad_one_does_no_harm():
    cost, a, b = problem(60, 10)
    cold = sinkhorn(cost, a, b, 0.01)
    assert sinkhorn(cost, a, b, 0.01, start=cold.potential).iterations <= 1 < cold.iterations
    misled = sinkhorn(cost, a, b, 0.01, start=100 * cold.potential)
    assert (misled.plan - cold.plan).abs().sum() < 1e-4


def test_masses_may_be_zero_and_of_any_total():
    cost, a, b = problem(20, 5)
    a[3] = b[2] = 0
    found = sinkhorn(cost, 7 * a, b, 0.1)
    assert error(found.plan, 7 * a, 7 * a.sum() * b / b.sum()) < 1e-5


@pytest.mark.parametrize("solve", [emd, lambda *given: sinkhorn(*given, 1, max_iterations=50)])
def test_impossible_costs_are_reported(solve):
    cost = torch.tensor([[0, torch.inf], [1, torch.inf], [0, 1]])
    assert not solve(cost, torch.ones(3), torch.ones(2)).converged
    cost[0, 0] = torch.inf
    with pytest.raises(ValueError, match="no finite entry"):
        solve(cost, torch.ones(3), torch.ones(2))


@given(
    st.sampled_from([(1, 1), (2, 50), (9, 9), (180, 180), (1200, 30), (30, 1200)]),
    KINDS,
    st.integers(0, 99),
    st.booleans(),
    st.sampled_from([1e-12, 1, 1e12]),
)
def test_emd_reaches_pots_optimum(shape, kind, seed, equal, scale):
    cost, a, b = problem(*shape, seed, kind=kind, equal=equal)
    found = emd(cost * scale, a, b)
    assert found.converged
    assert error(found.plan, a, b) < 1e-6
    optimum = float(ot.emd2(a, b, cost, numItermax=10**8))
    assert float((found.plan.to_dense() * cost).sum()) == pytest.approx(optimum, rel=1e-7)


def test_emd_recovers_from_a_misleading_start_on_a_lazy_cost():
    cost, a, b = problem(400, 100)
    found = emd(lazy(cost), a, b, start=torch.linspace(-30, 30, 100).double())
    assert found.iterations > 1
    assert (found.plan.to_dense() - ot.emd(a, b, cost)).abs().sum() < 1e-9


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
def test_a_scaler_follows_a_cost_that_changes_in_place(shape):
    cost, a, b = problem(*shape)
    scaler = Scaler(cost, a, b)
    start = scaler.solve(0.3, None).potential
    cost += problem(*shape, seed=1)[0] / 10
    expected = ot.sinkhorn(a, b, cost, 0.2, numItermax=10**5, stopThr=1e-9)
    assert (scaler.solve(0.2, start).plan - expected).abs().sum() < 2e-5


@pytest.mark.parametrize("shape", [(9, 5, 3), (1100, 130, 70)])  # The second is for oneDNN.
def test_products_are_as_exact_as_float32_allows(shape):
    torch.manual_seed(0)
    left, right = torch.randn(shape[1], shape[0]).T, torch.randn(shape[1:])
    expected = left.double() @ right.double()
    assert (product(left, right) - expected).abs().max() < 1e-4
