"""What the image networks share: their first layer, memory layout and precision."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Self

import torch
from torch import Tensor, nn

import otdabench as ob
from otdabench.toolkit.precision import has_bfloat16
from otdabench_plugins.backbones.trained import Trained


class ImageEncoder(nn.Module):
    """Normalises images in [0, 1] and runs `network` on them. Features are float32."""

    mean: Tensor
    deviation: Tensor

    def __init__(
        self, network: nn.Module, mean: Sequence[float], deviation: Sequence[float], bfloat16: bool
    ) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)
        self.register_buffer("mean", torch.tensor(mean)[:, None, None])
        self.register_buffer("deviation", torch.tensor(deviation)[:, None, None])
        self.may_reduce = bfloat16

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Torch calls this on a move to another device, whose layout the weights then take."""
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        self.network.to(memory_format=_layout(self.mean.device))
        return self

    def normalised(self, images: Tensor) -> Tensor:
        return ((images - self.mean) / self.deviation).to(memory_format=_layout(images.device))

    def forward(self, images: Tensor) -> Tensor:
        images = self.normalised(images)
        reduced = self.may_reduce and has_bfloat16(images.device)
        with torch.autocast(images.device.type, torch.bfloat16) if reduced else nullcontext():
            features: Tensor = self.network(images)
        return features.float()


def _layout(device: torch.device) -> torch.memory_format:
    """Channels last is quicker, but gives wrong results on MPS with torch 2.11."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


class ImageBackbone(Trained):
    """A backbone that needs images."""

    bfloat16: bool = True
    """Run the encoder in bfloat16 where the hardware has it."""

    def create(self, shape: ob.RowShape, classes: int) -> ob.SourceModel:
        if shape is not None and len(shape) == 1:
            raise ob.Skip(f"{self.name} needs images; for feature vectors use `identity`")
        return super().create(shape, classes)
