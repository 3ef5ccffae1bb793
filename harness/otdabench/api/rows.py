"""Rows as plugins see them. Inputs and features are loaded only when asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from otdabench.api.inputs import Index, Inputs, positions

Numbers = NDArray[np.int64]
"""One whole number for each row: its position, class or digest."""


@dataclass(frozen=True)
class Pool:
    """Where rows come from: two look-ups by row number, which know nothing of labels."""

    inputs: Callable[[Numbers], Inputs]
    features: Callable[[Numbers], Tensor]


class Rows:
    """Rows without labels."""

    def __init__(self, pool: Pool, numbers: Numbers) -> None:
        self._pool = pool
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    @cached_property
    def inputs(self) -> Inputs:
        """The raw rows, for a method that runs a network on them."""
        return self._pool.inputs(self._numbers)

    @cached_property
    def features(self) -> Tensor:
        """The source model's N×D float32 features, on the run's device."""
        return self._pool.features(self._numbers)

    def take(self, index: Index) -> "Rows":
        """Some of the rows. Features are then computed for those alone."""
        return Rows(self._pool, self._numbers[positions(index, len(self))])


class LabelledRows(Rows):
    """Rows with `labels`: class numbers from 0, on the run's device."""

    def __init__(
        self, pool: Pool, numbers: Numbers, labels: Tensor, domains: Tensor | None = None
    ) -> None:
        super().__init__(pool, numbers)
        self.labels = labels
        self.domains = torch.zeros_like(labels) if domains is None else domains
        """With several sources, which one each source row came from, in the task's order."""

    def take(self, index: Index) -> "LabelledRows":
        chosen = positions(index, len(self))
        numbers = self._numbers[chosen]
        return LabelledRows(self._pool, numbers, self.labels[chosen], self.domains[chosen])
