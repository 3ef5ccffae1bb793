"""Which rows are trained on, labelled, adapted to and scored. Rows are numbers here."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from otdabench.api.rows import Numbers
from otdabench.hashing import derive_seed
from otdabench.results.records import Evaluation

TRAIN_SHARE = 0.7


@dataclass(frozen=True)
class Draw:
    labelled: Numbers
    """In the target's train split."""

    unlabelled: Numbers
    """In the scored split if `is_transductive`, otherwise in the train split."""

    scored: Numbers
    """In the train split under `validation`, otherwise in the test split."""

    is_transductive: bool


def random_stream(*purpose: object) -> np.random.Generator:
    return np.random.default_rng(derive_seed(*purpose))


def leading_rows(labels: Numbers, digests: Numbers, share: float) -> NDArray[np.bool_]:
    """Mark the first `share` of each class. A repeated row goes where its first copy went."""
    leading = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        leading[members[: max(1, round(share * len(members)))]] = True
    _, first_copy, content = np.unique(digests, return_index=True, return_inverse=True)
    return leading[first_copy[content]]


def pick(labels: Numbers, counts: Numbers, *purpose: object) -> Numbers:
    """Up to `counts[c]` random rows of each class c. A smaller pick is part of a larger one."""
    shuffled = random_stream(*purpose).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    classes = labels[by_class]
    rank = np.arange(len(labels)) - np.searchsorted(classes, classes)
    return np.sort(by_class[rank < counts[classes]])


def draw(
    train_labels: Numbers,
    train_digests: Numbers,
    test_rows: int,
    shots: int,
    seed: int,
    evaluation: Evaluation,
) -> Draw:
    """Draw one cell's rows. Of the test split, only the size is known here."""
    pool, scored = np.arange(len(train_labels)), np.arange(test_rows)
    if evaluation == "validation":
        share = max(TRAIN_SHARE, 1 - test_rows / len(pool))
        kept = leading_rows(train_labels, train_digests, share)
        pool, scored = pool[kept], pool[~kept]
    counts = np.full(train_labels.max() + 1, min(shots, len(pool)))
    labelled = pool[pick(train_labels[pool], counts, "shots", seed)]
    scored = random_stream("order", seed).permutation(scored)
    if evaluation == "inductive":
        shuffled = random_stream("unlabelled", seed).permutation(pool)
        return Draw(labelled, shuffled[~np.isin(shuffled, labelled)][:test_rows], scored, False)
    if evaluation == "labelled-only":
        return Draw(labelled, pool[:0], scored, False)
    return Draw(labelled, scored, scored, True)
