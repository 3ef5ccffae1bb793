"""Domain-adversarial training, conditioned on the predictions."""

import math

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from otdabench.toolkit.training_losses import entropy
from otdabench.toolkit.training_network import Output
from otdabench_plugins.baselines.dann import Dann, domain_loss

_PROJECTED = 1024


class Product(nn.Module):
    """The outer product of features and probabilities, which arrive side by side."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.sizes = [width, classes]
        self.outputs = width * classes

    def forward(self, rows: Tensor) -> Tensor:
        features, probabilities = rows.split_with_sizes(self.sizes, dim=1)
        return (probabilities[:, :, None] * features[:, None, :]).flatten(1)


class ProjectedProduct(Product):
    """A fixed random map that keeps the product's inner products on average."""

    directions: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, classes)
        self.outputs = _PROJECTED
        self.register_buffer("directions", torch.randn(width + classes, _PROJECTED))

    def forward(self, rows: Tensor) -> Tensor:
        features, probabilities = rows.split_with_sizes(self.sizes, dim=1)
        for_features, for_classes = self.directions.split_with_sizes(self.sizes)
        return (features @ for_features) * (probabilities @ for_classes) / math.sqrt(_PROJECTED)


class Cdan(Dann):
    """CDAN (Long et al., 2018): DANN whose critic sees features times predictions."""

    name = "cdan"
    version = 1

    largest_product: PositiveInt = 4096
    """A product of features and classes above this is projected at random to 1,024 entries."""

    def adversary(self, width: int, classes: int) -> nn.Module:
        kind = Product if width * classes <= self.largest_product else ProjectedProduct
        product = kind(width, classes)
        return nn.Sequential(product, super().adversary(product.outputs, classes))

    def transfer(
        self, critic: nn.Module, source: Output, target: Output, strength: float
    ) -> Tensor:
        source_rows, target_rows = (
            torch.cat([output.features, output.probabilities.detach()], dim=1)
            for output in (source, target)
        )
        weights = self.row_weights(torch.cat([source.logits, target.logits]).detach())
        return domain_loss(critic, source_rows, target_rows, strength, weights)

    def row_weights(self, logits: Tensor) -> Tensor | None:
        return None


class CdanE(Cdan):
    """CDAN-E (Long et al., 2018): CDAN with confident rows weighted up, by 1 + exp(−entropy)."""

    name = "cdan-e"
    version = 1

    def row_weights(self, logits: Tensor) -> Tensor:
        weights = 1 + (-entropy(logits)).exp()
        return weights / weights.mean()
