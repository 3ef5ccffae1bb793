"""What each kind of built-in computes on small inputs.

Each function gives named arrays. Floats are compared within a tolerance, and integers exactly.
Stored numbers depend on the inputs here, so add a case and leave the present ones as they are.
"""

import hashlib
import os
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch
import yaml

import otdabench as ob
from otdabench.toolkit.episodes import episode_of, rows_of, train_model
from otdabench.toolkit.training import DeepBaseline, Run

CLASSES = 4

SMALL = {
    "generator": {},
    "solver": {"steps": 12, "pretraining_steps": 12, "inner_steps": 2, "batch_size": 32},
    "baseline": {"steps": 20, "batch_size": 16, "bottleneck": 12, "mode": "features"},
    "backbone": {"weights": "none", "bfloat16": False, "image_size": 32, "width": 4},
}
"""Options that make a plugin quick, where it has them. All others stay at their defaults."""

ALSO = {
    "solver pot-otlin": {"max_iterations": 3},
    # Adam magnifies rounding where a gradient is zero, as it is for a bias before batch norm.
    "baseline transport-match": {"optimiser": "sgd", "learning_rate": 0.03},
    "backbone small-cnn": {"optimiser": "sgd", "learning_rate": 0.03},
    "backbone identity": {"image_size": 4},
    "backbone picnn": {"image_size": 4},
    "backbone timm": {"model": "test_resnet"},
}

VARIANTS = {
    "generator source": [{"rows": 30}],
    "generator fsgd": [
        {"epsilon": 0.45},
        {"epsilon": "auto"},
        {"epsilon": 0.3, "jitter": True, "clamp": (-1, 1)},
        {"pseudo_labels": True, "pseudo_shots": 2},
    ],
    "generator pgd": [{"epsilon": 1, "norm": "l2"}],
    "generator convex-ebm": [{"step_size": 0.01, "proximal": False}],
    "generator langevin": [{"step_size": 0.01, "temperature": 0.1}],
    "solver emd": [{"shares": "estimated"}, {"mask": "attract"}, {"mask": "none"}],
    "solver sinkhorn": [{"reg": 1}, {"shares": "estimated", "mask": "none"}, {"cost": "cosine"}],
    "solver sinkhorn-lpl1": [{"eta": 1, "groups": "rows"}],
    "solver sinkhorn-l1l2": [{"eta": 1}],
    "solver emd-laplace": [{"eta": 30, "alpha": 0.5}],
    "baseline nearest-neighbour": [{"fit_on": "both"}],
    "baseline nearest-mean": [{"fit_on": "both"}],
    "baseline linear-probe": [{"fit_on": "both"}],
    "baseline skada": [{"estimator": "OTMapping"}],
    "baseline fine-tune": [{"batch_norm": "joint", "optimiser": "sgd", "adapt": False}],
    "baseline fixmatch": [{"threshold": 0.3}],
}
"""Further options to pin, beside the defaults."""


def numbers_of(plugin_class):
    """Every case of a plugin, by its name."""
    title = f"{plugin_class.kind} {plugin_class.name}"
    small = SMALL[plugin_class.kind] | ALSO.get(title, {})
    small = {name: value for name, value in small.items() if name in plugin_class.model_fields}
    numbers = {}
    for variant in [{}, *VARIANTS.get(title, [])]:
        prefix = "".join(f"{name}={value}, " for name, value in variant.items())
        with mock.patch("torch.nn.functional.dropout", _dropout), _shortened(plugin_class):
            found = _CASES[plugin_class.kind](plugin_class(**small | variant))
        numbers |= {prefix + name: np.asarray(values) for name, values in found.items()}
    return numbers


def _shortened(plugin_class):
    """DINOv2's largest models are slow to build, so each keeps one block."""
    if not plugin_class.name.startswith("dinov2"):
        return nullcontext()
    import timm

    return mock.patch("timm.create_model", partial(timm.create_model, depth=1))


def _dropout(rows, p=0.5, training=True, inplace=False):
    """torch's own draws other masks on ARM than on x86."""
    return rows * (torch.rand(rows.shape) >= p) / (1 - p) if training else rows


def _seed():
    torch.manual_seed(0)
    np.random.seed(0)


def _blobs(counts, seed, shift=0.0):
    """Overlapping classes in six dimensions of unequal spread."""
    random = np.random.RandomState(seed)
    labels = random.permutation(np.repeat(np.arange(CLASSES), counts))
    points = 2 * np.eye(CLASSES, 6)[labels] + random.normal(size=(len(labels), 6))
    points = points * np.linspace(0.6, 1.4, 6) + shift * np.cos(np.arange(6))
    return ob.Split(ob.Arrays(points), labels)


def _images(rows, seed):
    labels = np.arange(rows) % CLASSES
    images = np.random.RandomState(seed).randint(0, 120, (rows, 16, 16, 3)).astype(np.uint8)
    for image, label in zip(images, labels, strict=True):
        image[4 * label : 4 * label + 4] += 130
    return ob.Split(ob.Arrays(images), labels)


class _Fixed(ob.Backbone):
    """A source model that no built-in has a part in."""

    name = "fixed"

    def build(self, shape, classes):
        random = np.random.RandomState(0)
        encoder, head = torch.nn.Identity(), torch.nn.Linear(6, classes)
        weight = np.eye(classes, 6) + 0.2 * random.normal(size=(classes, 6))
        head.load_state_dict({"weight": torch.tensor(weight), "bias": torch.zeros(classes)})
        if len(shape) == 1:
            return ob.SourceModel(encoder, head)
        layers = torch.nn.Conv2d(3, 6, 16, bias=False), torch.nn.BatchNorm2d(6), torch.nn.Flatten()
        return ob.SourceModel(torch.nn.Sequential(*layers), head, ob.ImageFormat(16))

    def fit(self, model, source):
        pass


@cache
def _episode():
    source, target = _blobs([24, 20, 20, 16], 0), _blobs([120, 80, 60, 40], 2, shift=1)
    model = train_model(_Fixed(), source)
    return episode_of(model, source, _blobs(3, 1, shift=1), target.inputs)


def _generator(generator):
    _seed()
    anchors = generator.generate(_episode())
    mass = torch.ones(len(anchors.points)) if anchors.mass is None else anchors.mass
    return {"points": anchors.points[:12], "labels": anchors.labels, "mass": mass[:12] / mass.sum()}


def _solver(solver):
    episode = _episode()
    rows = torch.cat([episode.labelled.features[:6], episode.unlabelled.features[:34]])
    labels = torch.nn.functional.pad(episode.labelled.labels[:6], (0, 34))
    anchors = ob.Anchors(episode.source.features[:24], episode.source.labels[:24])
    _seed()
    coupling = ob.couple(solver, rows, anchors, labels, torch.arange(40) < 6)
    new = episode.unlabelled.features[-6:]
    return {"mapped": coupling.mapped[:, :2], "new rows": coupling.move(new)[:, :2]}


def _classes(predictions):
    return predictions.argmax(dim=1) if predictions.ndim == 2 else predictions


def _baseline(baseline):
    episode = _episode()
    if not baseline.uses_labels:
        episode = replace(episode, labelled=episode.labelled.take(slice(0)))
    _seed()
    classify = baseline.fit(episode)
    new = rows_of(episode.model, _blobs(50, 3, shift=1).inputs)
    fitted = classify(episode.unlabelled)
    numbers = {"predictions": _classes(fitted), "predictions of new rows": _classes(classify(new))}
    if fitted.ndim == 2:
        numbers["probabilities"] = fitted[:8]
    if isinstance(baseline, DeepBaseline):
        numbers["logits"] = _logits(baseline, episode)
    if baseline.name in ("fixmatch", "transport-match"):  # Their views of images are their own.
        source = _images(24, 0)
        episode = episode_of(
            train_model(_Fixed(), source), source, _images(4, 1), _images(24, 2).inputs
        )
        end_to_end = baseline.model_copy(update={"mode": "end-to-end", "steps": 6})
        numbers["logits end to end"] = _logits(end_to_end, episode)
    return numbers


def _logits(baseline, episode):
    _seed()
    run = Run(baseline, episode)
    return run.evaluate(baseline.train(run), run.target).logits[:8]


def _backbone(backbone):
    """The model as built, and what training changes in it."""
    source, new = _images(16, 0), _images(4, 1).inputs
    _seed()
    built = backbone.create(source.inputs.shape, CLASSES).eval().requires_grad_(False)
    numbers = {"features as built": built.features(built.read(new))[:, :8]}
    fields = type(backbone).model_fields
    lengths = {"steps": 3, "batch_size": 16} if "steps" in fields else {}
    if "frozen" in fields:
        # A deep network with random weights magnifies rounding unless its steps are short.
        tuned = lengths | {"steps": 1, "optimiser": "sgd", "learning_rate": 1e-6, "frozen": False}
        trainings = {"frozen logits": {"frozen": True}, "tuned logits": tuned}
    else:
        trainings = {"logits": lengths}
    for name, options in trainings.items():
        model = train_model(backbone.model_copy(update=options), source)
        numbers[name] = model(model.read(new))
    return numbers


_CASES = {"generator": _generator, "solver": _solver, "baseline": _baseline, "backbone": _backbone}


_SEEN = {}


class _Spy(ob.Baseline):
    """Notes the rows that it is handed, and answers with the largest feature."""

    name = "spy"
    version = 1

    def fit(self, episode):
        draws = torch.randint(10**6, (2,)).tolist() + np.random.randint(10**6, size=2).tolist()

        def classify(rows):
            parts = {"source": episode.source, "labelled": episode.labelled}
            parts |= {"unlabelled": episode.unlabelled, "scored": rows}
            _SEEN[episode.seed] = {name: _digest(part.features) for name, part in parts.items()}
            _SEEN[episode.seed]["random draws"] = draws
            return rows.features[:, :CLASSES].argmax(dim=1)

        return classify


def _digest(features):
    """The number of rows, and a digest of them in their order."""
    content = features.numpy().astype("<f4").tobytes()
    return [len(features), int.from_bytes(hashlib.sha256(content).digest()[:4], "big")]


class _Shots(ob.Generator):
    name = "shots"
    version = 1

    def generate(self, episode):
        return ob.Anchors(episode.labelled.features + 0.5, episode.labelled.labels)


class _Shift(ob.Solver):
    name = "shift"
    version = 1

    def solve(self, problem):
        shift = problem.anchors.mean(dim=0) - problem.rows.mean(dim=0)
        return ob.Transport(mapped=problem.rows + shift * (1 + problem.known.float().mean()))


@cache
def protocol():
    """The protocol's version, and whole cells of plugins that are defined here."""
    numbers = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for domain, split in {"a": _blobs(20, 4), "b": _blobs([50, 40, 30, 20], 5, 1)}.items():
            np.savez(folder / domain, features=split.inputs.read().numpy(), labels=split.labels)
        for evaluation in ("transductive", "inductive", "labelled-only", "validation"):
            frame = _run(folder, evaluation)
            assert (frame.status == "ok").all(), frame.reason
            for cell in frame.itertuples():
                title = f"{evaluation}, {cell.method}, seed {cell.seed}"
                numbers[f"{title}, scores"] = [cell.accuracy, cell.balanced_accuracy]
                if cell.baseline == "spy":
                    numbers |= {f"{title}, {part}": seen for part, seen in _SEEN[cell.seed].items()}
        version = _protocol_version(folder / "validation")
    return version, {name: np.asarray(values) for name, values in numbers.items()}


def _run(folder, evaluation):
    suite = {
        "name": "golden",
        "datasets": {name: {"use": "arrays", "path": f"{name}.npz"} for name in "ab"},
        "tasks": ["a -> b"],
        "backbones": ["fixed"],
        "shots": 3,
        "seeds": 2,
        "evaluation": evaluation,
        "devices": ["cpu"],
        "methods": [{"baseline": "spy"}, {"generator": "shots", "solver": "shift"}],
    }
    (path := folder / "suite.yaml").write_text(yaml.safe_dump(suite))
    with mock.patch.dict(os.environ, OTDABENCH_CACHE_DIR=str(folder / "cache")):
        plugins = [_Fixed, _Spy, _Shots, _Shift]
        return ob.run(path, output=folder / evaluation, plugins=plugins, jobs=0)


def _protocol_version(folder):
    from otdabench.results.loading import load_results

    record = load_results([folder]).cells[0].record
    return str(getattr(record, "versions", {}).get("protocol", 1))
