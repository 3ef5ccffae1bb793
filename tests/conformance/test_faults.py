"""Each check catches a plugin that has its fault, and blames no other check for it."""

import itertools
import warnings

import numpy as np
import pytest
import torch
from torch import nn

import otdabench as ob
from otdabench.toolkit.conformance import assert_conforms, check

CALLS = itertools.count(1)


def independent(problem):
    """The plan that pairs at random as far as the mask allows. It meets both marginals."""
    rows, anchors = problem.row_mass.double(), problem.anchor_mass.double()
    plan = problem.cost.isfinite() * anchors * problem.known[:, None]
    plan *= (rows / plan.sum(dim=1).clamp_min(1e-30))[:, None]
    left = (anchors - plan.sum(dim=0)).clamp_min(0)
    return plan + (rows * ~problem.known)[:, None] * left / left.sum().clamp_min(1e-30)


def softmin(problem, cost=None):
    cost = problem.cost if cost is None else cost
    return (-cost / problem.spread).softmax(dim=1) * problem.row_mass[:, None]


class Solver(ob.Solver):
    name = "faulty"
    fault: str = ""

    def solve(self, problem):
        plan, move, cost = softmin(problem), None, problem.cost
        shift = problem.anchors.mean(dim=0) - problem.rows.mean(dim=0)
        match self.fault:
            case "balanced":
                return ob.Transport(independent(problem))
            case "admits" | "claims":
                return ob.Transport(plan, converged=self.fault == "claims")
            case "warns":
                warnings.warn("out of steps", ob.Unconverged, stacklevel=1)
                return ob.Transport(plan)
            case "transposes":
                plan = plan.T
            case "needs two dimensions":
                problem.rows[:, 1]
            case "centres each batch":
                move = lambda rows: rows - rows.mean(dim=0)  # noqa: E731
            case "maximises":
                plan = softmin(problem, torch.where(cost.isinf(), cost, -cost))
            case "ignores the mask":
                plan = softmin(problem, torch.cdist(problem.rows, problem.anchors))
            case "maps past the mask":
                return ob.Transport(map=lambda rows: rows + shift)
            case "reads unknown labels":
                plan = softmin(
                    problem, cost + (problem.row_labels[:, None] != problem.anchor_labels)
                )
            case "needs every class labelled" if problem.known.any():
                for label in problem.anchor_labels:
                    problem.rows[problem.known & (problem.row_labels == label)].max()
            case "grows":
                plan = softmin(problem, cost * (1 + next(CALLS) / 1e5))
            case "scales in place":
                problem.row_mass.mul_(2)
            case "underflows":
                plan = (-cost.double() / 10).exp()
            case "stays put when far" if shift.norm() > 100:
                return ob.Transport(map=lambda rows: rows)
            case "forgets the device":
                plan = plan * torch.ones(len(plan), 1)
        return ob.Transport(plan, move, balanced=False)


class Generator(ob.Generator):
    name = "faulty"
    fault: str = ""

    def generate(self, episode):
        origins, labels = episode.labelled.features, episode.labelled.labels
        if not len(labels) and self.fault != "needs shots":
            raise ob.Skip("no labelled rows")
        points = origins + torch.randn_like(origins)
        match self.fault:
            case "drops a dimension":
                points = points[:, 1:]
            case "gives moved origins":
                origins = points
            case "sorts labels":
                labels = labels.sort().values
            case "has its own generator":
                points += np.random.default_rng().random()
            case "sorts the source":
                episode.source.labels.copy_(episode.source.labels.sort().values)
            case "trains the model":
                episode.model.head.weight.data *= 2
            case "unfreezes the model":
                episode.model.train()
            case "overflows":
                points = points * episode.model.logits(origins).exp().amax() ** 0.01
            case "calls numpy":
                points.numpy()
        return ob.Anchors(points, labels, origins=origins)


class Baseline(ob.Baseline):
    name = "faulty"
    fault: str = ""

    def fit(self, episode):
        def classify(rows):
            logits = episode.model.logits(rows.features)
            match self.fault:
                case "gives logits":
                    return logits
                case "ignores its argument" if len(episode.unlabelled):
                    logits = episode.model.logits(episode.unlabelled.features)
                case "counts calls":
                    logits = logits.roll(next(CALLS), dims=1)
                case "centres in place":
                    rows.features.sub_(1)
                case "overflows":
                    return torch.distributions.Categorical(logits.double().exp()).sample()
                case "forgets the device":
                    return torch.arange(episode.classes)[logits.argmax(dim=1)]
            return logits.argmax(dim=1)

        return classify


class Layer(nn.Module):
    def __init__(self, function=lambda rows: rows):
        super().__init__()
        self.function = function

    def forward(self, rows):
        return self.function(rows)


class Backbone(ob.Backbone):
    name = "faulty"
    fault: str = ""

    def build(self, shape, classes):
        if shape is None or len(shape) > 1:
            raise ob.Skip("it takes feature vectors")
        encoder, head = Layer(), Layer()
        match self.fault:
            case "has one logit too few":
                classes -= 1
            case "detaches":
                head = Layer(torch.detach)
            case "centres each batch":
                encoder = Layer(lambda rows: rows - rows.mean(dim=0))
            case "rectifies in place":
                head = nn.ReLU(inplace=True)
            case "overflows":
                encoder = Layer(torch.exp)
            case "forgets the device":
                encoder = Layer(lambda rows: rows - torch.ones(shape))
        return ob.SourceModel(encoder, nn.Sequential(head, nn.Linear(shape[0], classes)))

    def fit(self, model, source):
        if self.fault == "learns outside its state":
            mean = source.features.mean(dim=0)
            model.encoder.function = lambda rows: rows - mean
        if self.fault == "counts calls":
            model.head[1].bias.data += next(CALLS)


class Dataset(ob.Dataset):
    name = "faulty"
    fault: str = ""

    def files(self, data_dir):
        return [data_dir / ("other.npy" if self.fault == "names another file" else "rows.npy")]

    def is_present(self, data_dir):
        return self.fault == "is always present" or (data_dir / "rows.npy").exists()

    def load(self, data_dir):
        rows, labels = np.load(data_dir / "rows.npy"), np.arange(6) % 2
        match self.fault:
            case "counts from 1":
                labels += 1
            case "shuffles":
                rows = np.random.permutation(rows)
            case "caches":
                (data_dir / "cache").touch()
        train = ob.Split(ob.Arrays(rows), labels)
        test = ob.Split(ob.Arrays(rows + (self.fault != "tests on train") / 2), labels)
        return ob.Domain(["a", "A" if self.fault == "repeats a class" else "b"], train, test)


FAULTS = [
    (Solver, "transposes", "shapes", "transpose it"),
    (
        Solver,
        "needs two dimensions",
        "shapes",
        "one dimension, it raised IndexError at test_faults",
    ),
    (Solver, "centres each batch", "new rows", "alone and among others"),
    (Solver, "claims", "marginals", "`balanced=False`"),
    (Solver, "maximises", "cost", "wrong sign"),
    (Solver, "ignores the mask", "label mask", "mask"),
    (Solver, "maps past the mask", "label mask", "land on another class"),
    (Solver, "reads unknown labels", "label mask", "only where `known`"),
    (Solver, "needs every class labelled", "awkward labels", "no labelled row"),
    (Solver, "grows", "determinism", "no state between calls"),
    (Solver, "scales in place", "inputs unchanged", "`problem.row_mass` was changed"),
    (Solver, "underflows", "extreme scales", "softmax"),
    (Solver, "stays put when far", "extreme scales", "do not reach the anchors"),
    (Solver, "forgets the device", "devices", "test_faults.py"),
    (Generator, "drops a dimension", "shapes", "of shape (9, 12)"),
    (Generator, "needs shots", "shapes", "with 0 shots"),
    (Generator, "gives moved origins", "origins", "before any step"),
    (Generator, "sorts labels", "origins", "in one order"),
    (Generator, "has its own generator", "determinism", "global generators"),
    (Generator, "sorts the source", "inputs unchanged", "`episode.source.labels`"),
    (Generator, "trains the model", "inputs unchanged", "`model.head.weight`"),
    (Generator, "unfreezes the model", "inputs unchanged", "model.copy()"),
    (Generator, "overflows", "extreme scales", "finite"),
    (Generator, "calls numpy", "devices", "`.cpu()`"),
    (Baseline, "gives logits", "shapes", "one class number for each row"),
    (Baseline, "ignores its argument", "new rows", "21 predictions for 5 rows"),
    (Baseline, "counts calls", "determinism", "no state"),
    (Baseline, "centres in place", "inputs unchanged", "`episode.unlabelled.features`"),
    (Baseline, "overflows", "extreme scales", "saturates"),
    (Baseline, "forgets the device", "devices", "`device=`"),
    (Backbone, "has one logit too few", "shapes", "`classes` outputs"),
    (Backbone, "detaches", "gradients", "`detach`"),
    (Backbone, "centres each batch", "independent rows", "stored statistics"),
    (Backbone, "learns outside its state", "saved state", "`register_buffer`"),
    (Backbone, "counts calls", "determinism", "no state"),
    (Backbone, "rectifies in place", "inputs unchanged", "`inplace=True`"),
    (Backbone, "overflows", "extreme scales", "standardise"),
    (Backbone, "forgets the device", "devices", "`device=`"),
    (Dataset, "caches", "inputs unchanged", "`fetch`"),
    (Dataset, "counts from 1", "shapes", "subtract 1"),
    (Dataset, "repeats a class", "shapes", "letter case"),
    (Dataset, "tests on train", "splits", "100%"),
    (Dataset, "shuffles", "determinism", "fixed seed"),
    (Dataset, "names another file", "files", "other.npy"),
    (Dataset, "is always present", "files", "`is_present`"),
]
SPOIL_OTHER_CHECKS = {
    *("transposes", "claims", "ignores the mask", "drops a dimension", "gives logits"),
    "has one logit too few",
}


@pytest.fixture
def data_dir(tmp_path):
    np.save(tmp_path / "rows.npy", np.arange(12.0).reshape(6, 2))
    return tmp_path


@pytest.mark.parametrize(("kind", "fault", "caught_by", "cure"), FAULTS)
def test_a_fault_is_caught_by_its_check(data_dir, kind, fault, caught_by, cure):
    findings = check(kind(fault=fault), data_dir=data_dir)
    failed = {each.check: each.detail for each in findings if each.status == "failed"}
    assert cure in failed[caught_by]
    assert fault in SPOIL_OTHER_CHECKS or list(failed) == [caught_by]


@pytest.mark.parametrize("kind", [Solver, Generator, Baseline, Backbone, Dataset])
def test_without_a_fault_it_conforms_and_every_check_has_a_fault(data_dir, kind):
    assert_conforms(kind(), data_dir=data_dir)
    checks = {finding.check for finding in check(kind(), data_dir=data_dir)}
    assert checks == {caught_by for each, _, caught_by, _ in FAULTS if each is kind}


@pytest.mark.parametrize(
    ("fault", "status"),
    [("balanced", "passed"), ("admits", "unconverged"), ("warns", "unconverged"), ("", "skipped")],
)
def test_marginals_are_held_to_what_the_solver_claims(fault, status):
    statuses = {finding.check: finding.status for finding in check(Solver(fault=fault))}
    assert statuses["marginals"] == status
    assert "failed" not in statuses.values()


def test_pytest_is_told_each_fault_once():
    with pytest.raises(
        AssertionError, match=r"(?s)- shapes: with 3 shots.*- devices: as in shapes"
    ):
        assert_conforms(Baseline(fault="gives logits"))


def test_a_plugin_that_cannot_be_checked_does_not_pass(tmp_path):
    class Idle(ob.Baseline):
        name = "idle"

        def fit(self, episode):
            raise ob.Skip("not today")

    with pytest.raises(ob.InputError, match="cannot be checked: not today"):
        assert_conforms(Idle())
    with pytest.raises(ob.InputError, match="data fetch faulty"):
        assert_conforms(Dataset(), data_dir=tmp_path)
    with pytest.raises(ob.InputError, match="pass an instance"):
        assert_conforms(Solver)
