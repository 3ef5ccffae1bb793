"""A dataset's rows, checked, split, thinned and put in an order that owes nothing to labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from otdabench.api.checks import checked_domain
from otdabench.api.dataset import (
    UNLABELLED,
    Dataset,
    Domain,
    ShotList,
    Split,
    common_option,
    name_key,
)
from otdabench.api.inputs import Index, Inputs, RowShape, row_names
from otdabench.api.mixed import joined
from otdabench.api.rows import Numbers
from otdabench.errors import InputError, unknown
from otdabench.hashing import digest
from otdabench.runner.sampling import pick, train_rows

MARKS = ("-1", UNLABELLED)
"""Class names of a target's unlabelled rows. The first is one only if the source lacks it."""


@dataclass(frozen=True)
class Table:
    """Rows with their labels."""

    inputs: Inputs
    labels: Numbers
    digests: Numbers
    """Of each row's content."""

    origins: Numbers
    """Each row's place in its domain as loaded. For a task's source rows: which source ."""

    @classmethod
    def of(cls, split: Split, start: int = 0) -> "Table":
        labels = np.asarray(split.labels).astype(np.int64)
        return cls(split.inputs, labels, split.inputs.digests(), start + np.arange(len(labels)))

    @classmethod
    def join(cls, tables: Sequence["Table"]) -> "Table":
        columns = zip(*((each.labels, each.digests, each.origins) for each in tables), strict=True)
        return cls(joined([each.inputs for each in tables]), *map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, index: Index) -> "Table":
        columns = (self.labels, self.digests, self.origins)
        return Table(self.inputs.take(index), *(column[index] for column in columns))

    def where(self, mask: np.ndarray) -> "Table":
        return self if mask.all() else self.take(np.flatnonzero(mask))

    def by_content(self) -> "Table":
        """Folders arrive sorted by class. In this order, no position says anything of a label."""
        return self.take(np.argsort(self.digests, kind="stable"))


class Summary(BaseModel, frozen=True):
    """What planning needs to know of a domain."""

    digest: str
    names: str
    """A digest of which row has which name. It changes when a file is sorted."""

    classes: list[str]
    counts: list[int]
    """Each class's rows."""

    shape: RowShape
    notes: list[str]
    columns: list[str]
    shot_lists: dict[int, int]
    """For each number of shots that has a published list, its validation rows."""


@dataclass(frozen=True)
class PreparedDomain:
    classes: list[str]
    train: Table
    test: Table
    """`train` itself, unless the dataset's `split` is `own`."""

    notes: list[str]
    columns: list[str]
    names: Sequence[str]
    """Each row's, by its origin."""

    shot_lists: Mapping[int, ShotList]

    def summary(self) -> Summary:
        arrays = [each for rows in (self.train, self.test) for each in (rows.labels, rows.digests)]
        for _, rows in sorted(self.shot_lists.items()):
            parts = (rows.labelled, rows.test, rows.validation)
            arrays += [np.flatnonzero(np.isin(self.train.origins, part)) for part in parts]
        labels = np.concatenate([self.train.labels, self.test.labels])
        return Summary(
            digest=digest(self.classes, self.columns, *(array.tobytes() for array in arrays)),
            names=digest(
                [self.names[at] for rows in (self.train, self.test) for at in rows.origins]
            ),
            classes=self.classes,
            counts=np.bincount(labels, minlength=len(self.classes)).tolist(),
            shape=self.train.inputs.shape,
            notes=self.notes,
            columns=self.columns,
            shot_lists={shots: len(rows.validation) for shots, rows in self.shot_lists.items()},
        )


def prepare_domain(dataset: Dataset, data_dir: Path) -> PreparedDomain:
    domain = checked_domain(dataset.load(data_dir))
    if dataset.split == "ssda" and not domain.shot_lists:
        raise InputError("it has no published few-shot lists for `split: ssda`")
    if dataset.split == "ssda" and (dataset.shares or dataset.subsample):
        raise InputError("`split: ssda` fixes the rows, so it takes no `shares` or `subsample`")
    classes = _class_names(domain, common_option(dataset, "label_offset") or 0)
    splits, notes = _splits(domain, dataset)
    notes = [*domain.notes, *notes]
    if chosen := common_option(dataset, "classes"):
        kept = _chosen(classes, [str(name) for name in chosen])
        splits = [renumbered(split, classes, kept) for split in splits]
        splits, classes = [split.where(split.labels >= 0) for split in splits], kept
    splits = [split.by_content() for split in splits]
    if dataset.shares is not None:
        splits = [_skew(split, _shares(dataset, classes)) for split in splits]
        notes.append(f"skewed to the class shares {dataset.shares}")
    if dataset.subsample and dataset.subsample < max(map(len, splits)):
        splits = [_subsample(split, dataset.subsample) for split in splits]
        notes.append(f"subsampled to {len(splits[0]):,} train and {len(splits[-1]):,} test rows")
    for name, split in (("train", splits[0]), ("test", splits[-1])):
        if not len(split):
            raise InputError(f"the {name} split is empty: there are too few distinct rows a class")
    return PreparedDomain(
        classes=classes,
        train=splits[0],
        test=splits[-1],
        notes=notes,
        columns=list(map(name_key, domain.columns)),
        names=_names(domain, is_joined=len(splits) == 1),
        shot_lists=domain.shot_lists if dataset.split == "ssda" else {},
    )


def renumbered(rows: Table, own_classes: Sequence[str], classes: Sequence[str]) -> Table:
    """With each label as its class's position in `classes`, or −1 if it is not there."""
    numbers = {name_key(name): number for number, name in enumerate(classes)}
    return replace(
        rows, labels=np.array([numbers.get(name_key(n), -1) for n in own_classes])[rows.labels]
    )


def whole_numbers(classes: Sequence[str]) -> list[int] | None:
    """The classes as numbers, if all are named by one."""
    is_numeric = all(name.strip().removeprefix("-").isdecimal() for name in classes)
    return [int(name) for name in classes] if is_numeric else None


def _class_names(domain: Domain, offset: int) -> list[str]:
    names = [str(name) for name in domain.classes]
    if not offset:
        return names
    if whole_numbers([name for name in names if name != UNLABELLED]) is None:
        raise InputError(f"`label_offset` needs whole numbers as labels, not {names[:5]}")
    shifted = [name if name in MARKS else str(int(name) + offset) for name in names]
    if len(set(shifted)) < len(shifted):
        raise InputError("`label_offset` turns a class into -1, which is there already")
    return shifted


def _chosen(classes: list[str], chosen: list[str]) -> list[str]:
    for name in chosen:
        if name_key(name) not in map(name_key, classes):
            raise InputError("in `classes`: " + unknown("class", name, classes))
    return [name for name in classes if name_key(name) in map(name_key, chosen)]


def _splits(domain: Domain, dataset: Dataset) -> tuple[list[Table], list[str]]:
    """Train and test rows, or else all rows as one table; and any note on how they were split."""
    tables = [Table.of(domain.train)]
    if domain.test is not None:
        tables.append(Table.of(domain.test, start=len(tables[0])))
    if dataset.split != "own":
        return [Table.join(tables)], []
    if len(tables) == 2:
        return tables, []
    (rows,) = tables
    in_train, notes = train_rows(rows.inputs, rows.labels, rows.digests)
    return [rows.take(np.flatnonzero(side)) for side in (in_train, ~in_train)], notes


def _names(domain: Domain, is_joined: bool) -> list[str]:
    names = []
    for title, split in (("train", domain.train), ("test", domain.test)):
        if split is not None:
            own = row_names(split.inputs) if split.names is None else split.names
            lead = f"{title}:" if is_joined and domain.test is not None else ""
            names += [f"{lead}{name}" for name in own or range(1, len(split.inputs) + 1)]
    return names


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


def _skew(split: Table, shares: list[float]) -> Table:
    """The most rows that have these shares."""
    counts, wanted = np.bincount(split.labels, minlength=len(shares)), np.array(shares)
    present = (counts > 0) & (wanted > 0)
    scale = (counts[present] / wanted[present]).min(initial=len(split) / wanted[wanted > 0].min())
    kept = np.maximum(np.round(scale * wanted), present).astype(np.int64)
    return split.take(pick(split.labels, kept, "shares"))


def _subsample(split: Table, rows: int) -> Table:
    if len(split) <= rows:
        return split
    quotas = np.bincount(split.labels) * rows / len(split)
    counts = quotas.astype(np.int64)
    counts[np.argsort(counts - quotas, kind="stable")[: rows - counts.sum()]] += 1
    return split.take(pick(split.labels, counts, "subsample"))
