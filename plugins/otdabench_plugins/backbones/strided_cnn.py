"""A small convolutional network that is quick to train on a processor."""

from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

import otdabench as ob
from otdabench_plugins.backbones.images import ImageBackbone, ImageEncoder

_FEATURES = 128


class StridedCnn(ImageBackbone):
    """Five convolutions on standardised images, trained from scratch for 300 steps.

    Strides take the place of pooling, so a step costs about a third of one of `small-cnn`.
    """

    name = "strided-cnn"
    version = 1
    default_steps = 300

    image_size: int = Field(32, ge=32)
    """The side that images are resized to."""

    width: PositiveInt = 24
    """Channels of the first convolution. They double at each later stride."""

    learning_rate: PositiveFloat = 3e-3
    """The rate at its peak."""

    def build(self, shape: ob.RowShape, classes: int) -> ob.SourceModel:
        width = self.width
        network = nn.Sequential(
            _StandardiseEach(),
            *_layer(3, width, 4, stride=2),
            *_layer(width, 2 * width, 3, stride=2),
            *_layer(2 * width, 2 * width, 3),
            *_layer(2 * width, 4 * width, 3, stride=2),
            *_layer(4 * width, _FEATURES, 4, padding=0),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
        )
        encoder = ImageEncoder(network, [0.0], [1.0], self.bfloat16)
        head = nn.Linear(_FEATURES, classes)
        return ob.SourceModel(encoder, head, ob.ImageFormat(self.image_size))


class _StandardiseEach(nn.Module):
    """Takes out each image's mean colour and its contrast."""

    def forward(self, images: Tensor) -> Tensor:
        centred = images - images.mean(dim=(2, 3), keepdim=True)
        return centred * (centred.square().mean(dim=(1, 2, 3), keepdim=True) + 1e-3).rsqrt()


def _layer(
    inputs: int, outputs: int, size: int, stride: int = 1, padding: int = 1
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
