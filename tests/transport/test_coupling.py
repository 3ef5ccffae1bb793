import warnings
from collections.abc import Callable
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import otdabench as ob
from tests.solvers.objectives import dense
from tests.solvers.problems import PLANNERS, Case, clouds, on_a_line


class Softmin(ob.Solver):
    """Spread each row over its nearest anchors."""

    name = "softmin"
    temperature: float = 1.0

    def solve(self, problem: ob.Problem) -> ob.Transport:
        plan = (-problem.cost / self.temperature).softmax(dim=1) * problem.row_mass[:, None]
        return ob.Transport(plan, balanced=False)


class Answering(ob.Solver):
    name = "answering"
    answer: Callable

    def solve(self, problem):
        return self.answer(problem)


def posed(case, **options):
    return case.couple(Answering(answer=lambda _: ob.Transport(map=abs), **options)).problem


def lazy(plan):
    return ob.LazyMatrix(tuple(plan.shape), plan.__getitem__)


FORMS = [torch.Tensor.float, torch.Tensor.double, torch.Tensor.to_sparse, lazy]
PAIR = on_a_line([0, 1], [0, 1], [0, None], [0, 1], mass=[3, 1])


@pytest.mark.filterwarnings("error")
def test_a_six_line_solver_works():
    coupling = on_a_line([0, 1, 1], [0, 2], [1, None, None], [0, 1]).couple(Softmin())
    assert coupling.mapped.flatten().tolist() == pytest.approx([2, 1, 1])
    assert coupling.marginal_error == pytest.approx(1 / 3)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("temperature", [0.5, 100])
def test_every_form_of_plan_gives_its_barycentres_both_ways(form, temperature):
    case = clouds(700, 30, 256)
    plan = dense(case.couple(Softmin(temperature=temperature)).transport.plan)
    coupling = case.couple(Answering(answer=lambda _: ob.Transport(form(plan), balanced=False)))
    assert torch.allclose(coupling.mapped, 700 * plan.float() @ case.anchors.points, atol=1e-5)
    missed = float((plan.sum(0) - 1 / 30).abs().sum())
    assert coupling.marginal_error == pytest.approx(missed, abs=1e-6)
    points, mass = coupling.pull_anchors()
    assert torch.allclose(points * mass[:, None], plan.T.float() @ case.rows, atol=1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ([[0.5, 0], [0.25, torch.nan]], "NaN or infinite"),
        ([[0.5, 0], [0.25, torch.inf]], "NaN or infinite"),
        ([[0.5, 0], [0.75, -0.25]], "negative entry"),
        ([[0.5, 0], [0, 0]], "row 1 has no mass"),
        ([[0.25, 0.25], [0.5, 0]], "known, different labels"),
        ([[0.5, 0, 0], [0.5, 0, 0]], "shape of `problem.cost`"),
    ],
)
def test_a_broken_plan_is_refused(form, plan, message):
    with pytest.raises(ob.ContractError, match=message):
        PAIR.couple(Answering(answer=lambda _: ob.Transport(form(torch.tensor(plan)))))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda problem: problem.cost, r"return `ob.Transport\(plan\)`"),
        (lambda problem: ob.Transport(), "empty"),
        (lambda problem: ob.Transport(problem.cost.T), "transpose it"),
        (lambda problem: ob.Transport(problem.cost.numpy()), "torch.as_tensor"),
        (lambda problem: ob.Transport(map=problem.rows), "must be a function"),
        (lambda problem: ob.Transport(map=lambda rows: rows[:, :1]), "one point a row"),
        (lambda problem: ob.Transport(map=lambda rows: rows / 0), "NaN or infinite"),
        (lambda problem: ob.Transport(mapped=problem.anchors), "one point a row"),
    ],
)
def test_a_broken_answer_says_how_to_mend_it(answer, message):
    with pytest.raises(ob.ContractError, match=message):
        clouds().couple(Answering(answer=answer))


@pytest.mark.parametrize(
    ("miss", "claims", "warns"),
    [
        (4e-6, {}, False),
        (6e-6, {}, True),
        (0.1, {"balanced": False}, False),
        (0, {"converged": False}, True),
    ],
)
def test_what_is_unconverged(miss, claims, warns):
    plan = torch.tensor([[0.5, 0], [0.25 + miss, 0.25 - miss]], dtype=torch.float64)
    with warnings.catch_warnings(record=True, action="always") as caught:
        coupling = PAIR.couple(Answering(answer=lambda _: ob.Transport(plan, **claims)))
    assert [warning.category for warning in caught] == [ob.Unconverged] * warns
    assert coupling.marginal_error == pytest.approx(2 * miss)


def test_a_new_row_moves_as_its_nearest_fitted_row_did():
    coupling = on_a_line([0, 10], [1, 15]).couple("emd")
    new = torch.tensor([[-1.0], [4], [6]]).repeat(2000, 1)
    assert coupling.move(new).flatten().tolist() == [0, 5, 11] * 2000


@pytest.fixture
def low_precision():
    """TF32 on a GPU, and bfloat16 on a CPU that has it."""
    torch.set_float32_matmul_precision("medium")
    yield
    torch.set_float32_matmul_precision("highest")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", [*PLANNERS, "gaussian"])
def test_a_gpu_under_tf32_gives_the_cpus_answer(name, low_precision):
    case = clouds(400, 240, 300)
    anchors = ob.Anchors(case.anchors.points.cuda(), case.anchors.labels.cuda())
    moved = Case(case.rows.cuda(), anchors, case.labels.cuda(), case.known.cuda()).couple(name)
    assert (moved.mapped.cpu() - case.couple(name).mapped).abs().mean() < 1e-2


def test_the_masks():
    case = on_a_line([0, 0, 0], [2, 4], [0, None, None], [0, 1])
    costs = {
        mask: posed(case, mask=mask).cost[:2].tolist() for mask in ("forbid", "attract", "none")
    }
    assert costs["forbid"] == [[2, torch.inf], [2, 8]]
    assert costs["attract"] == [[0, torch.inf], [2, 8]]
    assert costs["none"] == [[2, 8], [2, 8]]


def test_the_cost_is_accurate_far_from_the_origin_and_under_low_precision(low_precision):
    case = clouds(64, 64, 64, known=0).changed(lambda points: points + 1e4)
    exact = (case.rows.double()[:, None] - case.anchors.points).square().sum(2) / 2
    with torch.autocast("cpu"):
        assert torch.allclose(posed(case).cost.double(), exact, rtol=1e-5)
    assert torch.get_float32_matmul_precision() == "medium"


@pytest.mark.parametrize("dimensions", [2, 50])
@pytest.mark.parametrize("read_first", [True, False])
def test_the_spread_is_that_of_the_doubly_centred_cost(dimensions, read_first):
    case = clouds(dimensions=dimensions)
    cost = posed(case, mask="none").cost
    centred = cost - cost.mean(0) - cost.mean(1, keepdim=True) + cost.mean()
    problem = posed(case)
    assert not read_first or problem.cost.isinf().any()
    assert problem.spread == pytest.approx(float(centred.std(correction=0)), rel=1e-5)


def test_anchors_of_no_mass_are_dropped_before_labels_are_matched():
    case = on_a_line([0, 1], [5, 6, 7], [1, None], [0, 1, 0], mass=[1, 0, 3])
    with pytest.warns(UserWarning, match="class 1 has no anchor"):
        problem = posed(case)
    assert problem.anchors.flatten().tolist() == [5, 7]
    assert problem.anchor_mass.tolist() == [0.25, 0.75]


def test_a_class_that_is_exactly_full_gets_room_for_unlabelled_rows():
    with pytest.warns(UserWarning, match="fill its anchors"):
        problem = posed(on_a_line([0, 1], [0, 1], [0, None], [0, 1]))
    assert problem.anchor_mass.tolist() == [0.75, 0.25]


@given(
    st.lists(st.none() | st.integers(-1, 2), min_size=1, max_size=9),
    st.lists(st.integers(-1, 2), min_size=1, max_size=6),
    st.sampled_from(["uniform", "estimated"]),
    st.sampled_from(["emd", "sinkhorn"]),
)
@pytest.mark.filterwarnings("ignore:.*class")
def test_any_labels_give_a_problem_that_has_a_solution(labels, classes, shares, name):
    case = on_a_line(list(range(len(labels))), list(range(len(classes))), labels, classes)
    assert case.couple(name, shares=shares).marginal_error <= 1e-5


@pytest.mark.parametrize("known", [0, 6])
@pytest.mark.parametrize("dimensions", [3, 40])
def test_estimated_shares_follow_the_rows_across_a_shift(known, dimensions):
    labels = torch.tensor([0, 1, 2] * 2 + [0] * 150 + [1] * 90 + [2] * 54)
    classes = torch.arange(30) % 3
    noise = torch.randn(330, dimensions, generator=torch.Generator().manual_seed(0))
    points = 20 * torch.eye(3, dimensions)[torch.cat([labels, classes])] + noise
    anchors = ob.Anchors(points[300:] + 50 * torch.eye(dimensions)[0], classes)
    problem = posed(
        Case(points[:300], anchors, labels, torch.arange(300) < known), shares="estimated"
    )
    shares = problem.anchor_mass.view(10, 3).sum(0)
    assert torch.allclose(shares, labels.bincount() / 300, atol=0.01)


@pytest.mark.parametrize("name", ["emd", "sinkhorn", "sinkhorn-unbalanced"])
def test_blocks_give_the_dense_answer_without_the_dense_cost(name):
    case = clouds(2500, 30)
    blocked = case.couple(name, memory_gib=1e-6)
    assert "cost" not in vars(blocked.problem)
    assert torch.allclose(blocked.mapped, case.couple(name).mapped, atol=1e-3)


@pytest.mark.parametrize("name", ["sinkhorn-l1l2", "otlin", "emd-laplace", "pot-emd", Softmin()])
def test_what_cannot_fit_is_refused_with_its_size(name, monkeypatch):
    monkeypatch.setattr("otdabench.api.problem.memory_of", lambda _: 2**20)
    with pytest.raises(ob.InputError, match=r"2,000 rows × 100 anchors need .* GiB.*`subsample`"):
        clouds(2000, 100).couple(name)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (replace(clouds(), rows=torch.ones(30, 5)), "N×D and M×D"),
        (replace(clouds(), known=torch.ones(3)), r"known must have shape \(30,\)"),
        (clouds(rows=0), "not empty"),
        (on_a_line([0], [0, 1], mass=[1, -1]), "not negative"),
        (clouds().changed(lambda points: points * 1e20), "overflow"),
        (clouds().changed(torch.log), "NaN"),
    ],
)
def test_bad_input_is_named(case, message):
    with pytest.raises(ob.InputError, match=message):
        case.couple("sinkhorn")


@pytest.mark.parametrize("shots", [0, 3])
@pytest.mark.parametrize("shift", [0.5, 20])
@pytest.mark.parametrize(("classes", "dimensions"), [(2, 16), (5, 16), (5, 300), (30, 64)])
def test_estimated_shares_hold_at_fifty_to_one(shots, shift, classes, dimensions):
    random, every = torch.Generator().manual_seed(0), torch.arange(classes)
    labels = torch.cat([every.repeat(20), torch.full((980,), classes - 1)])
    centres = 2 * torch.randn(classes, dimensions, generator=random)
    rows, points = (
        centres[each] + torch.randn(len(each), dimensions, generator=random)
        for each in (labels, every.repeat(20))
    )
    known = torch.arange(len(rows)) < shots * classes
    case = Case(rows + shift, ob.Anchors(points, every.repeat(20)), labels, known)
    shares = posed(case, shares="estimated").anchor_mass.view(20, classes).sum(0)
    assert (shares - labels.bincount() / len(labels)).abs().sum() < 0.05


def test_outliers_do_not_count_in_the_spread():
    case = clouds(200, 60, known=0)
    rows, points = case.rows.clone(), case.anchors.points.clone()
    rows[-3:], points[-1] = 1e4, -1e6
    spoilt = replace(case, rows=rows, anchors=replace(case.anchors, points=points))
    others = ob.couple("emd", rows[:-3], points[:-1]).problem
    assert posed(spoilt).spread == pytest.approx(others.spread, rel=1e-4)


@pytest.mark.parametrize("name", ["emd", "sinkhorn", "otlin"])
def test_a_far_shift_or_a_timestamp_on_each_side_changes_no_plan(name):
    case = clouds(40, 40, known=0).changed(lambda points: (8 * points).round() / 8)
    rows, points = case.rows, case.anchors.points
    stamped = [torch.nn.functional.pad(x, (0, 1), value=at) for x, at in [(rows, 2e9), (points, 0)]]
    mapped = ob.couple(name, rows, points).mapped
    assert torch.allclose(ob.couple(name, rows + 2**14, points).mapped, mapped, atol=0.05)
    assert torch.allclose(ob.couple(name, *stamped).mapped[:, :-1], mapped, atol=0.05)


def test_the_cost_is_accurate_within_clusters_that_lie_far_apart():
    case = clouds(64, 64, known=0).changed(lambda x: x + 1e4 * (torch.arange(64) % 2)[:, None])
    exact = (case.rows.double()[:, None] - case.anchors.points).square().sum(2) / 2
    assert torch.allclose(posed(case).cost.double(), exact, rtol=1e-4, atol=1e-5)
