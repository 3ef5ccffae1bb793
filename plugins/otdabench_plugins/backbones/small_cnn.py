"""The small convolutional network of the digits literature."""

from pydantic import Field, PositiveFloat, PositiveInt
from torch import nn

import otdabench as ob
from otdabench.toolkit.threads import using_threads
from otdabench_plugins.backbones.images import ImageBackbone, ImageEncoder

_HIDDEN = 100


class SmallCnn(ImageBackbone):
    """Three 5×5 convolutions and a three-layer head, trained from scratch for 200 steps.

    This is the digits network of pytorch-ada, on which the first paper's deep baselines ran.
    """

    name = "small-cnn"
    version = 1
    default_steps = 200

    image_size: int = Field(32, ge=32)
    """The side that images are resized to."""

    width: PositiveInt = 64
    """Channels of the first two convolutions. There are twice as many features."""

    learning_rate: PositiveFloat = 3e-3
    """The rate at its peak."""

    def build(self, shape: ob.RowShape, classes: int) -> ob.SourceModel:
        width = self.width
        convolutions = nn.Sequential(
            *_convolution(3, width),
            nn.MaxPool2d(2),
            nn.ReLU(),
            *_convolution(width, width),
            nn.MaxPool2d(2),
            nn.ReLU(),
            *_convolution(width, 2 * width),
            nn.Sigmoid(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
        )
        head = nn.Sequential(
            *_dense(2 * width, _HIDDEN),
            nn.Dropout(),
            *_dense(_HIDDEN, _HIDDEN),
            nn.Linear(_HIDDEN, classes),
        )
        encoder = ImageEncoder(convolutions, [0.5], [0.5], self.bfloat16)
        return ob.SourceModel(encoder, head, ob.ImageFormat(self.image_size))

    def fit(self, model: ob.SourceModel, source: ob.LabelledRows) -> None:
        # More threads gain little on so small a network. They also wait for each other by spinning
        # in oneDNN's backward pass, which makes it a hundred times slower on a shared machine.
        with using_threads(1):
            super().fit(model, source)


def _convolution(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 5, bias=False), nn.BatchNorm2d(outputs)]


def _dense(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU()]
