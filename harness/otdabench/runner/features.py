"""Features, computed once for each encoder and row, and only for the rows that are asked for."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from otdabench.api.devices import using_threads
from otdabench.api.inputs import Inputs
from otdabench.api.model import SourceModel
from otdabench.api.rows import LabelledRows, Numbers, Pool, Rows
from otdabench.errors import ContractError
from otdabench.hashing import digest
from otdabench.isolation import neutral_settings
from otdabench.progress import track
from otdabench.runner.cache import Cache, CacheFile
from otdabench.runner.domains import Table
from otdabench.runner.stopwatch import Stopwatch

_ROWS_A_FILE = 1024


@dataclass(frozen=True)
class Encoder:
    """A model's encoder as it stands, and where its features are kept."""

    model: SourceModel
    cache: Cache
    key: str | None
    """None if they are not kept."""


class FeatureTable:
    """The features of some rows. On disk they are found by each row's content."""

    def __init__(self, encoder: Encoder, inputs: Inputs, digests: Numbers) -> None:
        self._encoder = encoder
        self._inputs = inputs
        self._digests = digests
        self._features: Tensor | None = None
        self.seconds = np.full(len(digests), np.nan)
        """What each row cost to compute, where it is held."""

    def holds(self, numbers: Numbers) -> bool:
        return self._features is not None and not len(self._missing(numbers))

    def get(self, numbers: Numbers) -> Tensor:
        """A copy of rows that are held."""
        assert self._features is not None
        return self._features.index_select(0, torch.from_numpy(numbers))

    def fill(self, numbers: Numbers) -> None:
        if not len(numbers):
            numbers = np.zeros(1, dtype=np.int64)  # One row tells the width.
        if self._encoder.key is None:
            self._compute(numbers)
            return
        self._load(numbers)
        if not self.holds(numbers):
            with self._encoder.cache.lock("features", self._encoder.key):
                self._load(numbers)
                self._compute(numbers)

    def _missing(self, numbers: Numbers) -> Numbers:
        return np.compress(np.isnan(self.seconds[numbers]), numbers)

    def _load(self, numbers: Numbers) -> None:
        for file in map(CacheFile, self._encoder.cache.paths("features", str(self._encoder.key))):
            wanted = self._digests[self._missing(numbers)]
            if not len(wanted):
                return
            facts = file.facts()
            if facts and np.isin(facts["rows"], wanted).any() and (found := file.read()):
                stored = np.array(facts["rows"])
                here = np.flatnonzero(np.isin(self._digests, stored))
                features = found[0]["features"][np.searchsorted(stored, self._digests[here])]
                self._keep(here, torch.from_numpy(features), facts["seconds_a_row"])

    def _compute(self, numbers: Numbers) -> None:
        model, key = self._encoder.model, self._encoder.key
        missing = np.unique(self._missing(numbers))
        missing = missing[np.argsort(self._digests[missing], kind="stable")]
        for start in track(range(0, len(missing), _ROWS_A_FILE), "rows to encode, by the thousand"):
            chunk = missing[start : start + _ROWS_A_FILE]
            started = time.perf_counter()
            with neutral_settings(model.device):
                features = model.encode(self._inputs.take(chunk)).cpu().contiguous()
            seconds_a_row = (time.perf_counter() - started) / len(chunk)
            if features.ndim != 2 or not features.isfinite().all():
                raise ContractError("the backbone's features must be N×D and finite")
            self._keep(chunk, features, seconds_a_row)
            if key:
                rows = self._digests[chunk].tolist()
                self._encoder.cache.file("features", f"{key}/{digest(rows)}").write(
                    {"features": features.numpy()}, {"rows": rows, "seconds_a_row": seconds_a_row}
                )

    def _keep(self, numbers: Numbers, features: Tensor, seconds_a_row: float) -> None:
        if self._features is None:  # Pages that are never written take no memory.
            shape = (len(self._digests), features.shape[1])
            self._features = torch.from_numpy(np.empty(shape, dtype=np.float32))
        self._features.numpy()[numbers] = features.numpy()
        self.seconds[numbers] = seconds_a_row


class RowLoader:
    """Hands rows to a plugin. Their features are fetched on demand, off the clock.

    Rows are given a function for their feature table, which leads to no label.
    """

    def __init__(
        self,
        device: torch.device,
        stopwatch: Stopwatch,
        threads: int,
        before_encoding: Callable[[], None] = lambda: None,
    ) -> None:
        self.stopwatch = stopwatch
        self.feature_seconds = 0.0
        """What the features that were handed out once cost."""

        self._device = device
        self._threads = threads
        self._before_encoding = before_encoding

    def unlabelled(
        self, table: Callable[[], FeatureTable], inputs: Inputs, numbers: Numbers
    ) -> Rows:
        return Rows(self._pool(table, inputs), numbers)

    def labelled(
        self,
        table: Callable[[], FeatureTable],
        rows: Table,
        numbers: Numbers | None = None,
        domains: Numbers | None = None,
    ) -> LabelledRows:
        """These rows, or else all."""
        numbers = np.arange(len(rows)) if numbers is None else numbers
        labels = torch.from_numpy(rows.labels[numbers]).to(self._device)
        owners = None if domains is None else torch.from_numpy(domains[numbers]).to(self._device)
        return LabelledRows(self._pool(table, rows.inputs), numbers, labels, owners)

    def _pool(self, get_table: Callable[[], FeatureTable], inputs: Inputs) -> Pool:
        def features(numbers: Numbers) -> Tensor:
            with self.stopwatch.paused():
                table = get_table()
                if not table.holds(numbers):
                    self._before_encoding()
                    with using_threads(self._threads):
                        table.fill(numbers)
                self.feature_seconds += float(table.seconds[numbers].sum())
                return table.get(numbers).to(self._device)

        return Pool(inputs.take, features)
