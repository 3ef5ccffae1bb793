import warnings

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import otdabench as ob
from otdabench.progress import listening
from otdabench.toolkit import logistic
from otdabench.toolkit.logistic import fit_logistic
from otdabench_plugins.baselines.skada_estimators import logistic_regression


def sample(rows, dimensions):
    torch.manual_seed(0)
    labels = torch.arange(rows) % 4
    noise = torch.randn(rows, dimensions) * torch.logspace(0, -2, dimensions)
    return torch.randn(4, dimensions)[labels] / 10 + noise + 5, labels


@pytest.mark.parametrize("shape", [(20, 60), (200, 10), (2500, 10)])
@pytest.mark.parametrize("c", [0.1, 10])
def test_it_agrees_with_scikit_learn(shape, c):
    features, labels = sample(*shape)
    weights = torch.rand(len(labels)) + 0.5
    spread = features.var(dim=0, correction=0).mean().sqrt()
    oracle = logistic_regression(c, solver="newton-cg", tol=1e-10)
    oracle.fit((features / spread).double().numpy(), labels.numpy(), weights.double().numpy())
    new = features + torch.randn_like(features) / 10
    expected = oracle.predict_proba((new / spread).double().numpy())
    found = fit_logistic(features, labels, 4, c, weights)(new).softmax(dim=1)
    assert found.numpy() == pytest.approx(expected, abs=1e-3)


@given(exponent=st.integers(-12, 12))
def test_the_unit_does_not_matter(exponent):
    features, labels = sample(12, 5)
    scaled = features * 10.0**exponent
    expected = fit_logistic(features, labels, 4)(features)
    torch.testing.assert_close(fit_logistic(scaled, labels, 4)(scaled), expected, atol=1e-3, rtol=0)


def test_absent_classes_are_never_predicted():
    features, labels = sample(12, 5)
    guesses = fit_logistic(features, 2 * labels, 8)(1000 * torch.randn(200, 5)).argmax(dim=1)
    assert set(guesses.tolist()) == {0, 2, 4, 6}


@pytest.mark.parametrize("labels", [[1], [1, 1], [0, 1, 1]])
def test_equal_rows_give_the_commonest_class(labels):
    layer = fit_logistic(torch.ones(len(labels), 3), torch.tensor(labels), 3)
    assert layer(torch.zeros(1, 3)).argmax() == 1


def test_float64_finishes_what_float32_cannot(monkeypatch):
    monkeypatch.setattr(logistic, "_TOLERANCE", 1e-11)
    features, labels = sample(2500, 5)
    with warnings.catch_warnings(action="error"):
        shares = fit_logistic(features, labels, 4)(features).softmax(dim=1)
    assert shares.mean(dim=0).tolist() == pytest.approx([0.25] * 4, abs=1e-4)


def test_it_shows_progress_and_then_ends_it():
    seen = []
    with listening(lambda _, done, total: seen.append(done / total)):
        fit_logistic(*sample(50, 5), 4)
    assert seen[0] == 0 < seen[-2] < seen[-1] == 1


def test_stopping_short_is_reported(monkeypatch):
    monkeypatch.setattr(logistic, "_MAX_ITERATIONS", 2)
    with pytest.warns(ob.Unconverged):
        fit_logistic(*sample(50, 5), 4)
