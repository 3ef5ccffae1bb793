"""Source rows as anchors."""

from typing import Literal

from pydantic import PositiveInt

import otdabench as ob
from otdabench.toolkit.sampling import stratified

_ROUNDING = 0.1
"""How far a class may be from its share before the anchors get unequal masses to mend that."""


class Source(ob.Generator):
    """Source rows, which is classic OT as the papers run it."""

    name = "source"
    version = 2
    group = "Classic OT"

    rows: PositiveInt | Literal["all"] = 2000
    """How many source rows to draw for each seed. Every class has its share, and at least one."""

    @property
    def uses_labels(self) -> bool:
        return False

    def generate(self, episode: ob.Episode) -> ob.Anchors:
        source = episode.source
        if self.rows == "all" or self.rows >= len(source):
            return ob.Anchors(source.features, source.labels)
        drawn = source.take(stratified(source.labels, self.rows))
        whole, part = (rows.labels.bincount()[drawn.labels] / len(rows) for rows in (source, drawn))
        is_even = ((whole / part - 1).abs() <= _ROUNDING).all()
        return ob.Anchors(drawn.features, drawn.labels, None if is_even else whole / part)
