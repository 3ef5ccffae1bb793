"""The losses of the trained rivals against POT and their papers' formulas, and their effects."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import ot
import pytest
import scipy.stats
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

import otdabench as ob
from otdabench import fitting
from otdabench.toolkit.episodes import episode_of
from otdabench.toolkit.training import Run
from otdabench.toolkit.training_network import Output
from otdabench_plugins.baselines import AdaMatch, DeepJdot, Iwan, Mcc, Osbp, iwan
from otdabench_plugins.baselines.adamatch import DistributionAlignment, interpolated
from otdabench_plugins.baselines.deepjdot import balanced_batches
from otdabench_plugins.baselines.mcc import class_confusion
from otdabench_plugins.baselines.osbp import boundary_loss
from tests.methods.tasks import Task, blobs, quick, task

SMALL = {"bottleneck": 32, "steps": 100, "learning_rate": 0.03}
NO_SHOTS = blobs([0], 0)


def normal(seed, *shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@given(st.integers(0, 99), st.integers(2, 9))
def test_class_confusion_is_the_papers_formula(seed, classes):
    logits = 2 * normal(seed, 20, classes)
    predictions = logits.softmax(dim=1).numpy()
    weights = 1 + np.exp(-scipy.stats.entropy(predictions, axis=1))
    confusion = predictions.T @ np.diag(20 * weights / weights.sum()) @ predictions
    confusion /= confusion.sum(axis=1, keepdims=True)
    expected = confusion[~np.eye(classes, dtype=bool)].sum() / classes
    assert class_confusion(logits) == pytest.approx(expected, abs=1e-5)


def test_class_confusion_runs_from_sure_predictions_to_uniform_ones():
    assert class_confusion(50 * torch.eye(4)) == pytest.approx(0, abs=1e-6)
    assert class_confusion(torch.zeros(6, 4)) == pytest.approx(3 / 4)


def test_class_confusion_weighs_a_row_by_its_entropy():
    # A sure row of weight 2, and a uniform one of weight 1.5 that adds 3/8 to every entry.
    logits = torch.tensor([[50.0, 0], [0, 0]])
    assert class_confusion(logits) == pytest.approx((0.375 / 2.75 + 0.5) / 2)


@given(st.integers(0, 99), st.floats(0.001, 1), st.floats(0.001, 1))
def test_deepjdots_cost_and_gradients_are_pots(seed, alpha, weight):
    ours, theirs, logits = (normal(3 * seed + k, 12, 4).requires_grad_() for k in range(3))
    labels = torch.arange(12) % 4
    wrong = F.cross_entropy(logits.repeat(12, 1), labels.repeat_interleave(12), reduction="none")
    cost = alpha * ot.dist(ours, theirs) + weight * wrong.view(12, 12)
    expected = ot.emd2(torch.ones(12) / 12, torch.ones(12) / 12, cost)
    found = DeepJdot(feature_weight=alpha, label_weight=weight).transport_cost(
        Output(ours, logits, labels, labels), Output(theirs, logits, labels, labels)
    )
    assert_close(found, expected, atol=1e-5, rtol=1e-4)
    gradients = (torch.autograd.grad(each, (ours, theirs, logits)) for each in (found, expected))
    assert_close(*gradients, atol=1e-5, rtol=1e-4)


def test_deepjdots_source_batches_hold_the_classes_alike_and_reach_every_row():
    episode = Task(blobs([20, 5, 2], 0), NO_SHOTS, blobs([5, 5, 5], 1)).episode()
    batches = list(islice(balanced_batches(Run(DeepJdot(batch_size=8), episode).source), 90))
    assert all(sorted(each.labels.bincount().tolist()) == [2, 3, 3] for each in batches)
    assert torch.cat([each.labels for each in batches]).bincount().tolist() == [240] * 3
    assert len(torch.cat([each.index for each in batches]).unique()) == 27


def test_alignment_gives_like_rows_the_sources_shares_and_remembers_earlier_steps():
    align, source = DistributionAlignment(), torch.tensor([[0.5, 0.5]])
    assert_close(align(source, torch.tensor([[0.9, 0.1]])), source)
    assert_close(align(source, torch.tensor([[0.1, 0.9]])), torch.tensor([[0.1, 0.9]]))


def test_adamatchs_threshold_follows_the_sources_confidence():
    guesses, strong = torch.tensor([[0.6, 0.4], [0.05, 0.95]]), torch.zeros(2, 2)
    unsure, sure = torch.tensor([[0.6, 0.4]]), torch.tensor([[1.0, 0]])
    assert AdaMatch().consistency(unsure, guesses, strong) == pytest.approx(math.log(2))
    assert AdaMatch().consistency(sure, guesses, strong) == pytest.approx(math.log(2) / 2)


def test_interpolated_logits_lie_between_the_two_passes_and_one_pass_moves_the_statistics():
    torch.manual_seed(0)
    run = Run(AdaMatch(bottleneck=8), task().episode())
    network, source, target = run.network(), run.source.draw(), run.target.draw()
    mixed = interpolated(network, [source], [target])[0].logits
    assert network.neck[1].num_batches_tracked == 1
    alone, joint = network(source)[0].logits, network(source, target)[0].logits
    shares = ((mixed - joint) / (alone - joint))[(alone - joint).abs() > 1e-3]
    assert -0.01 < shares.min() < 0.2
    assert 0.8 < shares.max() < 1.01


@pytest.mark.parametrize(
    ("baseline", "on", "off"),
    [
        (Mcc, {}, {"weight": 0}),
        (AdaMatch, {}, {"weight": 0}),
        (DeepJdot, {"feature_weight": 0.01, "label_weight": 0.5}, {"feature_weight": 0}),
    ],
)
def test_the_loss_undoes_a_shift_that_defeats_training_without_it(baseline, on, off):
    made = Task(blobs([40] * 3, 0, gap=6), NO_SHOTS, blobs([50] * 3, 1, gap=6))
    made = made.changed(lambda rows: rows + np.array([8, -4, -4, 0, 0, 0, 0, 0]), ["unlabelled"])
    adapted, unadapted = (
        made.accuracy(
            made.predict(f"baseline {baseline.name}", **SMALL, batch_norm="joint", **each)
        )
        for each in (on, off)
    )
    assert adapted > unadapted + 10


def test_importance_is_one_less_the_critics_output_over_its_mean():
    logits = normal(0, 9, 1)
    expected = 1 - logits.flatten().sigmoid()
    assert_close(iwan.importance(nn.Identity(), logits), expected / expected.mean())
    assert_close(iwan.importance(nn.Identity(), torch.full((3, 1), 500.0)), torch.ones(3))


def test_iwan_weights_down_the_classes_that_the_target_lacks(monkeypatch):
    episode, judges = task(classes=4, shots=0, present=[1, 3], gap=6).episode(), []
    importance = iwan.importance
    monkeypatch.setattr(iwan, "importance", lambda *x: judges.append(x[0]) or importance(*x))
    torch.manual_seed(0)
    trained = Iwan(**SMALL, critic_width=32).fit(episode)
    source = trained.run.evaluate(trained.trained, trained.run.source)
    weights, shared = importance(judges[-1].eval(), source.features), source.labels % 2 == 1
    assert weights[~shared].mean() < 0.2 * weights[shared].mean()


@given(st.integers(0, 99), st.floats(0.05, 0.95))
def test_the_boundary_loss_is_the_papers_formula(seed, boundary):
    logits = normal(seed, 7, 4)
    unknown = logits.softmax(dim=1)[:, -1]
    expected = -boundary * unknown.log() - (1 - boundary) * (1 - unknown).log()
    assert_close(boundary_loss(logits, boundary), expected.mean())


@pytest.fixture
def open_task():
    made = Task(blobs([40] * 3, 0, gap=6), NO_SHOTS, blobs([40] * 4, 1, shift=0.3, gap=6))
    return made, replace(made.episode(), label_space="open")


def test_osbp_finds_the_class_that_the_source_lacks(open_task):
    made, episode = open_task
    fitted = fitting.fit(Osbp(steps=200, bottleneck=64, learning_rate=0.03, boundary=0.7), episode)
    labels, probabilities = fitted.predict(episode.unlabelled)
    right, unknown = labels.numpy() == made.unlabelled[1], made.unlabelled[1] == 3
    assert probabilities.shape == (160, 4)
    assert min(right[unknown].mean(), right[~unknown].mean()) > 0.7


def test_osbp_has_no_matched_control_in_an_open_label_space(open_task):
    with pytest.raises(ob.Skip, match="fine-tune"):
        Osbp(adapt=False).fit(open_task[1])


NETWORKS = ["mcc", "deepjdot", "adamatch", "iwan", "osbp"]


@pytest.mark.parametrize("name", NETWORKS)
def test_target_labels_correct_a_source_that_says_nothing_of_the_target(name):
    made = task(gap=6).changed(lambda rows: np.roll(rows, 4, axis=1), ["labelled", "unlabelled"])
    assert not quick("baseline", name).uses_labels
    assert made.accuracy(made.predict(f"baseline {name}", **SMALL, target_labels=True)) > 85


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("bottleneck", [0, 8])
def test_end_to_end_trains_the_encoder(name, bottleneck):
    pictures = np.random.default_rng(0).integers(0, 255, (12, 8, 8, 3), dtype=np.uint8)
    split = ob.Split(ob.Arrays(pictures), np.arange(12) % 3)
    encoder = nn.Sequential(nn.Conv2d(3, 4, 8), nn.BatchNorm2d(4), nn.Flatten())
    model = ob.SourceModel(encoder, nn.Linear(4, 3), ob.ImageFormat(8)).eval()
    episode = episode_of(model, split, split, split.inputs)
    options = {"mode": "end-to-end", "steps": 2, "bottleneck": bottleneck, "weight_decay": 0}
    classify = quick("baseline", name, **options).fit(episode)
    assert classify(episode.unlabelled).shape == (12, 3)
    assert not torch.equal(classify.trained.encoder[0].weight, encoder[0].weight)
