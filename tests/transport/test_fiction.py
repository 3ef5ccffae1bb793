import pytest
import torch
from torch import nn

import otdabench as ob
from otdabench.transport.fiction import measure_fiction


def test_a_fiction_in_which_two_classes_cross_is_monotone_only_within_them():
    head = nn.Linear(1, 2)
    head.load_state_dict({"weight": torch.tensor([[1.0], [-1.0]]), "bias": torch.zeros(2)})
    origins = torch.tensor([[-2.0], [-1.0], [1.0], [4.0]])
    points = torch.tensor([[1.0], [2.0], [-1.0], [0.5]])
    anchors = ob.Anchors(points, torch.tensor([0, 0, 1, 1]), origins=origins)
    assert measure_fiction(anchors, ob.SourceModel(nn.Identity(), head)) == pytest.approx(
        {
            "fiction_accuracy": 75,
            "mean_distance": (3 + 3 + 2 + 3.5) / 4,
            "max_distance": 3.5,
            "lemma_bound": 0.5,
            "monotone": 0,
            "monotone_in_classes": 1,
        }
    )
