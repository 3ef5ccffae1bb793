"""Baselines: any method that is not a generator with a solver."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

from torch import Tensor

from otdabench.api.episode import Episode
from otdabench.api.plugin import Plugin
from otdabench.api.rows import Rows

Classifier = Callable[[Rows], Tensor]
"""Gives the class number of each row, or N×K probabilities whose rows sum to 1."""


class Baseline(Plugin):
    """Fits a classifier for the target."""

    kind = "baseline"

    group: ClassVar[str] = "Baselines"
    """The heading that it stands under in a leaderboard."""

    answers_unknown: ClassVar[bool] = False
    """Whether, in an open label space, it answers "unknown" by the class number `episode.classes`.
    If not, the harness rejects rows for it, by one rule for all methods."""

    @property
    def uses_labels(self) -> bool:
        """If false, it is handed no labelled target rows, and its label budget is 0."""
        return True

    @abstractmethod
    def fit(self, episode: Episode) -> Classifier:
        """Return a classifier, which is called once, on the rows that are scored.

        Those are `episode.unlabelled` itself under `transductive` and `validation`, and rows that
        `fit` has not seen otherwise.
        """
