"""One task's rows, source model and features, held for all its cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from otdabench.api.backbone import Backbone
from otdabench.api.dataset import ShotList
from otdabench.api.inputs import Arrays
from otdabench.api.rows import Numbers
from otdabench.errors import Skip
from otdabench.results.records import LabelSpace
from otdabench.runner.cache import Cache
from otdabench.runner.domains import MARKS, PreparedDomain, Table, renumbered
from otdabench.runner.features import FeatureTable, RowLoader
from otdabench.runner.source_model import CacheKeys, ModelGuard, encoder_of, source_model
from otdabench.runner.stopwatch import Stopwatch


@dataclass(frozen=True)
class Task:
    """The domains' rows under one numbering of the classes."""

    classes: Sequence[str]
    """Those that the source model knows."""

    label_space: LabelSpace
    source: Table
    source_test: Table
    target: Table
    """A row without a label has −1, and one of an unknown class has the number after the last."""

    train: Numbers
    test: Numbers
    """Positions in `target`, as are `train` and those in `shot_lists`."""

    shot_lists: dict[int, ShotList]
    names: Sequence[str]
    """Each target row's, by its origin."""

    @property
    def answers(self) -> list[str]:
        """The name of each class number that a method may answer."""
        return [*self.classes, *["unknown"] * (self.label_space == "open")]


def task_of(
    sources: Sequence[PreparedDomain],
    target: PreparedDomain,
    classes: Sequence[str],
    label_space: LabelSpace,
) -> Task:
    *sources, target = (_with_columns_of(sources[0], each) for each in (*sources, target))

    def source_rows(side: str) -> Table:
        tables = [renumbered(getattr(each, side), each.classes, classes) for each in sources]
        rows = Table.join([replace(t, origins=np.full(len(t), n)) for n, t in enumerate(tables)])
        return rows.where(rows.labels >= 0).by_content()

    def target_rows(own: Table) -> Table:
        rows = renumbered(own, target.classes, classes)
        has_class = ~np.isin(target.classes, MARKS)[own.labels]
        is_other = (rows.labels < 0) & has_class
        if label_space == "open":
            return replace(rows, labels=np.where(is_other, len(classes), rows.labels))
        return rows.where(~is_other)

    tables = [
        target_rows(target.train),
        *([] if target.test is target.train else [target_rows(target.test)]),
    ]
    rows = Table.join(tables)

    def listed(origins: Numbers) -> Numbers:
        return np.flatnonzero(np.isin(rows.origins, origins) & (rows.labels >= 0))

    task = Task(
        classes=classes,
        label_space=label_space,
        source=source_rows("train"),
        source_test=source_rows("test"),
        target=rows,
        train=np.arange(len(tables[0])),
        test=np.arange(len(rows) - len(tables[-1]), len(rows)),
        shot_lists={
            shots: ShotList(listed(own.labelled), listed(own.test), listed(own.validation))
            for shots, own in target.shot_lists.items()
        },
        names=target.names,
    )
    if not all(map(len, (task.source, task.source_test, *tables))):
        raise Skip("a split has no rows of the classes that the two domains share")
    return task


def _with_columns_of(first: PreparedDomain, other: PreparedDomain) -> PreparedDomain:
    """`other`, with its columns in the order of `first` if they have the same names."""
    if first.columns == other.columns or sorted(first.columns) != sorted(other.columns):
        return other
    order = [other.columns.index(name) for name in first.columns]

    def reordered(rows: Table) -> Table:
        inputs = Arrays(rows.inputs.read()[:, order].numpy())
        return replace(rows, inputs=inputs, digests=inputs.digests()).by_content()

    train = reordered(other.train)
    return replace(
        other, train=train, test=train if other.test is other.train else reordered(other.test)
    )


class EncodedTask:
    """A task with its source model, and its rows' features as they are asked for."""

    def __init__(
        self, task: Task, backbone: Backbone, device: torch.device, cache: Cache, keys: CacheKeys
    ) -> None:
        self.task, self.device = task, device
        self.feature_seconds = 0.0
        """What the rows cost to make, if they are themselves features."""

        self._threads = torch.get_num_threads()
        self.model, self.training = source_model(
            backbone, task.source, task.target.inputs, len(task.classes), device, cache, keys
        )
        self.guard = ModelGuard(self.model)
        self.encoder = encoder_of(self.model, cache, keys)
        self.source, self.target = (
            FeatureTable(self.encoder, rows.inputs, rows.digests)
            for rows in (task.source, task.target)
        )

    def loader(self, stopwatch: Stopwatch | None = None) -> RowLoader:
        """For one run of a plugin. Nothing is encoded by a model that the plugin has changed."""
        stopwatch = stopwatch or Stopwatch(self.device)
        return RowLoader(self.device, stopwatch, self._threads, self.guard.check)

    @cached_property
    def metrics(self) -> dict[str, float]:
        """What every record says of the source model."""
        rows = self.task.source_test
        table = FeatureTable(self.encoder, rows.inputs, rows.digests)
        held_out = self.loader().labelled(lambda: table, rows)
        right = self.model.logits(held_out.features).argmax(dim=1) == held_out.labels
        metrics = {
            "source_accuracy": 100 * int(right.sum()) / len(right),
            "dimensions": float(held_out.features.shape[1]),
        }
        if self.model.image_format:
            metrics["image_size"] = self.model.image_format.size
        return metrics
