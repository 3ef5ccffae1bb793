"""Picking rows at random, and splitting them into train and test. Rows are numbers here."""

import numpy as np
from numpy.typing import NDArray

from otdabench.api.inputs import Arrays, Inputs
from otdabench.api.rows import Numbers
from otdabench.hashing import derive_seed

TRAIN_SHARE = 0.7

# Copies may take this share of the test rows into the train split before the split is redone.
_MAX_LOST_SHARE = 0.1


def random_stream(*purpose: object) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*purpose))


def pick(labels: Numbers, counts: Numbers, *purpose: object) -> Numbers:
    """Up to `counts[c]` random rows of each class c. A smaller pick is part of a larger one."""
    shuffled = random_stream(*purpose).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    classes = labels[by_class]
    rank = np.arange(len(labels)) - np.searchsorted(classes, classes)
    return np.sort(by_class[rank < counts[classes]])


def leading_rows(labels: Numbers, digests: Numbers, share: float) -> NDArray[np.bool_]:
    """Mark the first `share` of each class. A repeated row goes where its first copy went."""
    leading = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        leading[members[: max(1, round(share * len(members)))]] = True
    _, first_copy, content = np.unique(digests, return_index=True, return_inverse=True)
    return leading[first_copy[content]]


def train_rows(
    inputs: Inputs, labels: Numbers, digests: Numbers
) -> tuple[NDArray[np.bool_], list[str]]:
    """The train split of a dataset that has none, with a note if many rows repeat."""
    by_position = leading_rows(labels, np.arange(len(labels)), TRAIN_SHARE)
    in_train = leading_rows(labels, digests, TRAIN_SHARE)
    if (~in_train).sum() >= (1 - _MAX_LOST_SHARE) * (~by_position).sum():
        return in_train, []
    _, first_copy, content = np.unique(digests, return_index=True, return_inverse=True)
    repeats = len(labels) - len(first_copy)
    if _repeats_by_chance(inputs, labels) >= repeats / 4:
        return by_position, [f"{repeats:,} rows repeat as discrete values do, and count as samples"]
    distinct = np.sort(first_copy)
    in_train[distinct] = leading_rows(labels[distinct], digests[distinct], TRAIN_SHARE)
    return in_train[first_copy[content]], [f"{repeats:,} rows are copies, kept with their first"]


def _repeats_by_chance(inputs: Inputs, labels: Numbers) -> int:
    """How many rows repeat once each column is shuffled within each class, which breaks copies."""
    if inputs.shape is None or len(inputs.shape) > 1:
        return 0
    rows, random = inputs.read().numpy(), random_stream("repeats")
    for label in np.unique(labels):
        rows[labels == label] = random.permuted(rows[labels == label], axis=0)
    return len(rows) - len(np.unique(Arrays(rows).digests()))
