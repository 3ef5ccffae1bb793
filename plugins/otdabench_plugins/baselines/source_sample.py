"""What the baselines that move the source have in common."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt

import otdabench as ob
from otdabench.toolkit.sampling import stratified


class MovesSource(ob.Baseline):
    """Adapts a sample of source features to the target, and fits a classifier on the result."""

    group = "Source moved to target"

    source_rows: PositiveInt | Literal["all"] = 5000
    """At most this many source rows, drawn for each seed from every class in its share."""

    target_labels: bool = True
    """Whether it is given the labelled target rows."""

    penalty: PositiveFloat = 1e-3
    """The weight of ½‖W‖² beside a linear classifier's mean loss, on features scaled to a total
    variance of 1. Moved rows can land on another class, so it is stronger than a probe's."""

    @property
    def uses_labels(self) -> bool:
        return self.target_labels

    def sample(self, episode: ob.Episode) -> ob.LabelledRows:
        if not len(episode.labelled) + len(episode.unlabelled):
            raise ob.Skip(f"{self.name} needs target rows, and this evaluation gives it none")
        source = episode.source
        if self.source_rows == "all":
            return source
        return source.take(stratified(source.labels, self.source_rows))
