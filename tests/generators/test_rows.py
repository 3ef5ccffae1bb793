import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import otdabench as ob
from otdabench.toolkit.episodes import episode_of
from otdabench_plugins.generators import otdabench_generators
from otdabench_plugins.generators.identity import Identity
from otdabench_plugins.generators.source import Source

FICTIONS = [generator for generator in otdabench_generators() if generator is not Source]


@pytest.mark.parametrize(("rows", "expected"), [(5, 5), (2000, 12), ("all", 12)])
def test_source_rows_keep_their_labels(episode, rows, expected):
    anchors = Source(rows=rows).generate(episode(nn.Linear(1, 3), torch.arange(12.0)[:, None]))
    assert len(anchors.points.unique()) == len(anchors.points) == expected
    assert torch.equal(anchors.points[:, 0].long() % 3, anchors.labels)


@pytest.mark.parametrize("fiction", FICTIONS)
def test_no_labels_need_pseudo_labels(episode, fiction):
    made = episode(nn.Linear(4, 3), torch.randn(12, 4), shots=False)
    with pytest.raises(ob.Skip, match="pseudo_labels"):
        fiction().generate(made)
    guessing = fiction(pseudo_labels=True)
    anchors = guessing.generate(made)
    assert not guessing.uses_labels
    assert torch.equal(anchors.labels, made.model.logits(anchors.origins).argmax(dim=1))


def test_pseudo_labels_take_the_surest_rows_even_past_saturation(episode):
    head = nn.Linear(1, 3, bias=False).requires_grad_(False)
    head.weight.copy_(torch.tensor([[-100.0], [0], [100]]))
    rows = torch.tensor([[1.0], [-1], [3], [2], [-5]])
    anchors = Identity(pseudo_labels=True, pseudo_shots=2).generate(episode(head, rows))
    assert anchors.points[:, 0].tolist() == [-5, -1, 3, 2]
    assert anchors.labels.tolist() == [0, 0, 2, 2]


@given(st.lists(st.integers(1, 60), min_size=1, max_size=40), st.integers(1, 300))
def test_every_class_has_anchors_in_its_share(counts, rows):
    labels = np.repeat(np.arange(len(counts)), counts)
    source = ob.Split(ob.Arrays(np.arange(len(labels))[:, None]), labels)
    model = ob.SourceModel(nn.Identity(), nn.Linear(1, len(counts)))
    anchors = Source(rows=rows).generate(episode_of(model, source, source, source.inputs))
    assert len(anchors.points.unique()) == min(max(rows, len(counts)), len(labels))
    mass = anchors.labels.bincount(anchors.mass, minlength=len(counts)).double()
    assert np.allclose(np.array(counts) / len(labels), mass / mass.sum(), rtol=0.1001, atol=0)
