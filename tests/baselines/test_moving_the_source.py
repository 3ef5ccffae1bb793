from typing import get_args

import numpy as np
import pytest
import torch
from torch import nn

import otdabench as ob
from otdabench.toolkit.episodes import episode_of
from otdabench_plugins.baselines.skada_estimators import Estimator, Skada
from otdabench_plugins.baselines.source_transport import SourceTransport
from tests.lab import Lab
from tests.solvers.problems import SOLVERS

LABELS = np.arange(60) % 3


def domain(seed, shift, order=(0, 1, 2)):
    """Three classes along a line, at 0, 6 and 12 plus `shift`."""
    points = np.random.default_rng(seed).normal(size=(60, 2)) / 2
    points[:, 0] += 6 * np.array(order)[LABELS] + shift
    return ob.Split(ob.Arrays(points), LABELS)


def episode(shots=0, order=(0, 1, 2), head=None, unlabelled=60):
    torch.manual_seed(0)
    model = ob.SourceModel(nn.Identity(), head or nn.Linear(2, 3)).requires_grad_(False)
    drawn = domain(1, 9, order).inputs.take(slice(3 * shots))
    rows = domain(2, 9, order).inputs.take(slice(unlabelled))
    return episode_of(model, domain(0, 0), ob.Split(drawn, LABELS[: 3 * shots]), rows)


def accuracy(baseline, episode):
    found = baseline.fit(episode)(episode.unlabelled).numpy()
    return ((found.argmax(axis=1) if found.ndim == 2 else found) == LABELS).mean()


@pytest.mark.parametrize(
    "name", ["emd", "sinkhorn", "sinkhorn-l1l2", "otlin", "gaussian", "pot-emd"]
)
def test_any_solver_undoes_a_shift_without_labels(name):
    assert accuracy(SourceTransport(solver=SOLVERS[name]()), episode()) == 1


def test_a_map_that_is_not_declared_is_still_fitted_from_the_source():
    class Shift(ob.Solver):
        def solve(self, problem):
            return ob.Transport(
                map=lambda rows: rows + problem.anchors.mean(0) - problem.rows.mean(0)
            )

    assert accuracy(SourceTransport(solver=Shift()), episode()) == 1


def test_labels_mend_classes_that_changed_places():
    swapped = {"order": (2, 1, 0)}
    assert accuracy(SourceTransport(), episode(**swapped)) == pytest.approx(1 / 3)
    assert accuracy(SourceTransport(), episode(shots=20, **swapped)) > 0.9


def test_another_kind_of_head_is_trained_as_a_copy():
    shared = episode(head=nn.Sequential(nn.Linear(2, 256), nn.ReLU(), nn.Linear(256, 3)))
    before = [weights.clone() for weights in shared.model.parameters()]
    assert accuracy(SourceTransport(), shared) > 0.9
    assert all(map(torch.equal, before, shared.model.parameters()))


def test_no_target_rows_is_a_skip():
    with pytest.raises(ob.Skip, match="needs target rows"):
        SourceTransport().fit(episode(unlabelled=0))


def test_a_suite_can_name_the_solver(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    method = {"baseline": {"use": "source-transport", "solver": {"use": "sinkhorn", "reg": 1}}}
    frame = Lab(tmp_path).run({"methods": [method], "seeds": 1})
    assert list(frame.status) == ["ok"]
    assert "sinkhorn" in frame.method[0]


class TestSkada:
    @pytest.fixture(autouse=True)
    def skada(self):
        return pytest.importorskip("skada")

    def test_each_name_is_the_librarys(self, skada):
        assert set(get_args(Estimator)) <= set(dir(skada))

    @pytest.mark.parametrize("name", ["CORAL", "JDOTClassifier", "OTMapping", "LinearOTMapping"])
    @pytest.mark.parametrize("classifier", ["logistic", "own"])
    def test_a_shift_is_undone(self, name, classifier):
        assert accuracy(Skada(estimator=name, classifier=classifier), episode()) > 0.95

    def test_drawn_labels_reach_the_estimator(self):
        swapped = episode(shots=20, order=(2, 1, 0))
        assert accuracy(Skada(estimator="OTMapping", source_rows=30), swapped) > 0.9

    def test_an_unknown_argument_is_named(self):
        with pytest.raises(ob.InputError, match=r"no argument 'rag'.*reg"):
            Skada(arguments={"rag": 1}).fit(episode())

    def test_a_binary_estimator_skips_three_classes(self):
        with pytest.raises(ob.Skip, match="two classes"):
            Skada(estimator="DASVMClassifier").fit(episode())
