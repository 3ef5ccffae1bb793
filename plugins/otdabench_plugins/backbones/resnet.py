"""torchvision's ResNets."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor, nn

import otdabench as ob
from otdabench.toolkit.precision import has_bfloat16
from otdabench_plugins.backbones.folded import FoldedResNet
from otdabench_plugins.backbones.heads import Head
from otdabench_plugins.backbones.images import ImageEncoder
from otdabench_plugins.backbones.pretrained import Pretrained
from otdabench_plugins.backbones.weights import hub_weights, load_state, read_state

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
_IMAGENET_CROP = 224 / 256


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


class _Encoder(ImageEncoder):
    def for_inference(self) -> Callable[[Tensor], Tensor]:
        """A quicker form of this encoder, which cannot be trained."""
        reduced = self.may_reduce and has_bfloat16(self.mean.device)
        network = FoldedResNet(self.network, torch.bfloat16 if reduced else torch.float32)
        return lambda images: network(self.normalised(images))


class ResNet(Pretrained):
    """The torchvision model of the plugin's name."""

    weights: Literal["imagenet", "none"] | Path = "imagenet"
    """`imagenet` is torchvision's original weights, from the Hugging Face hub. A path names a
    safetensors file or a .pt state dict, with torchvision's or timm's keys."""

    crop: bool = False
    """Resize a picture file by its shorter side and keep its centre, as torchvision does. If not,
    the whole picture is squeezed into the square."""

    def build(self, shape: ob.RowShape, classes: int) -> ob.SourceModel:
        from torchvision.models import get_model

        network = get_model(self.name)
        head = Head(network.fc.in_features, classes)
        network.fc = nn.Identity()
        for layer in network.layer4.modules():
            if isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3):
                layer.__class__ = _LateConvolution
        if (path := self.weights) != "none":
            path = path if isinstance(path, Path) else hub_weights(f"timm/{self.name}.tv_in1k")
            state = read_state(path)
            load_state(network, state, path)
            self.take_head(head, network, state)
        encoder = _Encoder(network, _IMAGENET_MEAN, _IMAGENET_DEVIATION, self.bfloat16)
        image_format = ob.ImageFormat(self.side(shape))
        if self.crop and shape is None:
            image_format = ob.ImageFormat(image_format.size, crop=_IMAGENET_CROP, keep_aspect=True)
        return ob.SourceModel(encoder, head, image_format)


class ResNet18(ResNet):
    """ResNet-18, with 512 features: fine-tuned for 500 steps, or frozen for picture files."""

    name = "resnet18"
    version = 1


class ResNet34(ResNet):
    """ResNet-34, with 512 features: fine-tuned for 500 steps, or frozen for picture files."""

    name = "resnet34"
    version = 1

    crop: bool = True
    """Resize a picture file by its shorter side and keep its centre, as torchvision does. If not,
    the whole picture is squeezed into the square."""


class ResNet50(ResNet):
    """ResNet-50, with 2,048 features: fine-tuned for 500 steps, or frozen for picture files."""

    name = "resnet50"
    version = 1
