"""Source rows as anchors."""

from typing import Literal

import torch
from pydantic import PositiveInt

import otdabench as ob


class Source(ob.Generator):
    """Source rows, which is classic OT as the papers run it."""

    name = "source"
    version = 1
    group = "Classic OT"

    rows: PositiveInt | Literal["all"] = 2000
    """At most this many source rows, drawn at random for each seed."""

    @property
    def uses_labels(self) -> bool:
        return False

    def generate(self, episode: ob.Episode) -> ob.Anchors:
        source = episode.source
        if self.rows != "all" and self.rows < len(source):
            source = source.take(torch.randperm(len(source))[: self.rows])
        return ob.Anchors(source.features, source.labels)
