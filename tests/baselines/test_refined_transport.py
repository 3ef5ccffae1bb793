from collections import Counter
from dataclasses import replace

import numpy as np
import ot
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import cohen_kappa_score
from sklearn.neighbors import kneighbors_graph
from torch.overrides import TorchFunctionMode

import otdabench as ob
from otdabench.toolkit.episodes import rows_of
from otdabench_plugins.baselines.refined_transport import RefinedTransport
from otdabench_plugins.baselines.refined_transport.assignment import (
    one_hot,
    otsu,
    transport_offsets,
)
from otdabench_plugins.baselines.refined_transport.choice import separation
from otdabench_plugins.baselines.refined_transport.embedding import main_axes, whitener
from otdabench_plugins.baselines.refined_transport.graph import Graph
from otdabench_plugins.baselines.refined_transport.source import (
    class_means,
    scatter_about,
    summarise,
)
from tests.methods.tasks import Task

SEEDS = st.integers(0, 999)


def blobs(counts, seed, shift=0.0, distance=3.0, dimensions=16):
    """Shuffled Gaussian classes, each out along its own axis."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(len(counts)), counts))
    centres = distance * np.eye(dimensions)[labels] + shift * np.cos(np.arange(dimensions))
    return centres + random.normal(size=centres.shape), labels


def task(counts, shots=0, shift=0.0, **layout):
    classes = len(counts)
    return Task(
        blobs([80] * classes, 0, **layout),
        blobs(np.full(classes, shots), 1, shift, **layout),
        blobs(counts, 2, shift, **layout),
    )


def probabilities(episode, new=None, **options):
    rows = episode.unlabelled if new is None else rows_of(episode.model, ob.Arrays(new))
    return RefinedTransport(**options).fit(episode)(rows).numpy()


def accuracy(made, episode=None, **options):
    return made.accuracy(probabilities(episode or made.episode(), **options).argmax(axis=1))


def source_only(made):
    return made.accuracy(made.predict("baseline source-only"))


@pytest.mark.filterwarnings("ignore:If reg_type")
@pytest.mark.parametrize("relaxation", [0.05, 0.3])
def test_the_offsets_give_pots_semi_relaxed_plan(relaxation):
    scores = blobs([30, 8, 2], 0, dimensions=3)[0] / 4
    expected = ot.sinkhorn_unbalanced(
        ot.unif(40), ot.unif(3), -scores, 0.1, (np.inf, relaxation), reg_type="kl", stopThr=1e-10
    )
    logits = torch.tensor(scores) / 0.1
    plan = (logits + transport_offsets(logits, relaxation / (relaxation + 0.1))).softmax(dim=1)
    assert np.allclose(plan, 40 * expected, atol=1e-3)


@given(SEEDS)
def test_the_cut_leaves_the_least_variance_within_its_sides(seed):
    values = np.sort(np.random.default_rng(seed).exponential(size=20))
    best = min(range(1, 20), key=lambda n: n * values[:n].var() + (20 - n) * values[n:].var())
    assert values[best - 1] < otsu(torch.tensor(values)) < values[best]


def test_the_metric_whitens_scikit_learns_covariance_within_classes():
    rows, labels = blobs([30, 10, 20], 0, dimensions=5)
    covariance = LinearDiscriminantAnalysis(solver="lsqr").fit(rows, labels).covariance_
    points, members = torch.tensor(rows), one_hot(torch.tensor(labels), 3).double()
    scatter = scatter_about(class_means(points, members), points, members)
    assert np.allclose(scatter, 60 * covariance)
    metric = whitener(scatter, 0.3).numpy()
    shrunk = covariance / covariance.diagonal().mean() + 0.3 * np.eye(5)
    assert np.allclose(metric.T @ shrunk @ metric, np.eye(5))


@given(SEEDS)
def test_scatter_and_separation_are_their_definitions(seed):
    rows, labels = blobs([9, 3, 6], seed, shift=2, dimensions=4)
    means = np.random.default_rng(seed).normal(size=(3, 4))
    points, members = torch.tensor(rows), one_hot(torch.tensor(labels), 3).double()
    errors = rows - means[labels]
    assert np.allclose(scatter_about(torch.tensor(means), points, members), errors.T @ errors)
    given, found = (each - each.mean(axis=0) for each in (means[labels], rows))
    slope = np.polyfit(given.ravel(), found.ravel(), 1)[0]
    assert float(separation(points, members, torch.tensor(means))) == pytest.approx(slope)


def test_the_main_axes_span_the_principal_ones():
    rows = np.random.default_rng(0).normal(size=(100, 30)) * np.where(np.arange(30) < 4, 10, 1)
    found = main_axes(torch.tensor(rows - rows.mean(axis=0)), 4)
    assert subspace_angles(found.numpy(), PCA(4).fit(rows).components_.T).max() < 0.01


def test_the_graph_joins_nearest_rows_and_smooths_as_label_propagation_does():
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    rows = np.c_[np.cos(angles), np.sin(angles)]
    graph, chances = Graph(torch.tensor(rows), 2), kneighbors_graph(rows, 2).toarray() / 2
    assert np.allclose(graph.step(torch.eye(24).double()), chances)
    labels = np.digitize(np.arange(24), [4, 12])
    values = torch.tensor(np.eye(3)[labels])
    expected = 0.6 * np.linalg.solve(np.eye(24) - 0.4 * chances, values.numpy())
    assert np.allclose(graph.smooth(values, torch.tensor(0.4)), expected, atol=0.4**9)
    kappa = cohen_kappa_score(*(labels[ends] for ends in chances.nonzero()))
    assert float(graph.agreement(values)) == pytest.approx(kappa)


def test_each_of_several_sources_loses_its_own_shift():
    rows, labels = map(torch.tensor, blobs([20, 20], 0))
    members = one_hot(labels.repeat(2), 2).double()
    domains = one_hot(torch.arange(80) // 40, 2).double()
    apart = summarise(torch.cat([rows - 9, rows + 9]), members, domains)
    assert np.allclose(apart.scatter, summarise(rows.repeat(2, 1), members).scatter)


@pytest.mark.parametrize("source_rows", [True, False])
@pytest.mark.parametrize("shots", [0, 3])
def test_it_undoes_a_shift_and_nears_the_best_possible_rule(source_rows, shots):
    made = task([150] * 4, shots, shift=1.5)
    episode = made.episode() if source_rows else replace(made.episode(), source=None)
    unseen = blobs([150] * 4, 3, 1.5)
    for new, (rows, truth) in [(None, made.unlabelled), (unseen[0], unseen)]:
        bayes = ((rows[:, :4] - 1.5 * np.cos(np.arange(4))).argmax(axis=1) == truth).mean()
        found = probabilities(episode, new, source_rows=source_rows).argmax(axis=1)
        assert (found == truth).mean() > bayes - 0.03 > source_only(made) / 100


@pytest.mark.parametrize("classes", [2, 4, 10])
@pytest.mark.parametrize("ratio", [3, 10, 50])
@pytest.mark.parametrize("shots", [0, 3])
def test_one_dominant_class_is_not_taken_for_a_shift(classes, ratio, shots):
    made = task([500] + [500 // ratio] * (classes - 1), shots)
    assert accuracy(made) >= source_only(made) - 1


def test_estimated_shares_beat_equal_ones_on_a_skewed_target():
    made = task([400, 400, 20, 20], shift=0.5)
    assert accuracy(made) > accuracy(made, shares="uniform") + 10


def test_columns_may_each_have_their_own_unit_and_origin():
    made = task([100] * 3, shift=1, dimensions=6)
    table = made.changed(lambda rows: (rows + 3 * np.arange(-2, 4)) * 3.0 ** np.arange(6))
    assert accuracy(table) > accuracy(made) - 3 > 85


def test_it_adapts_sparse_counts_of_words():
    random = np.random.default_rng(0)
    tone = np.outer([-0.5, 0.5], random.normal(size=600))

    def texts(count):
        labels, topic = np.arange(count) % 2, random.normal(size=600)
        rates = np.exp(topic + tone[labels] + random.normal(-3.5, 0.5, (count, 1)))
        return random.poisson(rates).astype(float), labels

    made = Task(texts(100), texts(0), texts(400))
    assert accuracy(made) > source_only(made) + 3


@pytest.mark.parametrize("label_space", ["shared", "partial"])
def test_classes_that_the_target_lacks_are_not_forced_on_it(label_space):
    made = task([60, 0, 60, 0, 0, 60], shift=0.7, distance=6)
    assert accuracy(made, replace(made.episode(), label_space=label_space)) > 98


@pytest.mark.parametrize("shots", [0, 2])
def test_other_classes_are_unknown_in_an_open_label_space(shots):
    rows, labels = blobs([50] * 6, 2, 0.5, 8)
    made = replace(task([50] * 4, shots, 0.5, distance=8), unlabelled=(rows, labels.clip(max=4)))
    episode = replace(made.episode(), label_space="open")
    for new in (None, rows):
        found = probabilities(episode, new)
        assert np.allclose(found.sum(axis=1), 1)
        assert made.accuracy(found.argmax(axis=1)) > 95


def test_labels_overrule_a_source_that_they_contradict():
    made = task([80] * 4, shots=5, distance=5)
    wrong = replace(made, source=(made.source[0], (made.source[1] + 1) % 4))
    assert accuracy(wrong) > 95
    ignored = [probabilities(each.episode(), source_beliefs=False) for each in (made, wrong)]
    assert np.array_equal(*ignored)
    assert accuracy(wrong, source_beliefs=False) > 95


def test_one_noisy_label_a_class_does_not_pull_the_centres_away():
    layout = {"shift": 0.5, "distance": 3.5, "dimensions": 100}
    assert accuracy(task([25] * 20, 1, **layout)) > accuracy(task([25] * 20, 0, **layout)) - 1.5


def test_a_shift_that_gives_every_vote_to_one_class_is_not_taken_for_skew():
    made = task([100] * 4, distance=4)
    rows, labels = made.unlabelled
    shifted = replace(made, unlabelled=(rows + 12 * np.eye(16)[0], labels))
    assert source_only(shifted) < 30
    assert accuracy(shifted) > 95


def test_the_source_names_a_class_that_has_no_labelled_row():
    assert accuracy(task([60] * 3, shots=[3, 0, 3], shift=1, distance=6)) > 98


def test_a_new_row_is_labelled_alike_in_any_batch():
    episode, new = task([50] * 3, shift=1).episode(), blobs([7, 2, 0], 3, 1)[0]
    classify = RefinedTransport().fit(episode)
    together, *alone = (
        classify(rows_of(episode.model, ob.Arrays(x))) for x in [new, *new[:, None]]
    )
    assert np.allclose(together, torch.cat(alone), atol=1e-4)


def test_rows_beyond_the_most_that_are_fitted_are_labelled_about_as_well():
    made = task([300] * 3, shift=1.5)
    assert accuracy(made, max_rows=200) > accuracy(made) - 2 > source_only(made)


@settings(max_examples=6)
@given(SEEDS, st.sampled_from([1e-12, 1e12]))
def test_the_unit_and_the_order_of_many_columns_do_not_matter(seed, unit):
    made, order = task([30] * 3, shift=1), np.random.default_rng(seed).permutation(16)
    changed = made.changed(lambda rows: unit * rows[:, order])
    before, after = (probabilities(each.episode(), dimensions=8) for each in (made, changed))
    assert np.allclose(before, after, atol=0.01)


@pytest.mark.parametrize("dimensions", [3, 100])
@pytest.mark.parametrize("shots", [0, 1])
@pytest.mark.parametrize("counts", [[1, 0, 0], [1, 1, 1], [0, 2, 1], [0, 40, 0]])
def test_few_rows_or_one_class_keep_their_plain_labels(dimensions, shots, counts):
    assert accuracy(task(counts, shots, distance=30, dimensions=dimensions)) == 100


def test_with_labelled_rows_alone_it_labels_new_ones():
    made = task([0] * 3, shots=2, shift=2, distance=6)
    rows, truth = blobs([40] * 3, 3, 2, 6)
    assert (probabilities(made.episode(), rows).argmax(axis=1) == truth).mean() > 0.95


def test_equal_rows_get_probabilities_and_one_label():
    found = probabilities(task([20, 20]).changed(np.ones_like).episode())
    assert np.allclose(found.sum(axis=1), 1) and len(set(found.argmax(axis=1))) == 1


def test_it_seldom_waits_for_the_device():
    calls = Counter()

    class Counting(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            calls[function.__name__] += 1
            return function(*args, **kwargs or {})

    episode = task([50] * 3, shots=1).episode()
    with Counting():
        RefinedTransport().fit(episode)(episode.unlabelled)
    waits = ["item", "tolist", "nonzero", "unique", "cpu", "__bool__", "__int__", "__float__"]
    assert 0 < sum(calls[name] for name in waits) <= 4


def test_it_is_skipped_with_nothing_to_go_on():
    with pytest.raises(ob.Skip, match="source_beliefs"):
        RefinedTransport(source_beliefs=False).fit(task([9, 9]).episode())
    with pytest.raises(ob.Skip, match="needs target rows"):
        RefinedTransport().fit(task([0, 0]).episode())
