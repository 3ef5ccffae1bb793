"""Endless shuffled batches of an episode's rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from otdabench.api.matrices import memory_of
from otdabench.api.model import SourceModel
from otdabench.api.rows import LabelledRows, Rows
from otdabench.api.scales import pulled_in

Reader = Callable[[Tensor], Tensor]
"""From row numbers, on the CPU, to what the network takes, on its device."""

MAX_BYTES_KEPT = 2**30


def bytes_to_keep(device: torch.device) -> float:
    """How much of a set's decoded rows may stay on the device: on CUDA, an eighth of its memory."""
    return memory_of(device) / 8 if device.type == "cuda" else MAX_BYTES_KEPT


@dataclass(frozen=True)
class Batch:
    inputs: Tensor
    """Cached features, or images in [0, 1]."""

    labels: Tensor
    """Class numbers; −1 for unlabelled rows."""

    index: Tensor
    """Each row's position in its feed, on the device."""

    from_source: bool


@dataclass
class FeatureReader:
    """Reads cached features. Outliers are pulled in, since one would swamp a batch's statistics."""

    rows: Rows

    def __call__(self, index: Tensor) -> Tensor:
        return self._features[index]

    @cached_property
    def _features(self) -> Tensor:
        return pulled_in(self.rows.features)


class InputReader:
    """Decodes each row once and keeps it on the device, unless the set is too large for that."""

    def __init__(self, rows: Rows, model: SourceModel) -> None:
        self._inputs = rows.inputs
        self._model = model
        nothing = self._decode(torch.arange(0))
        row_shape = nothing.shape[1:]
        fits = len(rows) * row_shape.numel() * nothing.element_size() <= bytes_to_keep(model.device)
        self._kept = nothing.new_empty(len(rows), *row_shape) if fits else None
        self._decoded = torch.zeros(len(rows), dtype=torch.bool)

    def __call__(self, index: Tensor) -> Tensor:
        if self._kept is None:
            return self._model.prepare(self._decode(index))
        if len(missing := index[~self._decoded[index]].unique()):
            self._kept[missing] = self._decode(missing)
            self._decoded[missing] = True
        return self._model.prepare(self._kept[index])

    def _decode(self, index: Tensor) -> Tensor:
        return self._inputs.take(index).read(self._model.image_format).to(self._model.device)


@dataclass
class Feed:
    """One set of rows. Its order depends on `shuffler` alone, so all methods see the same one."""

    rows: Rows
    read: Reader
    augment: Callable[[Tensor], Tensor]
    batch_size: int
    from_source: bool
    shuffler: torch.Generator
    device: torch.device

    def __post_init__(self) -> None:
        self._waiting = torch.arange(0)
        unknown = torch.full((len(self),), -1, device=self.device)
        self.labels = self.rows.labels if isinstance(self.rows, LabelledRows) else unknown

    def __len__(self) -> int:
        return len(self.rows)

    def draw(self, size: int | None = None) -> Batch:
        """The next rows, augmented. A small set repeats to fill the batch; an empty one cannot."""
        size = size or self.batch_size
        while len(self) and len(self._waiting) < size:
            order = torch.randperm(len(self), generator=self.shuffler)
            self._waiting = torch.cat([self._waiting, order])
        index, self._waiting = self._waiting[:size], self._waiting[size:]
        return self.take(index)

    def take(self, index: Tensor, *, augmented: bool = True) -> Batch:
        """The rows at these positions."""
        inputs = self.read(index.cpu())
        if augmented and len(inputs):
            inputs = self.augment(inputs)
        index = index.to(self.device)
        return Batch(inputs, self.labels[index], index, self.from_source)
