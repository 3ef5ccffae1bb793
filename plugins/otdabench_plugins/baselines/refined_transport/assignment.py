"""From rows' scores to their classes, in steps that never wait for the device."""

import torch
from torch import Tensor

from otdabench_plugins.baselines.refined_transport.embedding import TINY

_ITERATIONS = 30
_LEAST_LOGIT = -40.0


def one_hot(labels: Tensor, classes: int) -> Tensor:
    return (labels[:, None] == torch.arange(classes, device=labels.device)).float()


def transport_offsets(logits: Tensor, damping: Tensor | float) -> Tensor:
    """What to add to each class's logits, so that their softmax is a plan onto equal shares.

    These are Sinkhorn's steps with relaxed columns (Chizat et al., 2018). A `damping` of 1 enforces
    the shares, and 0 ignores them.
    """
    count, classes = logits.shape
    kernel = (logits - logits.amax(dim=1, keepdim=True)).clamp_min(_LEAST_LOGIT).exp()
    scales = logits.new_ones(classes)
    for _ in range(_ITERATIONS):
        scales = (count / classes / ((kernel @ scales).reciprocal() @ kernel)) ** damping
        scales = (scales / scales.max()).clamp_min(1e-15)
    return scales.log()


def otsu(values: Tensor) -> Tensor:
    """The cut with the largest variance between its two sides (Otsu, 1979)."""
    ordered = values.sort().values
    below = torch.arange(1, len(values), device=values.device)
    sums = (ordered - ordered.mean()).cumsum(dim=0)[:-1]
    cut = (sums.square() / (below * (len(values) - below))).argmax()
    return ((ordered[1:] + ordered[:-1]) / 2).gather(0, cut[None])[0]


def evenness(shares: Tensor) -> Tensor:
    """1 for equal shares, and 1 / K if one of K classes has all."""
    return shares.sum().square() / (len(shares) * shares.square().sum() + TINY)
