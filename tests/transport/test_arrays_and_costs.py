"""`ob.couple` and the toolkit's solvers as a user of POT calls them."""

import numpy as np
import ot
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import cdist

import otdabench as ob
from otdabench.toolkit.entropic import sinkhorn
from otdabench.toolkit.exact import emd
from otdabench.toolkit.quadratic import quadratic_transport
from otdabench_plugins.solvers import Sinkhorn
from tests.solvers.problems import SOLVERS

RANDOM = np.random.default_rng(0)
ROWS, POINTS = RANDOM.normal(size=(20, 3)), RANDOM.normal(size=(8, 3)) + 0.5
A, B = (mass / mass.sum() for mass in (RANDOM.random(20) + 0.1, RANDOM.random(8) + 0.1))
COST = cdist(ROWS, POINTS, "sqeuclidean") / 2


def manhattan(rows, anchors):
    return cdist(rows, anchors, "cityblock")


@pytest.mark.parametrize(
    ("cost", "matrix"),
    [
        ("sqeuclidean", COST),
        ("cosine", cdist(ROWS, POINTS, "cosine")),
        (manhattan, manhattan(ROWS, POINTS)),
        (f"{__file__}:manhattan", manhattan(ROWS, POINTS)),
        ("scipy.spatial.distance:cdist", cdist(ROWS, POINTS)),
    ],
)
@pytest.mark.parametrize("memory", [2, 1e-9])
def test_costs_and_masses_give_pots_plans(cost, matrix, memory):
    given = {"row_mass": 7 * A, "anchor_mass": B, "cost": cost, "memory_gib": memory}
    exact = ob.couple("emd", ROWS, POINTS, **given)
    assert (exact.plan * matrix).sum() == pytest.approx(ot.emd2(A, B, matrix))
    smooth, plan = (
        ob.couple("sinkhorn", ROWS, POINTS, reg=0.5, **given),
        ot.sinkhorn(A, B, matrix, 0.5),
    )
    assert np.allclose(smooth.plan, plan, atol=1e-5)
    assert np.allclose(smooth.mapped, plan @ POINTS / A[:, None], atol=1e-4)
    centred = matrix - matrix.mean(0) - matrix.mean(1, keepdims=True) + matrix.mean()
    assert smooth.problem.spread == pytest.approx(centred.std())


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.filterwarnings("ignore")
def test_a_solver_honours_a_cost_or_row_masses_or_is_skipped(name):
    quick = {"steps": 1, "pretraining_steps": 1} if "steps" in SOLVERS[name].model_fields else {}
    for ability, given in {"cost": {"cost": "cosine"}, "row_mass": {"row_mass": A}}.items():
        if ability not in SOLVERS[name].accepts:
            with pytest.raises(ob.Skip, match=name):
                ob.couple(name, ROWS, POINTS, **given)
            continue
        found = ob.couple(name, ROWS, POINTS, **given, **quick)
        if ability == "cost":  # The rows' lengths then make no difference.
            longer = ob.couple(name, ROWS / A[:, None], POINTS, **given)
            assert np.allclose(found.plan, longer.plan, atol=1e-5)
        elif found.plan is not None:
            assert np.allclose(found.plan.sum(axis=1), A, atol=1e-3)
        elif not quick:
            assert np.allclose(A @ found.mapped, POINTS.mean(axis=0))


def test_a_solver_with_its_own_solve_or_cost_does_not_opt_in():
    class Derived(Sinkhorn):
        def cost(self, problem):
            return problem.cost / 2

        def solve(self, problem):
            return ob.Transport(sinkhorn(self.cost(problem), A, B, 0.25).plan, balanced=False)

    class WithOption(ob.Solver):
        name = "with-option"
        cost: str = "cosine"

        def solve(self, problem):
            return ob.Transport(emd(problem.cost, A, B).plan, balanced=False)

    assert np.allclose(
        ob.couple(Derived(), ROWS, POINTS).plan, ot.sinkhorn(A, B, COST, 0.5), atol=1e-5
    )
    assert np.allclose(ob.couple(WithOption(), ROWS, POINTS).plan, ot.emd(A, B, COST))
    with pytest.raises(ob.Skip, match="equal mass"):
        ob.couple(Derived(), ROWS, POINTS, row_mass=A)


@pytest.mark.parametrize(
    ("form", "kind", "dtype"),
    [
        (np.asarray, np.ndarray, np.float64),
        (np.float32, np.ndarray, np.float32),
        (lambda rows: np.asfortranarray(rows[::-1])[::-1], np.ndarray, np.float64),
        (pd.DataFrame, np.ndarray, np.float64),
        (np.ndarray.tolist, np.ndarray, np.float64),
        (torch.tensor, torch.Tensor, torch.float64),
        (lambda rows: torch.tensor(rows).float(), torch.Tensor, torch.float32),
    ],
)
def test_results_are_of_the_kind_that_came_in(form, kind, dtype):
    coupling = ob.couple("emd", form(ROWS), form(POINTS))
    for found in (
        coupling.mapped,
        coupling.plan,
        coupling.move(form(ROWS)),
        *coupling.pull_anchors(),
    ):
        assert isinstance(found, kind)
        assert found.dtype == dtype
    assert np.allclose(np.asarray(coupling.mapped), 20 * ot.emd([], [], COST) @ POINTS, atol=1e-5)


@pytest.mark.parametrize(
    ("labels", "anchor_labels"),
    [
        ([7, -1, -1, -1], [3, 7]),
        ([7, np.nan, np.nan, np.nan], [3, 7]),
        (["dog", None, None, None], ["cat", "dog"]),
    ],
)
def test_any_labels_bar_pairs(labels, anchor_labels):
    rows = np.arange(4)[:, None]
    coupling = ob.couple("emd", rows, [[0], [3]], labels, anchor_labels=anchor_labels)
    assert coupling.mapped.ravel().tolist() == [3, 0, 0, 3]


def test_the_plan_has_a_column_for_an_anchor_of_no_mass():
    mass = np.r_[B[:3], 0, B[4:]] / (1 - B[3])
    assert np.allclose(
        ob.couple("emd", ROWS, POINTS, anchor_mass=mass).plan, ot.emd([], mass, COST)
    )


@pytest.mark.parametrize(
    ("solver", "given", "message"),
    [
        ("sinkorn", {}, "did you mean 'sinkhorn'"),
        ("sinkhorn", {"regg": 1}, "did you mean 'reg'"),
        ("sinkhorn", {"reg": -1}, "reg: .*greater than 0"),
        (Sinkhorn, {}, "a name or an instance"),
        ("emd", {"cost": "cosin"}, "sqeuclidean, cosine"),
        ("emd", {"cost": "no_such_module:f"}, "no module"),
        ("emd", {"cost": "missing.py:f"}, "cannot be loaded from missing.py"),
        ("emd", {"cost": lambda rows, anchors: cdist(anchors, rows)}, "rows × anchors"),
        ("emd", {"cost": lambda rows, anchors: np.nan * cdist(rows, anchors)}, "NaN"),
        ("emd", {"row_mass": 0 * A}, "positive"),
        ("emd", {"row_mass": B}, r"shape \(20,\)"),
        ("emd", {"labels": [0] * 20}, "anchor_labels"),
    ],
)
def test_bad_input_is_named(solver, given, message):
    with pytest.raises(ob.InputError, match=message):
        ob.couple(solver, ROWS, POINTS, **given)


def test_the_toolkits_solvers_take_and_give_arrays():
    plans = [emd(COST, A, B).plan, sinkhorn(COST, A, B.tolist(), 0.5).plan]
    plans.append(quadratic_transport(COST, A, B, lambda plan: 20 * plan, 1e-6, 500).plan)
    squared = ot.optim.cg(A, B, COST, 20, lambda g: (g * g).sum() / 2, lambda g: g, stopThr2=1e-12)
    wanted = [ot.emd(A, B, COST), ot.sinkhorn(A, B, COST, 0.5), squared]
    for plan, expected in zip(plans, wanted, strict=True):
        assert isinstance(plan, np.ndarray)
        assert np.allclose(plan, expected, atol=2e-3)
    with pytest.raises(ob.InputError, match="N and M masses"):
        emd(COST, B, A)


def test_a_suite_names_a_cost_beside_it_and_an_edit_reruns_its_cells(lab):
    lab.write("costs.py", "def near(rows, anchors):\n    return -rows @ anchors.T\n")
    solver = {"use": ["emd", "gaussian"], "cost": ["sqeuclidean", "costs.py:near"]}
    suite = {"methods": [{"generator": "source", "solver": solver}], "seeds": 1}
    frame = lab.run(suite)
    assert frame.status.tolist() == ["ok", "ok", "ok", "skipped"]
    assert frame.accuracy[0] == frame.accuracy[1]  # They differ by terms that change no plan.
    lab.write("costs.py", "def near(rows, anchors):\n    return rows @ anchors.T\n")
    assert lab.run(suite).accuracy[1] < frame.accuracy[1] - 30
