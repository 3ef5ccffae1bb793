import numpy as np
import pytest
import torch

import otdabench as ob
from otdabench.api.checks import checked_anchors

ROWS = ob.Arrays(np.arange(24.0).reshape(6, 4))
LABELS = np.arange(6) % 2
SPLIT = ob.Split(ROWS, LABELS)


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


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        (SPLIT, "`load` returned Split"),
        (ob.Domain(["a", " A"], SPLIT), "two classes have one name"),
        (ob.Domain("ab", ob.Split(np.zeros((6, 4)), LABELS)), "wrap them in `ob.Arrays`"),
        (ob.Domain("ab", ob.Split(ROWS, LABELS[1:])), "6 rows have labels of shape"),
        (ob.Domain("ab", SPLIT, ob.Split(ROWS.take(slice(0)), LABELS[:0])), "give each split rows"),
        (ob.Domain("ab", ob.Split(ROWS, LABELS + 1)), "integers from 0 to 1"),
        (ob.Domain("ab", ob.Split(ROWS, LABELS / 1)), "integers from 0 to 1"),
        (ob.Domain("ab", SPLIT, ob.Split(ob.Arrays(np.eye(6)), LABELS)), "but test rows"),
    ],
)
def test_a_broken_domain_stops_a_run_before_any_work(lab, domain, message):
    class Broken(ob.Dataset):
        name = "broken"

        def load(self, data_dir):
            return domain

    with pytest.raises(ob.InputError, match=f"^dataset 'broken': (?!ContractError).*{message}"):
        lab.run({"tasks": ["lab -> broken"]}, plugins=Broken)
    assert not (lab.folder / "out").exists()


def test_a_backbone_that_builds_a_bare_network_is_told_what_to_return():
    class Bare(ob.Backbone):
        def build(self, shape, classes):
            return torch.nn.Linear(shape[0], classes)

        def fit(self, model, source):
            pass

    with pytest.raises(ob.ContractError, match=r"returned Linear: return `ob\.SourceModel"):
        Bare().create((4,), 2)
