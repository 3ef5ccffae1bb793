"""Classifiers that a baseline can return."""

from dataclasses import dataclass

from torch import Tensor, nn

from otdabench.api.model import SourceModel
from otdabench.api.rows import Rows


@dataclass(frozen=True)
class HeadClassifier:
    """The probabilities that a head gives on the source model's features."""

    model: SourceModel
    head: nn.Module

    def __call__(self, rows: Rows) -> Tensor:
        logits: Tensor = self.head(rows.features)
        return logits.softmax(dim=1)

    @property
    def network(self) -> nn.Module:
        """From a batch of inputs to logits."""
        return SourceModel(self.model.encoder, self.head, self.model.image_format).eval()
