"""Problems on real features: ImageNet ResNet-50's, in 2,048 dimensions."""

import os
from pathlib import Path

import numpy as np
import torch

import otdabench as ob
from otdabench.registry import Registry
from otdabench.toolkit.episodes import episode_of, train_model
from tests.solvers.problems import Case

DATA = Path(folder) if (folder := os.environ.get("OTDABENCH_DATA_DIR")) else None
PAIRS = (
    {
        "mnist": ("mnist", "usps", 32),
        "office31": ("office31/amazon", "office31/webcam", 224),
        "mnist-m": ("mnist-m", "mnist", 32),
    }
    if DATA
    else {"embedded": ("mnist-5k", "uci-digits", 32)}
)
"""The rows' dataset, the anchors' and the pictures' size. `mnist-m` is kept out of all tuning."""

SHOTS = 10
MAX_ROWS = {"source": 5000, "labelled": 1000, "target": 10_000}
SIZES = {
    "thin-small": (2000, None),
    "thin-large": (10_000, None),
    "square-small": (900, 1000),
    "square-large": (4900, 5000),
}
"""Unlabelled rows, and source rows as anchors. Thin problems have the fiction as anchors."""


def plugin(kind, name, **options):
    return Registry().plugin(kind, name)(**options)


def pair_features(pair, cache):
    """Rows and anchors, shuffled."""
    *names, size = PAIRS[pair]
    if not (path := cache / f"{pair}.pt").exists():
        model, sides = (
            plugin("backbone", "resnet50", image_size=size).create((3, size, size), 2),
            [],
        )
        for name, most in zip(names, (8000, 2048), strict=True):
            inputs = plugin("dataset", name).load(DATA).train.inputs
            order = np.random.default_rng(0).permutation(len(inputs))
            sides.append(model.encode(inputs.take(order[:most])))
        torch.save(sides, partial := path.with_suffix(".partial"))
        partial.replace(path)
    return torch.load(path, weights_only=True)


def features_of(data_dir, cache):
    """Splits of features: USPS to MNIST, or the embedded digits if there is no data directory."""
    source, target = ("usps", "mnist") if data_dir else ("uci-digits", "mnist-5k")
    path = cache / f"{source}-{target}.npz"
    if not path.exists():
        source, target = (plugin("dataset", name).load(data_dir) for name in (source, target))
        model = plugin("backbone", "resnet50", image_size=32).create((1, 32, 32), 10)
        arrays = {}
        splits = source.train, target.train, target.test or target.train
        for (name, most), split in zip(MAX_ROWS.items(), splits, strict=True):
            order = np.random.default_rng(0).permutation(len(split.labels))
            if name == "target" and target.test is None:
                order = order[MAX_ROWS["labelled"] :]
            arrays[name] = model.encode(split.inputs.take(order[:most])).numpy()
            arrays[f"{name}_labels"] = split.labels[order[:most]]
        np.savez(partial := path.with_suffix(".partial.npz"), **arrays)
        partial.replace(path)
    with np.load(path) as stored:
        return {name: (stored[name], stored[f"{name}_labels"]) for name in MAX_ROWS}


class Cases:
    def __init__(self, features):
        self.features = features
        self._source = ob.Split(ob.Arrays(features["source"][0]), features["source"][1])
        self._model = train_model(plugin("backbone", "identity"), self._source)

    def named(self, name):
        return self.make(*SIZES[name])

    def make(self, unlabelled, source_rows=None, seed=0):
        points, labels = self.features["labelled"]
        order = np.random.default_rng(seed).permutation(len(labels))
        drawn = np.concatenate([order[labels[order] == label][:SHOTS] for label in range(10)])
        labelled = ob.Split(ob.Arrays(points[drawn]), labels[drawn])
        target = ob.Arrays(self.features["target"][0][:unlabelled])
        episode = episode_of(self._model, self._source, labelled, target)
        torch.manual_seed(seed)
        if source_rows:
            anchors = plugin("generator", "source", rows=source_rows).generate(episode)
        else:
            anchors = plugin("generator", "fsgd", epsilon=0.45).generate(episode)
        rows = torch.cat([episode.unlabelled.features, episode.labelled.features])
        labels = torch.cat([torch.full((len(target),), -1), episode.labelled.labels])
        return Case(rows, anchors, labels, labels >= 0)
