import math
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from otdabench.toolkit import training_feeds
from otdabench.toolkit.training import Run
from otdabench.toolkit.training_feeds import Batch, InputReader
from otdabench.toolkit.training_network import Network, Standardise
from otdabench.toolkit.training_steps import Step, annealed_steps
from otdabench_plugins.baselines.dann import Dann
from otdabench_plugins.baselines.fine_tune import FineTune


def batch(inputs, from_source):
    rows = torch.arange(len(inputs))
    return Batch(inputs, rows, rows, from_source)


@given(st.integers(2, 60))
def test_schedules_run_their_whole_course_in_any_number_of_steps(total):
    steps = annealed_steps([(nn.Linear(1, 1), 0.5)], total, "sgd", 0, "test")
    course = [(step.ramp, step.optimiser.param_groups[0]["lr"]) for step in steps]
    assert len(course) == total
    assert course[0] == (0, 0.5)
    assert course[-1] == pytest.approx((math.tanh(5), 0.5 * 11**-0.75))


@given(st.integers(1, 200), st.integers(1, 50))
def test_rounds_start_at_the_first_step_and_are_evenly_spread(total, rounds):
    starts = [number for number in range(total) if Step(number, total, None).starts_round(rounds)]
    assert starts == sorted({math.ceil(r * total / rounds) for r in range(rounds)} - {total})


def test_sgd_is_plain_nesterov_even_for_a_parameter_that_joins_late():
    ours, plain = (nn.ParameterList([torch.ones(2), torch.ones(2)]) for _ in range(2))
    reference = torch.optim.SGD(plain, momentum=0.9, nesterov=True, weight_decay=0.1)
    for step in annealed_steps([(ours, 0.1)], 4, "sgd", 0.1, "test"):
        used = range(1 if step.number < 2 else 2)
        step.descend(sum(ours[i].square().sum() for i in used))
        reference.param_groups[0]["lr"] = 0.1 * (1 + 10 * step.number / 3) ** -0.75
        Step(0, 1, reference).descend(sum(plain[i].square().sum() for i in used))
    assert_close(list(ours), list(plain))


def test_the_backbone_learns_at_its_share_of_the_rate(images):
    run = Run(Dann(mode="end-to-end", learning_rate=0.2, backbone_rate=0.25), images)
    groups = next(run.steps(run.network(), nn.Linear(1, 1))).optimiser.param_groups
    assert [group["lr"] for group in groups] == [0.05, 0.2, 0.2, 0.2]


def test_a_feed_shows_every_row_once_before_any_twice(vectors):
    episode = vectors()
    feed = Run(Dann(batch_size=20), episode).source
    batches = [feed.draw() for _ in range(9)]
    for one_pass in torch.cat([drawn.index for drawn in batches]).split(90):
        assert one_pass.tolist() != sorted(one_pass.tolist()) == list(range(90))
    assert torch.equal(batches[4].inputs, episode.source.features[batches[4].index])
    assert torch.equal(batches[4].labels, batches[4].index % 3)


def test_methods_see_the_same_batches_and_seeds_do_not(vectors):
    episode = vectors()
    runs = Run(Dann(), episode), Run(FineTune(), episode), Run(Dann(), replace(episode, seed=1))
    first, second, reseeded = (run.draw()[0].index for run in runs)
    assert torch.equal(first, second)
    assert not torch.equal(first, reseeded)


@pytest.mark.parametrize(("target_labels", "rows"), [(False, 0), (True, 32)])
def test_few_labelled_rows_fill_a_batch_only_when_allowed(vectors, target_labels, rows):
    _, labelled, target = Run(Dann(target_labels=target_labels), vectors()).draw()
    assert len(labelled.inputs) == len(labelled.labels) == rows
    assert (target.labels == -1).all()


@pytest.mark.parametrize(("limit", "decoded"), [(2**30, 3), (100, 6)])
def test_rows_are_decoded_once_unless_the_set_is_too_large(images, monkeypatch, limit, decoded):
    expected, counts = images.model.read(images.source.inputs), []
    monkeypatch.setattr(training_feeds, "MAX_BYTES_KEPT", limit)
    take = images.source.inputs.take
    monkeypatch.setattr(images.source.inputs, "take", lambda i: counts.append(len(i)) or take(i))
    read = InputReader(images.source, images.model)
    for index in torch.tensor([[5, 2, 5], [2, 7, 5]]):
        assert torch.equal(read(index), expected[index])
    assert sum(counts) == decoded


@pytest.mark.parametrize("per_domain", [False, True])
def test_batch_norm_pools_or_separates_the_domains(per_domain):
    norm = nn.BatchNorm1d(2, momentum=1)
    network = Network(nn.Identity(), norm, nn.Linear(2, 3), per_domain=per_domain)
    rows = torch.randn(500, 2)
    batches = batch(rows, True), batch(rows[:0], False), batch(rows + 100, False)
    for training in True, False:
        source, nothing, target = network.train(training)(*batches)
        gap = (target.features - source.features).mean().item()
        assert gap == pytest.approx(0 if per_domain else 2, abs=0.01)
        assert nothing.logits.shape == (0, 3)


def test_evaluation_changes_nothing_and_keeps_the_order(images):
    run = Run(Dann(mode="end-to-end", bottleneck=0, augment="shift"), images)
    network = run.network()
    network.head.eval()
    output = run.evaluate(network, run.target)
    assert_close(output.logits, images.model.logits(images.unlabelled.features))
    assert network.encoder.training and not network.head.training


@pytest.mark.parametrize("start", ["source", "fresh"])
def test_a_network_starts_from_the_source_model_or_afresh(images, start):
    encoder = Run(Dann(mode="end-to-end", start=start), images).network().encoder
    assert torch.equal(encoder[0].weight, images.model.encoder[0].weight) == (start == "source")


@given(st.floats(1e-6, 1e6), st.floats(-10, 10))
def test_standardising_undoes_any_scale_and_offset(scale, offset):
    features = torch.randn(20, 4)
    moved = scale * (features + offset)
    assert_close(Standardise(moved)(moved), Standardise(features)(features), atol=1e-4, rtol=0)


def test_constant_features_standardise_to_zero():
    assert not Standardise(torch.ones(3, 2))(torch.ones(3, 2)).any()
