"""The parts of transport-match against independent answers, and the whole on a shifted target."""

from dataclasses import replace

import numpy as np
import ot
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import otdabench as ob
from otdabench.toolkit.episodes import rows_of
from otdabench.toolkit.training import Run
from otdabench.toolkit.training_steps import trapezoid
from otdabench_plugins.baselines import FixMatch, TransportMatch


def small(**options):
    return TransportMatch(**{"mode": "features", "bottleneck": 16, "batch_size": 16} | options)


def random_beliefs(rows, classes, seed, sharpness=2.0):
    logits = torch.randn(rows, classes, generator=torch.Generator().manual_seed(seed))
    return (sharpness * logits).softmax(dim=1)


@given(
    st.integers(1, 40),
    st.integers(2, 5),
    st.floats(0.05, 0.98),
    st.sampled_from([0, 0.2, 1]),
    st.sampled_from([0.0, 2.0, 100.0]),
    st.integers(0, 99),
)
def test_an_allocation_meets_its_coverage_and_shares(
    rows, classes, coverage, equality, sharpness, seed
):
    beliefs = random_beliefs(rows, classes, seed, sharpness)
    allocated = TransportMatch(equality=equality).allocate(beliefs, coverage)
    votes = np.bincount(beliefs.argmax(dim=1), minlength=classes) / rows
    shares = (1 - equality) * votes + equality / classes
    assert allocated.min() >= 0
    assert allocated.sum(dim=1).max() <= 1 + 2e-3 * rows
    assert allocated.mean(dim=0).tolist() == pytest.approx(coverage * shares, abs=2e-3)


def test_with_little_entropy_an_allocation_costs_what_partial_transport_does():
    beliefs = random_beliefs(60, 4, seed=1)
    cost = -beliefs.log().double().numpy()
    allocated = TransportMatch(equality=1, reg=0.002).allocate(beliefs, 0.5)
    exact = ot.partial.partial_wasserstein(np.ones(60), np.full(4, 7.5), cost, m=30)
    assert (allocated.numpy() * cost).sum() == pytest.approx((exact * cost).sum(), rel=0.02)


def test_transport_feeds_a_class_that_confidence_starves():
    beliefs = torch.tensor([[0.99, 0.01]] * 10 + [[0.3, 0.7]] * 10)
    by_confidence, by_transport = (
        TransportMatch(allocation=allocation).allocate(beliefs, 0.5).sum(dim=0).tolist()
        for allocation in ("confidence", "transport")
    )
    assert by_confidence == [10, 0]
    assert by_transport == pytest.approx([5, 5], abs=0.02)


def test_the_graph_carries_true_labels_to_rows_that_the_network_gets_wrong(vectors):
    episode, truth = vectors(), torch.arange(60) % 3
    run = Run(small(), episode)
    network = run.network()
    torch.nn.init.zeros_(network.head.weight)
    torch.nn.init.zeros_(network.head.bias)
    plain, smoothed = (
        small(smoothing=smoothing).beliefs(run, network, torch.arange(60)) for smoothing in (0, 0.8)
    )
    assert_close(plain, torch.full((60, 3), 1 / 3))
    assert_close(smoothed.sum(dim=1), torch.ones(60))
    assert torch.equal(smoothed.argmax(dim=1), truth)


def test_it_learns_from_unlabelled_rows_only_after_the_warm_up(vectors):
    def trained(warm_up, shift):
        baseline = small(steps=10, warm_up=warm_up, target_labels=False)
        torch.manual_seed(0)
        return baseline.train(Run(baseline, vectors(shift=shift))).head.weight

    assert torch.equal(trained(1, shift=0), trained(1, shift=3))
    assert not torch.equal(trained(0.5, shift=0), trained(0.5, shift=3))


def test_strong_views_carry_it_to_negatives_of_the_source_without_labels(images, accuracy):
    negatives = ob.Arrays(255 - images.source.inputs.read()[:, 0].numpy())
    shifted = replace(images, unlabelled=rows_of(images.model, negatives))
    options = {"mode": "end-to-end", "target_labels": False, "steps": 120, "learning_rate": 0.02}
    assert accuracy(small(**options), shifted) > 0.9
    assert accuracy(small(**options, adapt=False), shifted) < 0.5


def test_a_new_row_gets_one_class_whatever_rows_come_with_it(vectors):
    episode = vectors(shift=2)
    classify, rows = small(steps=8).fit(episode), episode.source.take(slice(12))
    alone = [classify(rows.take(slice(at, at + 1))).argmax().item() for at in range(12)]
    assert classify(rows).argmax(dim=1).tolist() == alone


@pytest.mark.parametrize(("progress", "share"), [(0, 0.01), (0.03, 1), (0.4, 1), (1, 0.01)])
def test_the_rate_rises_stays_and_falls(progress, share):
    assert trapezoid(progress) == pytest.approx(share)
    assert TransportMatch().rate_share(progress) == pytest.approx(share)
    assert FixMatch(schedule="trapezoid").rate_share(progress) == pytest.approx(share)
    assert FixMatch().rate_share(progress) == pytest.approx((1 + 10 * progress) ** -0.75)
