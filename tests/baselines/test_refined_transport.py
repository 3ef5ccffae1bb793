from dataclasses import replace

import numpy as np
import ot
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear
from scipy.stats import ortho_group
from sklearn.datasets import make_circles, make_moons
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from torch import nn

import otdabench as ob
from otdabench.toolkit.episodes import episode_of, rows_of
from otdabench.toolkit.graphs import RandomWalk
from otdabench_plugins.baselines.refined_transport import RefinedTransport, shrunk_shares
from otdabench_plugins.baselines.target_view import Described
from otdabench_plugins.baselines.whitening import Whitening

SEEDS = st.integers(0, 999)


def blobs(counts, dimensions=16, distance=3.0, seed=0):
    """Shuffled Gaussian classes, each out along its own axis."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(len(counts)), counts))
    centres = distance * np.eye(dimensions)[labels]
    return centres + random.normal(size=centres.shape), labels


def episode(labelled, unlabelled, head):
    """With a source model whose logits are `rows @ head.T`, and source rows that cannot be read."""
    layer = nn.Linear(head.shape[1], len(head), bias=False).requires_grad_(False)
    layer.weight.copy_(torch.tensor(head))
    split = ob.Split(ob.Arrays(labelled[0]), labelled[1])
    source = ob.Split(ob.Arrays(head), np.arange(len(head)))
    model = ob.SourceModel(nn.Identity(), layer)
    return replace(episode_of(model, source, split, ob.Arrays(unlabelled)), source=None)


def predict(method, task, new=None):
    rows = task.unlabelled if new is None else rows_of(task.model, ob.Arrays(new))
    return method.fit(task)(rows).argmax(dim=1).numpy()


def accuracy(method, task, truth, new=None):
    return (predict(method, task, new) == truth).mean()


@pytest.mark.parametrize("shape", [(40, 6), (9, 30)])
@pytest.mark.parametrize(("dimensions", "power"), [(4, 1), (256, 1), (256, 0)])
def test_whitening_is_scaled_principal_components(shape, dimensions, power):
    random = np.random.default_rng(0)
    rows, new = 5 + random.normal(size=(2, *shape)) * random.uniform(0.1, 3, shape[1])
    pca = PCA(min(dimensions, shape[0] - 1, shape[1])).fit(rows)
    variances = pca.transform(rows).var(axis=0)
    axes = pca.transform(new) / (variances + 2 * rows.var(axis=0).sum() / len(rows)) ** (power / 2)
    first = (variances[0] / (variances[0] + 2 * rows.var(axis=0).sum() / len(rows)) ** power) ** 0.5
    expected = normalize(np.c_[axes, np.full(len(new), first)])
    found = Whitening(torch.tensor(rows).float(), dimensions, power)(torch.tensor(new).float())
    assert np.allclose(found @ found.T, expected @ expected.T, atol=1e-4)


@given(SEEDS, st.sampled_from([3, 20]), st.sampled_from([-3, 0, 3]))
def test_the_first_fit_solves_its_bounded_least_squares(seed, width, agreement):
    random, labels = np.random.default_rng(seed), np.eye(3)[np.arange(9) % 3]
    columns = random.normal(size=(9, width)) / 4
    beliefs = torch.tensor(agreement * labels + random.normal(size=(9, 3))).softmax(dim=1)
    design = np.c_[beliefs.numpy().ravel() - 1 / 3, np.kron(columns, np.eye(3))]
    unknowns = np.eye(design.shape[1])
    best = lsq_linear(
        np.r_[design, 0.5**0.5 * unknowns],
        np.r_[labels.ravel() - 1 / 3, 0.5**0.5 * unknowns[0]],
        bounds=(np.where(unknowns[0], 0, -np.inf), np.inf),
        method="bvls",
    ).x
    rows = Described(torch.tensor(columns), torch.tensor(columns), beliefs)
    scorer = RefinedTransport(penalty=0.5).fit_labelled(rows, torch.tensor(labels))
    assert np.allclose(scorer(rows).ravel(), design @ best + 1 / 3)


def test_smoothing_approaches_label_propagations_closed_form():
    points = torch.tensor(normalize(blobs([10, 10])[0]))
    walk, scores = RandomWalk(points, 3), (points[:, :2] > 0.5).double()
    chances = walk.step(torch.eye(20).double()).numpy()
    expected = 0.6 * np.linalg.solve(np.eye(20) - 0.4 * chances, scores.numpy())
    assert np.allclose(walk.propagate(scores, 0.4, 4), expected, atol=0.4**5)


@pytest.mark.filterwarnings("ignore:If reg_type")
@pytest.mark.parametrize("shares", ["estimated", "uniform"])
@pytest.mark.parametrize("relaxation", [0.05, 2])
def test_the_offsets_give_pots_semi_relaxed_plan(shares, relaxation):
    scores = blobs([30, 8, 2], dimensions=3)[0] / 4
    votes = np.bincount(scores.argmax(axis=1)) + 1
    mass = votes / votes.sum() if shares == "estimated" else ot.unif(3)
    expected = ot.sinkhorn_unbalanced(
        ot.unif(40), mass, -scores, 0.1, (np.inf, relaxation), reg_type="kl", stopThr=1e-10
    )
    method = RefinedTransport(shares=shares, doubt=0, reg=0.1, relaxation=relaxation)
    scores = torch.tensor(scores)
    plan = ((scores + method.offsets(scores, labelled=9)) / 0.1).softmax(dim=1)
    assert np.allclose(plan, 40 * expected, atol=1e-4)


def test_shares_are_equal_within_the_noise_and_the_votes_far_beyond_it():
    assert np.allclose(shrunk_shares(torch.tensor([89, 99, 109]), 0.05), 1 / 3)
    assert np.allclose(shrunk_shares(torch.tensor([899, 89, 9]), 0.05), [0.9, 0.09, 0.01], 0.01)
    # A variance of twice the noise keeps three quarters of the logarithms' spread.
    assert np.allclose(shrunk_shares(torch.tensor([15, 0]), np.log(4) ** 2 / 2), [8 / 9, 1 / 9])


@pytest.mark.parametrize("make", [make_moons, make_circles])
def test_it_follows_curves_in_the_plane_that_no_line_parts(make):
    options = {"factor": 0.3} if make is make_circles else {}
    rows, labels = make(800, noise=0.05, random_state=0, **options)
    task = episode((rows[:30], labels[:30]), rows[30:500], np.zeros((2, 2)))
    assert LogisticRegression().fit(rows, labels).score(rows, labels) < 0.9
    assert accuracy(RefinedTransport(), task, labels[30:500]) > 0.98
    assert accuracy(RefinedTransport(), task, labels[500:], new=rows[500:]) > 0.98


@pytest.mark.parametrize("counts", [[200] * 4, [400, 400, 40, 40]])
def test_it_nears_the_best_possible_rule_whatever_the_shares(counts):
    (rows, truth), (new, new_truth) = blobs(counts, seed=1), blobs(counts, seed=2)
    task = episode(blobs([5] * 4), rows, np.eye(4, 16))
    for unseen, scored, labels in [(None, rows, truth), (new, new, new_truth)]:
        bayes = ((3 * scored[:, :4] + np.log(counts)).argmax(axis=1) == labels).mean()
        assert accuracy(RefinedTransport(), task, labels, unseen) > bayes - 0.03


@pytest.mark.parametrize("classes", [2, 4, 10])
@pytest.mark.parametrize("shots", [0, 1, 10])
def test_one_dominant_class_is_not_taken_for_the_sources_bias(classes, shots):
    rows, truth = blobs([600] + [60] * (classes - 1), seed=1)
    task = episode(blobs([shots] * classes), rows, np.eye(classes, 16))
    source_only = (rows[:, :classes].argmax(axis=1) == truth).mean()
    assert accuracy(RefinedTransport(), task, truth) > source_only - 0.04


def test_a_source_that_the_labels_contradict_is_ignored():
    task = episode(blobs([5] * 4), blobs([50] * 4, seed=1)[0], np.roll(np.eye(4, 16), 1, axis=0))
    without = predict(RefinedTransport(source_beliefs=False), task)
    assert np.array_equal(predict(RefinedTransport(), task), without)


def test_estimated_shares_beat_equal_ones_on_a_skewed_target():
    rows, truth = blobs([400, 400, 40, 40], seed=1)
    task = episode(blobs([5] * 4), rows, np.eye(4, 16))
    equal = accuracy(RefinedTransport(shares="uniform"), task, truth)
    assert accuracy(RefinedTransport(), task, truth) > equal + 0.03


def test_rounds_improve_on_the_first_fit():
    rows, truth = blobs([200] * 4, seed=1)
    task = episode(blobs([2] * 4), rows, np.zeros((4, 16)))
    first = accuracy(RefinedTransport(rounds=0), task, truth)
    assert accuracy(RefinedTransport(), task, truth) > first + 0.02


@pytest.mark.parametrize("shots", [[0, 0, 0], [3, 0, 3]])
def test_the_source_names_the_classes_that_have_no_labelled_row(shots):
    rows, truth = blobs([60] * 3, distance=6, seed=1)
    task = episode(blobs(shots, distance=6), rows, np.eye(3, 16))
    assert accuracy(RefinedTransport(), task, truth) > 0.98


def test_a_class_that_the_target_lacks_is_not_forced_on_it():
    rows, truth = blobs([60, 0, 60, 60], distance=6, seed=1)
    task = episode(blobs([3, 0, 3, 3], distance=6), rows, np.eye(4, 16))
    assert accuracy(RefinedTransport(), task, truth) > 0.98


@settings(max_examples=8)
@given(SEEDS, st.sampled_from([1e-12, 1, 1e12]))
def test_the_features_origin_unit_and_orientation_do_not_matter(seed, unit):
    (known, labels), rows = blobs([3] * 3, seed=seed), blobs([30] * 3, seed=seed + 1)[0]
    turn, head = ortho_group.rvs(16, random_state=seed), np.eye(3, 16)
    moved = [(each - 7) @ turn * unit for each in (known, rows)]
    before = predict(RefinedTransport(), episode((known, labels), rows, head))
    after = predict(RefinedTransport(), episode((moved[0], labels), moved[1], head @ turn))
    assert np.array_equal(before, after)


@given(SEEDS, st.sampled_from([3, 16, 100]), st.integers(1, 3), st.sampled_from([0, 1, 2, 40]))
def test_few_or_repeated_rows_keep_their_plain_labels(seed, dimensions, shots, copies):
    known = blobs([shots] * 3, dimensions, distance=60, seed=seed)
    rows, truth = blobs([1] * 3, dimensions, distance=60, seed=seed + 1)
    task = episode(known, rows.repeat(copies, axis=0), np.eye(3, dimensions))
    assert np.array_equal(predict(RefinedTransport(), task, new=rows), truth)
    assert np.array_equal(predict(RefinedTransport(), task), truth.repeat(copies))


def test_equal_rows_get_one_label():
    task = episode((np.ones((4, 2)), np.array([1, 1, 1, 0])), np.ones((20, 2)), np.eye(2))
    assert set(predict(RefinedTransport(), task)) == {1}


def test_with_neither_labels_nor_beliefs_it_is_skipped():
    task = episode(blobs([0, 0]), blobs([9, 9])[0], np.eye(2, 16))
    with pytest.raises(ob.Skip, match="source_beliefs"):
        RefinedTransport(source_beliefs=False).fit(task)


def test_with_no_target_rows_it_is_skipped():
    nothing = blobs([0, 0])
    with pytest.raises(ob.Skip, match="needs target rows"):
        RefinedTransport().fit(episode(nothing, nothing[0], np.eye(2, 16)))
