"""`spl` and `label-propagation` against independent answers."""

import os
from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import cluster, semi_supervised
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize
from torch.nn import functional as F

import otdabench as ob
from otdabench.toolkit.episodes import rows_of
from otdabench_plugins.baselines import LabelPropagation, Spl
from otdabench_plugins.baselines.spl import cluster_centres, locality_preserving, surest
from tests.methods.tasks import Task, blobs, task

BOTH = ["spl", "label-propagation"]
REAL_CACHE = os.environ.get("OTDABENCH_CACHE_DIR")


@given(st.lists(st.integers(2, 12), min_size=3, max_size=5), st.floats(0.01, 10))
def test_the_projection_solves_the_eigenproblem_of_the_whole_graph(sizes, penalty):
    rows, labels = blobs(sizes, 0)
    edges = (labels[:, None] == labels).astype(float)
    degrees = np.diag(edges.sum(axis=1))
    within = rows.T @ (degrees - edges) @ rows + penalty * np.eye(8)
    expected = scipy.linalg.eigh(rows.T @ degrees @ rows, within)[1][:, -3:]
    found = locality_preserving(torch.tensor(rows), torch.tensor(labels), 3, penalty).numpy()
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-8)


def test_the_clusters_are_those_of_scikit_learn():
    rows, start = blobs([40, 30, 20], 0, gap=2)[0], np.eye(3, 8)
    expected = cluster.KMeans(3, init=start, n_init=1, tol=0).fit(rows).cluster_centers_
    found = cluster_centres(torch.tensor(rows), torch.tensor(start), torch.arange(0))
    np.testing.assert_allclose(found, normalize(expected), atol=1e-9)


def test_a_labelled_row_stays_in_its_cluster_and_an_empty_cluster_in_its_place():
    points = torch.tensor([[0.0, 1, 0], [0, 1, 0], [1, 0, 0]])
    found = cluster_centres(points, torch.eye(3), labels=torch.tensor([0]))
    assert torch.allclose(found, F.normalize(torch.tensor([[1.0, 1, 0], [0, 1, 0], [0, 0, 1]])))


def test_each_class_gives_its_own_surest_rows():
    confidence = torch.tensor([0.9, 0.1, 0.8, 0.2, 0.7, 0.95])
    labels = torch.tensor([0, 1, 0, 1, 0, 0])
    assert surest(confidence, labels, 0.5).tolist() == [5, 0, 3]
    assert sorted(surest(confidence, labels, 1).tolist()) == list(range(6))


def test_spl_is_within_a_point_of_its_paper_on_office31(real_data, monkeypatch, tmp_path):
    if not REAL_CACHE:
        pytest.skip("set OTDABENCH_CACHE_DIR: encoding Office-31 afresh takes ten minutes")
    monkeypatch.setenv("OTDABENCH_DATA_DIR", str(real_data))
    monkeypatch.setenv("OTDABENCH_CACHE_DIR", REAL_CACHE)
    suite = {"name": "spl", "extends": "office31-uda", "methods": [{"baseline": "spl"}], "seeds": 1}
    frame = ob.run(suite, output=tmp_path, jobs=0)
    assert list(frame.status) == ["ok"] * 6
    assert frame.accuracy.mean() == pytest.approx(89.6, abs=1)


def test_pure_propagation_is_the_harmonic_solution_of_scikit_learn():
    made = task(gap=2.5, shots=2)
    points = normalize(np.concatenate([made.source[0], made.labelled[0], made.unlabelled[0]]))
    labels = np.concatenate([made.source[1], made.labelled[1], np.full(150, -1)])
    edges = kneighbors_graph(points, 10).toarray() * (points @ points.T) ** 2
    theirs = semi_supervised.LabelPropagation(kernel=lambda *_: edges + edges.T, tol=1e-9)
    expected = theirs.fit(points, labels).label_distributions_[-150:]

    episode = made.episode()
    ours = LabelPropagation(smoothing=1, class_mass=False, iterations=300).fit(episode)
    np.testing.assert_allclose(ours(episode.unlabelled), expected, atol=1e-4)


def test_class_mass_draws_the_predictions_towards_the_sources_shares():
    made = Task(blobs([40, 40], 0, gap=3), blobs([0, 0], 1), blobs([60, 60], 2, gap=3))
    made = made.changed(lambda rows: rows + 3 * np.eye(8)[0], ["unlabelled"])
    shares = [
        made.predict("baseline label-propagation", class_mass=each).mean() for each in (True, False)
    ]
    assert abs(shares[0] - 0.5) < abs(shares[1] - 0.5) - 0.05


@pytest.mark.parametrize("name", BOTH)
def test_shots_name_the_classes_where_the_source_says_nothing_of_the_target(name):
    made = task(shots=5, gap=6).changed(lambda x: np.roll(x, 4, axis=1), ["labelled", "unlabelled"])
    assert made.accuracy(made.predict(f"baseline {name}")) > 95


@pytest.mark.parametrize("name", BOTH)
def test_centring_undoes_a_shift_of_the_whole_target(name):
    made = task(shots=0, gap=6).changed(lambda x: x + 12 * np.eye(8)[0], ["unlabelled"])
    assert made.accuracy(made.predict(f"baseline {name}", centre_domains=True)) > 95


@pytest.mark.parametrize("baseline", [Spl(), LabelPropagation(source_in_graph=False)], ids=BOTH)
def test_new_rows_are_classified_alike_together_and_alone(baseline):
    episode, (rows, labels) = task(gap=6).episode(), blobs([10, 10, 10], 5, shift=1, gap=6)
    baseline = baseline.model_copy(update={"centre_domains": True, "power": 0.5})
    classify, new = baseline.fit(episode), rows_of(episode.model, ob.Arrays(rows))
    assert np.mean(classify(new).argmax(dim=1).numpy() == labels) > 0.9
    assert torch.allclose(classify(new.take(slice(1))), classify(new)[:1], atol=1e-4)


@pytest.mark.parametrize("name", BOTH)
def test_sparse_counts_with_more_columns_than_rows_and_an_empty_row(name):
    random = np.random.default_rng(0)

    def texts(count, own_words):
        labels = np.arange(count) % 2
        rates = np.full((count, 600), 0.02)
        rates[labels == 0, :20] = rates[labels == 1, 20:40] = rates[:, own_words] = 0.4
        rates[:1] = 0
        return random.poisson(rates).astype(np.float32), labels

    made = Task(texts(60, slice(40, 60)), texts(0, slice(0)), texts(60, slice(60, 80)))
    assert made.accuracy(made.predict(f"baseline {name}")) > 90


@pytest.mark.parametrize("baseline", [Spl(), LabelPropagation()], ids=BOTH)
def test_a_class_with_no_labelled_row_is_never_predicted(baseline):
    episode = task(classes=3, shots=0, gap=6).episode()
    episode = replace(episode, source=episode.source.take(episode.source.labels != 1))
    assert set(baseline.fit(episode)(episode.unlabelled).argmax(dim=1).tolist()) == {0, 2}
