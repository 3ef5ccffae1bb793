from itertools import permutations

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import otdabench as ob
from otdabench.api.checks import checked_anchors
from otdabench.runner.protocol.fiction import measure_fiction
from otdabench.toolkit.monotonicity import is_monotone


@given(st.integers(0, 999), st.floats(0, 1))
def test_monotone_means_that_no_reordering_is_cheaper(seed, noise):
    random = torch.Generator().manual_seed(seed)
    rows = torch.randn(5, 2, generator=random).double()
    cost = torch.cdist(rows, rows + noise * torch.randn(5, 2, generator=random)).square()
    cheapest = min(float(cost[range(5), order].sum()) for order in permutations(range(5)))
    assert is_monotone(cost) == (float(cost.trace()) <= cheapest + 1e-12)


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


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"points": torch.zeros(2, 4)}, r"points must be finite and of shape \(2, 3\)"),
        ({"points": torch.full((2, 3), torch.nan)}, "points must be finite"),
        ({"labels": torch.tensor([0, 2])}, "from 0 to 1"),
        ({"labels": torch.zeros(0, dtype=int)}, "no anchors"),
        ({"mass": torch.tensor([2, -1])}, "must not be negative"),
        ({"origins": torch.zeros(1, 3)}, "origins must be"),
    ],
)
def test_broken_anchors_are_refused(fault, message):
    anchors = ob.Anchors(**{"points": torch.zeros(2, 3), "labels": torch.tensor([0, 1])} | fault)
    with pytest.raises(ob.ContractError, match=message):
        checked_anchors(anchors, 3, 2, torch.device("cpu"))
