"""Taking arrays or tensors, and answering in the kind that came in."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from otdabench.api.matrices import in_float64
from otdabench.errors import InputError


def as_floats(name: str, values: Any) -> Tensor:
    """Any numbers as a tensor of floats. Integers become float64, which holds them exactly."""
    if not isinstance(values, Tensor):
        try:
            array = np.asarray(values)
            dtype = np.float32 if array.dtype in (np.float16, np.float32) else np.float64
            return torch.from_numpy(np.require(array, dtype, ["C", "W", "A"]))
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be a dense array of numbers: {error}") from None
    return values if values.is_floating_point() else in_float64(values)


def in_kind_of(given: Any, result: Tensor) -> Any:
    """`result` as a tensor on the device of `given` if that is one, and else as a NumPy array."""
    return result.to(given.device) if isinstance(given, Tensor) else result.to_dense().cpu().numpy()


def class_numbers(labels: Any, anchor_labels: Any) -> tuple[Tensor, Tensor]:
    """Integer labels as they are, and any others numbered in their joint sorted order."""
    sides = [np.asarray(x.cpu() if isinstance(x, Tensor) else x) for x in (labels, anchor_labels)]
    if not all(side.dtype.kind in "iu" for side in sides):
        if not all(side.dtype.kind in "biuf" for side in sides):
            sides = [side.astype(str) for side in sides]
        names = np.unique(np.concatenate([side.ravel() for side in sides]))
        sides = [np.searchsorted(names, side) for side in sides]
    return torch.tensor(sides[0].astype(np.int64)), torch.tensor(sides[1].astype(np.int64))


def is_labelled(labels: Any) -> Tensor:
    """Whether each label is one. −1, None and NaN mean that it is unknown."""
    values = np.asarray(labels.cpu() if isinstance(labels, Tensor) else labels)
    unknown = np.isin(values.astype(str), ["-1", "-1.0", "nan", "None", "<NA>"])
    return torch.as_tensor(~unknown)
