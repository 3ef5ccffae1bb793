"""An estimate of the classes' shares among unlabelled rows."""

import torch
import torch.nn.functional as F
from torch import Tensor

from otdabench.transport.ridge import Ridge

_RIDGE = 0.1
"""As a share of the references' mean squared distance from their centre."""


def estimate_shares(rows: Tensor, references: Tensor, classes: Tensor) -> Tensor:
    """Count the votes of a ridge classifier that is fitted on references of every class.

    Each set is centred on its own mean, so a shift between the domains does not sway the vote.
    Each class gets one vote more, so none has a share of zero.
    """
    members = F.one_hot(classes).double()
    targets = members / members.sum(dim=0)
    points = references.double()
    penalty = _RIDGE * float(points.var(dim=0, correction=0).sum()) or 1.0
    weights = Ridge(points, points.mean(dim=0), penalty).coefficients(targets)
    centre, weights = rows.mean(dim=0), weights.to(rows)
    votes = torch.cat([((block - centre) @ weights).argmax(dim=1) for block in rows.split(1024)])
    counts = votes.bincount(minlength=members.shape[1]).double() + 1
    return counts / counts.sum()
