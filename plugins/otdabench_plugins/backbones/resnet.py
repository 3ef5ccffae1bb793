"""torchvision's ResNets."""

from pathlib import Path
from typing import Literal

from torch import Tensor, nn

import otdabench as ob
from otdabench_plugins.backbones.images import ImageEncoder
from otdabench_plugins.backbones.pretrained import Pretrained, hub_weights, load_weights

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


class _LateConvolution(nn.Conv2d):
    """A padded 3×3 convolution that leaves out the taps that meet only padding.

    At 32 px the last stage has one pixel, and those taps would be half of all the training time.
    """

    def forward(self, maps: Tensor) -> Tensor:
        height, width = maps.shape[2:]
        if height > self.stride[0] or width > self.stride[1]:
            return super().forward(maps)
        taps = self.weight[:, :, 1 : 1 + height, 1 : 1 + width]
        return nn.functional.linear(maps.flatten(1), taps.flatten(1))[:, :, None, None]


class ResNet(Pretrained):
    """The torchvision model of the plugin's name."""

    weights: Literal["imagenet", "none"] | Path = "imagenet"
    """`imagenet` is torchvision's original weights, from the Hugging Face hub. A path names a
    safetensors file with torchvision's or timm's keys."""

    def build(self, shape: ob.RowShape, classes: int) -> ob.SourceModel:
        from torchvision.models import get_model

        network = get_model(self.name)
        head = nn.Linear(network.fc.in_features, classes)
        network.fc = nn.Identity()
        for layer in network.layer4.modules():
            if isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3):
                layer.__class__ = _LateConvolution
        if self.weights == "imagenet":
            load_weights(network, hub_weights(f"timm/{self.name}.tv_in1k"))
        elif isinstance(self.weights, Path):
            load_weights(network, self.weights)
        encoder = ImageEncoder(network, _IMAGENET_MEAN, _IMAGENET_DEVIATION, self.bfloat16)
        return ob.SourceModel(encoder, head, ob.ImageFormat(self.side(shape)))


class ResNet18(ResNet):
    """ResNet-18, with 512 features: fine-tuned for 500 steps, or frozen for picture files."""

    name = "resnet18"
    version = 1


class ResNet50(ResNet):
    """ResNet-50, with 2,048 features: fine-tuned for 500 steps, or frozen for picture files."""

    name = "resnet50"
    version = 1
