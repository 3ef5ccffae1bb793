"""A dataset's rows, checked, split, thinned and put in an order that owes nothing to labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from otdabench.api.checks import checked_domain
from otdabench.api.dataset import Dataset, Domain, Split, name_key
from otdabench.api.inputs import Index, Inputs
from otdabench.api.rows import Numbers
from otdabench.errors import InputError, unknown
from otdabench.hashing import digest
from otdabench.runner.protocol.sampling import TRAIN_SHARE, leading_rows, pick


@dataclass(frozen=True)
class PreparedSplit:
    """One split, with a digest of each row."""

    inputs: Inputs
    labels: Numbers
    digests: Numbers

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, index: Index) -> "PreparedSplit":
        return PreparedSplit(self.inputs.take(index), self.labels[index], self.digests[index])

    def by_content(self) -> "PreparedSplit":
        """Folders arrive sorted by class. In this order, no position says anything of a label."""
        return self.take(np.argsort(self.digests, kind="stable"))


@dataclass(frozen=True)
class PreparedDomain:
    classes: list[str]
    train: PreparedSplit
    test: PreparedSplit
    notes: list[str]
    columns: list[str]

    @property
    def digest(self) -> str:
        arrays = [
            each for split in (self.train, self.test) for each in (split.labels, split.digests)
        ]
        return digest(self.classes, self.columns, *(array.tobytes() for array in arrays))


def prepare_domain(dataset: Dataset, data_dir: Path) -> PreparedDomain:
    domain = checked_domain(dataset.load(data_dir))
    classes = [str(name) for name in domain.classes]
    splits = [split.by_content() for split in _train_and_test(domain, dataset)]
    notes = list(domain.notes)
    if dataset.shares is not None:
        splits = [_skew(split, _shares(dataset, classes)) for split in splits]
        notes.append(f"skewed to the class shares {dataset.shares}")
    if dataset.subsample and dataset.subsample < max(map(len, splits)):
        splits = [_subsample(split, dataset.subsample) for split in splits]
        notes.append(f"subsampled to {len(splits[0]):,} train and {len(splits[1]):,} test rows")
    for name, split in zip(("train", "test"), splits, strict=True):
        if not len(split):
            raise InputError(f"the {name} split is empty: there are too few distinct rows a class")
    return PreparedDomain(classes, splits[0], splits[1], notes, list(map(name_key, domain.columns)))


def _train_and_test(domain: Domain, dataset: Dataset) -> list[PreparedSplit]:
    rows = _with_digests(domain.train)
    if domain.test is not None:
        test = _with_digests(domain.test)
        if dataset.split == "own":
            return [rows, test]
        rows = PreparedSplit(
            rows.inputs.joined(test.inputs),
            np.concatenate([rows.labels, test.labels]),
            np.concatenate([rows.digests, test.digests]),
        )
    if dataset.split == "none":
        return [rows, rows]
    in_train = leading_rows(rows.labels, rows.digests, TRAIN_SHARE)
    return [rows.take(np.flatnonzero(in_train)), rows.take(np.flatnonzero(~in_train))]


def _with_digests(rows: Split) -> PreparedSplit:
    labels = np.asarray(rows.labels).astype(np.int64)
    return PreparedSplit(rows.inputs, labels, rows.inputs.digests())


def _shares(dataset: Dataset, classes: list[str]) -> list[float]:
    if isinstance(dataset.shares, dict):
        named = {name_key(name): share for name, share in dataset.shares.items()}
        for name in named.keys() - set(map(name_key, classes)):
            raise InputError("in `shares`: " + unknown("class", name, classes))
        shares = [named.get(name_key(name), 1.0) for name in classes]
    else:
        shares = list(dataset.shares or ())
    if len(shares) != len(classes) or not any(shares):
        raise InputError(f"`shares` needs a number, not all 0, for each of {len(classes)} classes")
    return shares


def _skew(split: PreparedSplit, shares: list[float]) -> PreparedSplit:
    """The most rows that have these shares."""
    counts, wanted = np.bincount(split.labels, minlength=len(shares)), np.array(shares)
    present = (counts > 0) & (wanted > 0)
    scale = (counts[present] / wanted[present]).min(initial=len(split) / wanted[wanted > 0].min())
    kept = np.maximum(np.round(scale * wanted), present).astype(np.int64)
    return split.take(pick(split.labels, kept, "shares"))


def _subsample(split: PreparedSplit, rows: int) -> PreparedSplit:
    if len(split) <= rows:
        return split
    quotas = np.bincount(split.labels) * rows / len(split)
    counts = quotas.astype(np.int64)
    counts[np.argsort(counts - quotas, kind="stable")[: rows - counts.sum()]] += 1
    return split.take(pick(split.labels, counts, "subsample"))
