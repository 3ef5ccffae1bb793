"""Runs any registered method on feature rows, as a transductive cell on `identity` does."""

from dataclasses import dataclass, replace
from importlib.metadata import distributions

import numpy as np
import pytest
import torch

import otdabench as ob
from otdabench.registry import Registry
from otdabench.toolkit.episodes import episode_of, train_model

REGISTRY = Registry()
QUICK = {
    "generator": {},
    "solver": {"steps": 25, "pretraining_steps": 60, "inner_steps": 2, "batch_size": 64},
    "baseline": {"steps": 40, "bottleneck": 16, "mode": "features", "critic_steps": 1},
}
ALSO = {
    "can": {"weight": 0.03},  # At its published weight it is unstable on tight classes.
    "transport-match": {"bottleneck": 64, "optimiser": "sgd", "learning_rate": 0.03},
    "adamatch": {"bottleneck": 64, "learning_rate": 0.03},
    "osbp": {"bottleneck": 64, "learning_rate": 0.03},
    "pot-otlin": {"max_iterations": 2},
    "pot-sinkhorn": {"max_iterations": 100},
    "pot-lpl1": {"max_iterations": 30},
    "pot-l1l2": {"max_iterations": 30},
    "w2gn": {"hidden": (16, 16)},
    "mm-r": {"hidden": (16, 16)},
}


def quick(kind, name, **options):
    plugin_class = REGISTRY.plugin(kind, name)
    if missing := [each for each in plugin_class.requires if not list(distributions(name=each))]:
        pytest.skip(f"{', '.join(missing)} is not installed")
    settings = QUICK[kind] | ALSO.get(name, {})
    known = {name: value for name, value in settings.items() if name in plugin_class.model_fields}
    return plugin_class(**known | options)


def titles(*kinds):
    return [
        f"{kind} {each.name}"
        for kind in kinds
        for each in REGISTRY.all(kind)
        if each.origin.startswith("otdabench_plugins.")
    ]


@dataclass(frozen=True)
class Task:
    """Each part is features and labels."""

    source: tuple
    labelled: tuple
    unlabelled: tuple

    def changed(self, change, parts=("source", "labelled", "unlabelled")):
        pairs = {name: getattr(self, name) for name in parts}
        return replace(self, **{name: (change(x.copy()), y) for name, (x, y) in pairs.items()})

    def episode(self, with_labels=True):
        source, labelled, unlabelled = (
            ob.Split(ob.Arrays(rows), labels)
            for rows, labels in (self.source, self.labelled, self.unlabelled)
        )
        model = train_model(quick_backbone(), source)
        episode = episode_of(model, source, labelled, unlabelled.inputs)
        return (
            episode if with_labels else replace(episode, labelled=episode.labelled.take(slice(0)))
        )

    def predict(self, title, **options):
        """The classes of the unlabelled rows. A generator meets `emd`, and a solver `fsgd`."""
        kind, name = title.split()
        plugin = quick(kind, name, **options)
        episode = self.episode(kind != "baseline" or plugin.uses_labels)
        torch.manual_seed(0)
        if kind == "baseline":
            found = plugin.fit(episode)(episode.unlabelled)
            return (found.argmax(dim=1) if found.ndim == 2 else found).numpy()
        partner = "fsgd" if len(episode.labelled) else "source"
        generator = plugin if kind == "generator" else quick("generator", partner)
        rows = torch.cat([episode.unlabelled.features, episode.labelled.features])
        labels = torch.cat([torch.full((len(episode.unlabelled),), -1), episode.labelled.labels])
        solver = plugin if kind == "solver" else "emd"
        mapped = ob.couple(solver, rows, generator.generate(episode), labels).mapped
        return episode.model.logits(mapped[: len(episode.unlabelled)]).argmax(dim=1).numpy()

    def accuracy(self, predictions):
        return 100 * np.mean(predictions == self.unlabelled[1])


def quick_backbone():
    return REGISTRY.plugin("backbone", "identity")()


def blobs(counts, seed, shift=0.0, gap=4.0):
    """Gaussian classes of these sizes, in eight dimensions."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(len(counts)), counts))
    rows = gap * np.eye(len(counts), 8)[labels] + random.normal(size=(len(labels), 8))
    return rows + shift * np.cos(np.arange(8)), labels


def task(classes=3, shots=10, present=None, gap=4.0):
    """The target has the `present` classes only."""
    has = np.isin(np.arange(classes), range(classes) if present is None else present)
    sizes = [(np.full(classes, 40), 0, 0), (shots * has, 1, 1), (50 * has, 2, 1)]
    return Task(*(blobs(*each, gap) for each in sizes))
