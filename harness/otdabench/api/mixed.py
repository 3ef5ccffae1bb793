"""The rows of several domains as one, though their images differ in size or storage."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from otdabench.api.inputs import ImageFormat, Index, Inputs, RowShape, positions
from otdabench.errors import InputError


def joined(parts: Sequence[Inputs]) -> Inputs:
    first, *others = parts
    if any(type(each) is not type(first) or each.shape != first.shape for each in others):
        return _Mixed(parts, np.arange(sum(map(len, parts))))
    for other in others:
        first = first.joined(other)
    return first


class _Mixed(Inputs):
    def __init__(self, parts: Sequence[Inputs], numbers: NDArray[np.int64]) -> None:
        self._parts = parts
        self._numbers = numbers

    @property
    def shape(self) -> RowShape:
        """The largest of the parts' shapes."""
        shapes = [part.shape for part in self._parts if part.shape]
        return tuple(map(max, *shapes)) if len(shapes) == len(self._parts) else None

    def __len__(self) -> int:
        return len(self._numbers)

    def take(self, index: Index) -> Inputs:
        return _Mixed(self._parts, self._numbers[positions(index, len(self))])

    def read(self, image_format: ImageFormat | None = None) -> Tensor:
        parts, order = self._by_part()
        rows = [part.read(image_format) for part in parts]
        if len({each.shape[1:] for each in rows}) > 1:
            raise InputError("the sources' images differ in size: set the backbone's `image_size`")
        return torch.cat(rows)[order]

    def joined(self, other: Inputs) -> Inputs:
        return _Mixed([self, other], np.arange(len(self) + len(other)))

    def digests(self) -> NDArray[np.int64]:
        parts, order = self._by_part()
        return np.concatenate([part.digests() for part in parts])[order]

    def _by_part(self) -> tuple[list[Inputs], NDArray[np.int64]]:
        """The rows of each part, and the order that puts them back."""
        starts = np.cumsum([0, *map(len, self._parts)])
        owners = np.searchsorted(starts, self._numbers, side="right") - 1
        parts = [
            part.take(self._numbers[owners == at] - starts[at])
            for at, part in enumerate(self._parts)
        ]
        return parts, np.argsort(np.argsort(owners, kind="stable"))
