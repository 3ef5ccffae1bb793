"""The first step of the baselines that compare frozen features by their directions."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.nn import functional as F

import otdabench as ob
from otdabench.toolkit.numerics import constant_columns


@dataclass(frozen=True)
class UnitRows:
    """An episode's rows, at unit length."""

    source: Tensor
    labelled: Tensor
    unlabelled: Tensor
    prepare: Callable[[Tensor], Tensor]
    """Does the same to the features of further target rows."""


class UnitRowBaseline(ob.Baseline):
    """Works on the source's and the target's features, each row scaled to unit length."""

    group = "Shallow DA"

    power: PositiveFloat = 1.0
    """Features are first raised to this. Negative ones keep their sign."""

    centre_domains: bool = False
    """Subtract each domain's own mean. It misleads where the target lacks many of the classes."""

    def unit_rows(self, episode: ob.Episode) -> UnitRows:
        if not len(episode.unlabelled):
            raise ob.Skip(f"{self.name} adapts to unlabelled target rows, and there are none")
        parts = episode.source, episode.labelled, episode.unlabelled
        features = torch.cat([rows.features for rows in parts])
        # A large constant would give all rows one direction.
        varies, power = ~constant_columns(features), self.power

        def directions(rows: Tensor) -> Tensor:
            return F.normalize((rows * varies).abs().pow(power).copysign(rows), eps=1e-30)

        source, target = directions(features).tensor_split([len(episode.source)])
        source_mean, target_mean = (
            rows.mean(dim=0) * self.centre_domains for rows in (source, target)
        )
        target, known = F.normalize(target - target_mean), len(episode.labelled)
        return UnitRows(
            F.normalize(source - source_mean),
            target[:known],
            target[known:],
            prepare=lambda rows: F.normalize(directions(rows) - target_mean),
        )
