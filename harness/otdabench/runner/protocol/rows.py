"""Handing rows to plugins, with features that are fetched on demand and off the clock."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from otdabench.api.inputs import Inputs
from otdabench.api.rows import LabelledRows, Numbers, Pool, Rows
from otdabench.runner.cache.features import FeatureTable
from otdabench.runner.machine.threads import Threads
from otdabench.runner.machine.timing import Stopwatch
from otdabench.runner.protocol.domains import PreparedSplit


@dataclass(frozen=True)
class EncodedSplit(PreparedSplit):
    table: Callable[[], FeatureTable]
    """Its features under the source model. Plugins hold this, so it must not lead to the labels."""


class RowLoader:
    """Hands out rows during one timed run, and adds up what their features once cost."""

    def __init__(
        self,
        device: torch.device,
        threads: Threads,
        before_encoding: Callable[[], None] = lambda: None,
    ) -> None:
        self.stopwatch = Stopwatch(device)
        self.feature_seconds = 0.0
        self._device = device
        self._threads = threads
        self._before_encoding = before_encoding

    def unlabelled(self, split: EncodedSplit, numbers: Numbers) -> Rows:
        return Rows(self._pool(split.inputs, split.table), numbers)

    def labelled(self, split: EncodedSplit, numbers: Numbers | None = None) -> LabelledRows:
        """These rows, or else all."""
        numbers = np.arange(len(split)) if numbers is None else numbers
        labels = torch.from_numpy(split.labels[numbers]).to(self._device)
        return LabelledRows(self._pool(split.inputs, split.table), numbers, labels)

    def _pool(self, inputs: Inputs, get_table: Callable[[], FeatureTable]) -> Pool:
        def features(numbers: Numbers) -> Tensor:
            with self.stopwatch.paused():
                table = get_table()
                if not table.holds(numbers):
                    self._before_encoding()
                    with self._threads.shared_work():
                        table.fill(numbers)
                self.feature_seconds += float(table.seconds[numbers].sum())
                return table.get(numbers).to(self._device)

        return Pool(inputs.take, features)
