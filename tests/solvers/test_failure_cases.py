"""Inputs on which other tools go wrong."""

from dataclasses import replace

import pytest
import torch
from scipy.optimize import linear_sum_assignment

import otdabench as ob
from tests.solvers.objectives import dense
from tests.solvers.problems import BALANCED, ENTROPIC, PLANNERS, SOLVERS, Case, clouds, on_a_line

pytestmark = pytest.mark.filterwarnings("error::otdabench.Unconverged")


@pytest.mark.parametrize("name", [*PLANNERS, "pot-emd", "pot-sinkhorn", "pot-lpl1"])
@pytest.mark.parametrize(("a", "b"), [(0, 1), (-1, 1), (10, 1)])
def test_mapped_rows_obey_any_labels(name, a, b):
    coupling = on_a_line([0, 1], [0, 1], [a, b], [b, a]).couple(name)
    assert coupling.mapped.flatten().tolist() == pytest.approx([1, 0], abs=1e-6)


@pytest.mark.parametrize("name", ENTROPIC)
def test_distant_anchors_give_the_same_plan(name):
    near, far = (on_a_line([0, 1], [at, at + 1]).couple(name, reg=1) for at in (0, 100))
    assert torch.allclose(near.plan.float(), far.plan.float(), atol=1e-6)
    assert torch.allclose(near.mapped + 100, far.mapped, atol=1e-4)


def test_emd_has_no_iteration_cap():
    rows, points = torch.randn(2, 2000, 64, generator=torch.Generator().manual_seed(0))
    labels = torch.zeros(2000, dtype=torch.int64)
    coupling = Case(rows, ob.Anchors(points, labels), labels, labels > 0).couple("emd")
    partners = linear_sum_assignment(torch.cdist(rows.double(), points.double()).square())[1]
    assert torch.allclose(coupling.mapped, points[partners], atol=1e-5)


@pytest.mark.parametrize("name", BALANCED)
def test_a_class_without_anchors_counts_as_unlabelled(name):
    with pytest.warns() as caught:
        coupling = on_a_line([0, 1, 2], [0, 1, 2], [0, 1, 2], [0, 1, 1]).couple(name)
    assert "class 2 has no anchor, so 1 labelled" in str(caught[0].message)
    assert coupling.problem.known.tolist() == [True, True, False]
    assert coupling.mapped[0] == 0
    assert coupling.mapped[1] >= 1


@pytest.mark.parametrize("name", BALANCED)
def test_opposite_class_ratios_follow_the_rows(name):
    with pytest.warns(UserWarning, match="fill its anchors"):
        coupling = on_a_line([0, 1, 2, 3], [0, 1, 2, 3], [0, 0, 0, 1], [0, 1, 1, 1]).couple(name)
    assert coupling.problem.anchor_mass.tolist() == pytest.approx([3 / 4, *[1 / 12] * 3])
    assert coupling.mapped.flatten().tolist() == pytest.approx([0, 0, 0, 2], abs=1e-4)


@pytest.mark.parametrize("name", [*PLANNERS, "pot-emd", "pot-sinkhorn"])
def test_a_solver_gives_the_same_answer_each_time(name):
    case, solver = clouds(9, 6, known=3), SOLVERS[name](**{"reg": 1} if "sink" in name else {})
    first, *others = (case.couple(solver).mapped for _ in range(3))
    assert all(torch.equal(first, other) for other in others)


@pytest.mark.parametrize("name", [*PLANNERS, "gaussian", "pot-otlin"])
def test_a_new_rows_place_does_not_depend_on_its_company(name):
    case = clouds(9, 6, known=3)
    coupling = case.couple(name)
    assert torch.allclose(coupling.move(case.rows)[1:], coupling.move(case.rows[1:]), atol=1e-5)
    assert coupling.move(case.rows[:0]).shape == (0, 4)


@pytest.mark.parametrize("name", PLANNERS)
def test_units_and_origin_change_no_plan(name):
    case = clouds().changed(lambda points: (points * 64).round() / 64)
    plan = dense(case.couple(name).transport.plan)
    for change in (lambda x: x * 1e-6), (lambda x: x * 1e6), (lambda x: x + 2**12):
        assert (dense(case.changed(change).couple(name).transport.plan) - plan).abs().sum() < 5e-3


@pytest.mark.parametrize("name", [*PLANNERS, "gaussian"])
def test_points_that_are_all_equal_stay_put(name):
    coupling = clouds().changed(torch.ones_like).couple(name)
    assert torch.allclose(coupling.mapped, torch.ones(30, 4))


@pytest.mark.parametrize("name", PLANNERS)
def test_unknown_labels_are_not_read(name):
    case = clouds()
    other = replace(case, labels=case.labels.where(case.known, 7))
    assert torch.equal(case.couple(name).mapped, other.couple(name).mapped)
