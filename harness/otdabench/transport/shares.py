"""An estimate of the classes' shares among unlabelled rows."""

import torch
import torch.nn.functional as F
from torch import Tensor

from otdabench.api.scales import mean_of, pulled_in
from otdabench.transport.ridge import Ridge

_RIDGE = 0.1
"""As a share of the references' mean squared distance from their centre."""

_ROUNDS = 10
_MAX_STARTS = 12
_LEAST_LIKENESS = 0.8


def estimate_shares(
    rows: Tensor, mass: Tensor, references: Tensor, classes: Tensor, is_shifted: bool
) -> Tensor:
    """Weigh the votes of a ridge classifier that is fitted on references of every class.

    If `is_shifted`, the references may be of another domain, and a shift between the two does not
    sway the vote. Each class gets one vote more, so none has a share of zero.
    """
    members = F.one_hot(classes).double()
    tally = members.new_ones(members.shape[1])
    if len(rows):
        rows, points = pulled_in(rows), pulled_in(references).double()
        centre, weights = mean_of(points), members / members.sum(dim=0)
        penalty = _RIDGE * float(points.var(dim=0, correction=0).sum()) or 1.0
        ridge = Ridge(points, centre, penalty).coefficients(weights)
        origin = mean_of(rows) if is_shifted else centre
        scores = _product(rows, origin, ridge)
        votes = scores.argmax(dim=1)
        if is_shifted:
            means = weights.T @ (points - centre)
            votes = _matched(_product(rows, origin, means.T), means @ means.T, votes)
        tally.index_add_(0, votes, mass / mass.mean())
    return tally / tally.sum()


def _product(rows: Tensor, origin: Tensor, matrix: Tensor) -> Tensor:
    return torch.cat([(block.double() - origin) @ matrix for block in rows.split(1024)])


def _matched(products: Tensor, gram: Tensor, votes: Tensor) -> Tensor:
    """Better votes, if the rows are a shifted copy of the classes in very unequal shares.

    Centring puts a dominant class amid all the references, where its votes scatter. So this tries
    each class as the dominant one, and fits the shift by k-means. `products` are those of the
    centred rows with the classes' means, and `gram` those of the means with each other.
    """

    def fit(votes: Tensor) -> tuple[float, float]:
        """The variance that the rows' classes explain, and how fully their means recur."""
        shares = votes.bincount(minlength=len(gram)).double() / len(votes)
        between = float(shares @ gram.diagonal() - shares @ gram @ shares)
        common = float(products.gather(1, votes[:, None]).mean())
        return 2 * common - between, common / between if between > 0 else 0.0

    def settled(shares: Tensor) -> Tensor:
        for _ in range(_ROUNDS):
            found = (products + gram @ shares - gram.diagonal() / 2).argmax(dim=1)
            shares, before = found.bincount(minlength=len(gram)).double() / len(found), shares
            if shares.equal(before):
                break
        return found

    # The rare classes pull the mean away from the dominant one, in which its rows then agree.
    suspects = votes.bincount(minlength=len(gram)).argsort(descending=True, stable=True)
    best, most = votes, fit(votes)[0]
    for start in F.one_hot(suspects[:_MAX_STARTS], len(gram)).double():
        explained, likeness = fit(found := settled(start))
        if explained > most and likeness >= _LEAST_LIKENESS:
            best, most = found, explained
    return best
