"""Whether a number fell between two runs by more than seed noise explains."""

import math
from dataclasses import dataclass

from otdabench.report.statistics import ROUNDING, Scores, fall_p, paired_p, unpaired_p

# How often a whole gate may fail by chance. On the same seeds, unchanged code gives equal scores
# and cannot fail, so that test can afford to be the keener one.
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
    def sides(self) -> list[list[float]]:
        seeds = sorted(self.before.keys() & self.after.keys())
        return [
            [scores[seed] for seed in (seeds if self.paired else scores)]
            for scores in (self.before, self.after)
        ]

    @property
    def fall(self) -> float:
        before, after = self.sides
        return math.fsum(before) / len(before) - math.fsum(after) / len(after)

    @property
    def p(self) -> float:
        """A single draw has no noise to measure, so it is given no benefit of the doubt."""
        p = (paired_p if self.paired else unpaired_p)(self.before, self.after)
        if p is None:
            return float(self.fall <= 0)
        # A method that broke may also have become erratic, which must not excuse it.
        return min(p, fall_p(self.fall, self.sides[0])) if self.paired else p


def beyond_noise(changes: dict[int, Change]) -> set[int]:
    """The falls that chance does not explain, allowing for how many results have changed."""
    from scipy.stats import false_discovery_control

    real = set()
    for paired, level in ((True, _PAIRED_LEVEL), (False, _UNPAIRED_LEVEL)):
        p = {n: c.p for n, c in changes.items() if c.paired == paired and abs(c.fall) > ROUNDING}
        if p:
            adjusted = false_discovery_control(list(p.values()))
            real |= {n for n, value in zip(p, adjusted, strict=True) if value < level}
    return real
