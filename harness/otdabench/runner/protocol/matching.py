"""Matching two domains' classes and columns by name."""

from dataclasses import replace

import numpy as np

from otdabench.api.dataset import name_key
from otdabench.api.inputs import Arrays
from otdabench.runner.protocol.domains import PreparedDomain, PreparedSplit


def shared_classes(source: list[str], target: list[str]) -> list[str]:
    in_target = set(map(name_key, target))
    return [name for name in source if name_key(name) in in_target]


def with_columns_of(source: PreparedDomain, target: PreparedDomain) -> PreparedDomain:
    """The target, with its columns in the source's order if they have the same names."""
    if source.columns == target.columns or sorted(source.columns) != sorted(target.columns):
        return target
    order = [target.columns.index(name) for name in source.columns]

    def reordered(split: PreparedSplit) -> PreparedSplit:
        inputs = Arrays(split.inputs.read()[:, order].numpy())
        return PreparedSplit(inputs, split.labels, inputs.digests()).by_content()

    return replace(target, train=reordered(target.train), test=reordered(target.test))


def restrict(split: PreparedSplit, own_classes: list[str], classes: list[str]) -> PreparedSplit:
    """Keep the rows of `classes`, numbered by their position there."""
    numbers = {name_key(name): number for number, name in enumerate(classes)}
    labels = np.array([numbers.get(name_key(name), -1) for name in own_classes])[split.labels]
    renumbered = PreparedSplit(split.inputs, labels, split.digests)
    return renumbered if labels.min() >= 0 else renumbered.take(np.flatnonzero(labels >= 0))
