"""The one rule by which a method that knows only the source's classes answers "unknown"."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from otdabench.api.episode import Episode
from otdabench.api.rows import Rows

_SOURCE_QUANTILE = 0.05


def unknown_rule(episode: Episode) -> Callable[[Rows], Tensor]:
    """A row is unknown if its cosine to the nearest source class mean is below a threshold.

    Features are centred on the source's mean. The threshold is Otsu's, over the unlabelled rows.
    Where there are none, it is the one that rejects 5% of the source's rows.
    """
    source = episode.source.take(slice(None))
    centre = source.features.mean(dim=0)
    members = F.one_hot(source.labels, episode.classes).to(centre)
    means = F.normalize(members.T @ (source.features - centre), eps=1e-30)

    def similarity(rows: Rows) -> Tensor:
        features = rows.take(slice(None)).features  # A copy that the method has not touched.
        return (F.normalize(features - centre, eps=1e-30) @ means.T).amax(dim=1)

    if len(episode.unlabelled) > 1:
        threshold = _otsu(similarity(episode.unlabelled))
    else:
        threshold = float(similarity(source).quantile(_SOURCE_QUANTILE))
    return lambda rows: similarity(rows) < threshold


def _otsu(values: Tensor) -> float:
    """The cut with the largest variance between its two sides."""
    ordered = values.cpu().double().sort().values
    below = torch.arange(1, len(ordered), device="cpu")
    sums = (ordered - ordered.mean()).cumsum(dim=0)[:-1]
    cut = int((sums.square() / (below * (len(ordered) - below))).argmax())
    return float(ordered[cut : cut + 2].mean())
