"""Which run to believe: the one that began with equal class shares, or the one with free ones.

A target whose mean has moved may have shifted, or may only have other shares than the source.
Equal shares split a common class, and free ones merge classes under a large shift. Either mistake
leaves the target's classes nearer to each other than the source's are.
"""

from torch import Tensor

from otdabench_plugins.baselines.refined_transport.assignment import evenness, one_hot
from otdabench_plugins.baselines.refined_transport.embedding import TINY, whitener
from otdabench_plugins.baselines.refined_transport.rounds import Rounds
from otdabench_plugins.baselines.refined_transport.scoring import Labelling

_NEUTRAL_EVENNESS = 0.8
_MARGIN = 0.3
"""Free shares must lead by this, times the excess of the other run's evenness over the neutral."""

_ONE_CLASS = 0.25
"""The separation that is assumed where all rows have one label."""


def choose(rounds: Rounds, equal: Labelling, free: Labelling) -> Labelling:
    known, classes = rounds.labels.shape
    metric = whitener(rounds.source.scatter, rounds.ridge)
    rows, arms = rounds.rows[known:] @ metric, rounds.source.arms @ metric
    equal_labels, free_labels = (
        one_hot(each.probabilities(each.scores[known:]).argmax(dim=1), classes)
        for each in (equal, free)
    )
    lead = separation(rows, free_labels, arms) - separation(rows, equal_labels, arms)
    margin = _MARGIN * (evenness(equal_labels.sum(dim=0)) - _NEUTRAL_EVENNESS)
    return free if lead > margin else equal


def separation(rows: Tensor, labels: Tensor, means: Tensor) -> Tensor:
    """The slope of the rows on the `means` of their one-hot labels: 1 if they lie as far apart."""
    counts = labels.sum(dim=0)
    means = means - counts @ means / (counts.sum() + TINY)
    spread = counts @ means.square().sum(dim=1)
    slope = ((labels.T @ (rows - rows.mean(dim=0))) * means).sum() / (spread + TINY)
    return slope.where((counts > 0).sum() > 1, _ONE_CLASS)
