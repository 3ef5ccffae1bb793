"""Selectors: choosing a method's settings without validation labels."""

from abc import abstractmethod
from collections.abc import Callable

from torch import Tensor

from otdabench.api.episode import Episode
from otdabench.api.plugin import Plugin
from otdabench.api.rows import Rows

Predict = Callable[[Episode, Rows], tuple[Tensor, Tensor | None]]
"""Fits the method to an episode, and gives the rows' classes and any probabilities."""


class Selector(Plugin):
    """Rates one point of a grid. The point with the highest mean is selected."""

    kind = "selector"

    @property
    def uses_labels(self) -> bool:
        """Whether it reads the labelled target rows, even for a method that takes none."""
        return False

    @abstractmethod
    def score(self, predict: Predict, episode: Episode) -> float:
        """Higher is better. Under `transductive`, `predict(episode, episode.unlabelled)` is free.

        Raise `Skip` if this method or episode cannot be rated.
        """
