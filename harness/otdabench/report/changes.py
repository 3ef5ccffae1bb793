"""Whether a number fell between two runs by more than seed noise explains."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from otdabench.report.statistics import ROUNDING, Estimate, Scores, estimate, paired, unpaired

# How often a whole gate may fail by chance. On the same seeds, unchanged code gives equal scores
# and cannot fail, so that test can afford to be the more sensitive one.
_PAIRED_LEVEL = 0.05
_UNPAIRED_LEVEL = 0.01


@dataclass(frozen=True)
class Change:
    """A number that should not fall, before and after."""

    before: Scores
    after: Scores

    @property
    def paired(self) -> bool:
        return self.before.keys() <= self.after.keys() or self.after.keys() <= self.before.keys()

    @property
    def sides(self) -> tuple[Scores, Scores]:
        """The scores that are compared."""
        if not self.paired:
            return self.before, self.after
        shared = sorted(self.before.keys() & self.after.keys())
        return {d: self.before[d] for d in shared}, {d: self.after[d] for d in shared}

    @cached_property
    def fall(self) -> Estimate:
        return (paired if self.paired else unpaired)(*self.sides)

    @property
    def p(self) -> float:
        if not self.paired:
            return self.fall.p
        # A method that broke may also have become erratic, which must not excuse it. So the fall
        # is also held against the noise that the method had before.
        _, error, freedom = estimate(self.sides[0])
        return min(self.fall.p, Estimate(self.fall.mean, error * math.sqrt(2), freedom).p)


def beyond_noise(changes: Mapping[int, Change]) -> set[int]:
    """The falls that chance does not explain, allowing for how many results have changed."""
    from scipy.stats import false_discovery_control

    real = set()
    moved = {n: change for n, change in changes.items() if abs(change.fall.mean) > ROUNDING}
    for is_paired, level in ((True, _PAIRED_LEVEL), (False, _UNPAIRED_LEVEL)):
        if p := {n: change.p for n, change in moved.items() if change.paired == is_paired}:
            adjusted = false_discovery_control(list(p.values()))
            real |= {n for n, value in zip(p, adjusted, strict=True) if value < level}
    return real
