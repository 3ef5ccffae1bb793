"""Samples of labelled rows."""

import torch
from torch import Tensor


def stratified(labels: Tensor, size: int) -> Tensor:
    """The positions of `size` random rows, or of all if they are fewer, in random order.

    Each class has its share to within rounding, and at least one row even if that passes `size`.
    """
    order = torch.randperm(len(labels))
    _, classes, counts = labels.cpu()[order].unique(return_inverse=True, return_counts=True)
    ranks = classes.argsort(stable=True).argsort() - (counts.cumsum(0) - counts)[classes]
    # Sainte-Laguë's rule for seats in a parliament, after a first seat for each class.
    turns = (ranks + 0.5).double() / counts[classes] * (ranks > 0)
    return order[turns.argsort(stable=True)[: max(size, len(counts))].sort().values]
