"""The second paper's classifier: an energy that is convex in the row."""

from itertools import pairwise
from typing import Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

import otdabench as ob
from otdabench_plugins.backbones.flat import flat_format
from otdabench_plugins.backbones.trained import Trained

_VALUES_A_BLOCK = 2**22


class _Affine(nn.Module):
    """Affine in the row, with gates and biases that the label sets."""

    def __init__(self, dimensions: int, context: int, width: int) -> None:
        super().__init__()
        self.gate = _gate(context, dimensions)
        self.from_row = nn.Linear(dimensions, width, bias=False)
        self.from_context = nn.Linear(context, width)

    def forward(self, rows: Tensor, context: Tensor) -> Tensor:
        total: Tensor = self.from_row(rows * self.gate(context)) + self.from_context(context)
        return total


class _Layer(nn.Module):
    """Affine in the row, and nondecreasing in the layer below."""

    def __init__(self, dimensions: int, below: int, width: int) -> None:
        super().__init__()
        self.skip = _Affine(dimensions, below, width)
        self.gate = _gate(below, below)
        self.nonnegative = nn.Parameter(torch.rand(width, below) / below**0.5)

    def forward(self, rows: Tensor, context: Tensor, below: Tensor) -> Tensor:
        gated = below * self.gate(context).relu()
        total: Tensor = self.skip(rows, context) + gated @ self.nonnegative.T
        return total


def _gate(inputs: int, outputs: int) -> nn.Linear:
    """Starts open. Gates near zero hide the row, and training then stalls."""
    gate = nn.Linear(inputs, outputs)
    nn.init.ones_(gate.bias)
    return gate


class ConvexEnergy(nn.Module):
    """f(x, y), convex in x for each class y. As a head, it gives −f for every class."""

    def __init__(
        self, dimensions: int, classes: int, hidden: tuple[int, ...], activation: nn.Module
    ) -> None:
        super().__init__()
        self.classes = classes
        self.activation = activation
        self.contexts = nn.ModuleList(nn.Linear(*pair) for pair in pairwise((classes, *hidden)))
        widths = (*hidden, 1)
        self.first = _Affine(dimensions, classes, widths[0])
        self.layers = nn.ModuleList(_Layer(dimensions, *pair) for pair in pairwise(widths))

    def energy(self, rows: Tensor, labels: Tensor) -> Tensor:
        """The energy of each row with its label. The two broadcast."""
        context = nn.functional.one_hot(labels, self.classes).to(rows)
        output: Tensor = self.first(rows, context)
        for advance, layer in zip(self.contexts, self.layers, strict=True):
            context = advance(context).relu()
            output = layer(rows, context, self.activation(output))
        return output[..., 0]

    def forward(self, rows: Tensor) -> Tensor:
        labels = torch.arange(self.classes, device=rows.device)
        blocks = rows.split(max(1, _VALUES_A_BLOCK // (self.classes * rows.shape[1])))
        return -torch.cat([self.energy(block[:, None], labels) for block in blocks])


class Picnn(Trained):
    """A partly input-convex network on pixels, trained as a structured prediction energy network.

    It predicts the label of least energy, and trains for 6,000 steps by default.
    """

    name = "picnn"
    version = 1
    default_steps = 6000

    image_size: PositiveInt = 16
    """The side that images are resized to. Feature vectors are taken as they are."""

    hidden: tuple[PositiveInt, ...] = (100,)
    """The hidden layers' widths."""

    activation: Literal["relu", "softplus"] = "relu"
    """On the convex path."""

    margin: PositiveFloat = 1.0
    """How far the true label's energy should lie below every other's."""

    optimiser: Literal["adam", "sgd"] = "sgd"
    """`sgd` has momentum 0.9. `adam` classifies as well, but its energy makes poorer fictions."""

    learning_rate: PositiveFloat = 4e-3
    """The rate at its peak."""

    schedule: Literal["cosine", "constant"] = "constant"
    """`cosine` warms up for a tenth of the steps and decays to 0."""

    def build(self, shape: ob.RowShape, classes: int) -> ob.SourceModel:
        image_format, dimensions = flat_format(shape, self.image_size)
        activation = nn.ReLU() if self.activation == "relu" else nn.Softplus()
        head = ConvexEnergy(dimensions, classes, self.hidden, activation)
        return ob.SourceModel(nn.Flatten(), head, image_format)

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The structured hinge, with the worst label found by enumeration."""
        gaps = logits - logits.gather(1, labels[:, None]) + self.margin
        return gaps.scatter(1, labels[:, None], 0).amax(dim=1).mean()

    def constrain(self, network: nn.Module) -> None:
        for layer in network.modules():
            if isinstance(layer, _Layer):
                layer.nonnegative.detach().clamp_(min=0)
