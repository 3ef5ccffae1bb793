"""The fiction that moves nothing."""

from torch import Tensor

import otdabench as ob
from otdabench_plugins.generators.fiction import Fiction


class Identity(Fiction):
    """The labelled target rows, unchanged. It shows what moving them adds."""

    name = "identity"
    version = 1

    def move(self, model: ob.SourceModel, origins: Tensor, labels: Tensor) -> ob.Anchors:
        return ob.Anchors(origins.clone(), labels, origins=origins)
