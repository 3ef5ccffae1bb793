"""A ResNet for inference alone, with each batch norm folded into its convolution."""

from typing import Any

import torch
from torch import Tensor
from torch.backends import mkldnn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_weights


class FoldedResNet:
    """Gives the pooled features of a torchvision ResNet as it is now, for batches of one size."""

    def __init__(self, network: Any, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._stem = _Convolution(network.conv1, network.bn1, dtype)
        stages = (network.layer1, network.layer2, network.layer3, network.layer4)
        self._blocks = [_Block(block, dtype) for stage in stages for block in stage]

    def __call__(self, images: Tensor) -> Tensor:
        maps = F.max_pool2d(self._stem(images.to(self._dtype)), 3, stride=2, padding=1)
        for block in self._blocks:
            maps = block(maps)
        return maps.mean(dim=(2, 3), dtype=torch.float32)


class _Block:
    def __init__(self, block: Any, dtype: torch.dtype) -> None:
        numbers = (1, 2, 3) if hasattr(block, "conv3") else (1, 2)
        *self._first, self._last = (
            _Convolution(getattr(block, f"conv{n}"), getattr(block, f"bn{n}"), dtype)
            for n in numbers
        )
        side = block.downsample
        self._shortcut = _Convolution(side[0], side[1], dtype, relu=False) if side else None

    def __call__(self, maps: Tensor) -> Tensor:
        shortcut = self._shortcut(maps) if self._shortcut else maps
        for convolution in self._first:
            maps = convolution(maps)
        return self._last(maps, shortcut)


class _Convolution:
    """A convolution and its batch norm, then the sum with any shortcut, then a ReLU."""

    def __init__(self, layer: Any, norm: Any, dtype: torch.dtype, relu: bool = True) -> None:
        statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        weight, bias = fuse_conv_bn_weights(layer.weight, None, *statistics)
        self._weight, self._bias = weight.detach().to(dtype), bias.detach().to(dtype)
        self._stride, self._padding, self._relu = layer.stride, layer.padding, relu

    def __call__(self, maps: Tensor, shortcut: Tensor | None = None) -> Tensor:
        if maps.is_cpu and mkldnn.is_available():
            return self._in_one_pass(maps, shortcut)
        maps = F.conv2d(maps, self._weight, self._bias, self._stride, self._padding)
        maps = maps if shortcut is None else maps.add_(shortcut)
        return maps.relu_() if self._relu else maps

    def _in_one_pass(self, maps: Tensor, shortcut: Tensor | None) -> Tensor:
        """These are the oneDNN operators that `torch.compile` uses, without its long start."""
        operators, geometry = torch.ops.mkldnn, (self._padding, self._stride, (1, 1), 1)
        if not self._weight.is_mkldnn:
            self._weight = operators._reorder_convolution_weight(
                self._weight, *geometry, maps.shape
            )
        layer = (self._weight, self._bias, *geometry)
        activation: tuple[Any, ...] = ("relu" if self._relu else "none", [], "")
        found: Tensor = (
            operators._convolution_pointwise(maps, *layer, *activation)
            if shortcut is None
            else operators._convolution_pointwise.binary(
                maps, shortcut, *layer, "add", 1.0, *activation
            )
        )
        return found
