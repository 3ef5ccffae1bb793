"""Any model of the timm library."""

from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from safetensors import SafetensorError
from torch import nn

import otdabench as ob
from otdabench_plugins.backbones.images import ImageEncoder
from otdabench_plugins.backbones.pretrained import Pretrained, hub_weights


class Timm(Pretrained):
    """The pooled features of a timm model, frozen by default, under a linear head."""

    name = "timm"
    version = 1
    requires = ("timm",)
    always_shown = ("model",)

    model: str = "vit_small_patch14_dinov2.lvd142m"
    """A name from `timm.list_models()`, with or without the tag of its weights."""

    weights: Literal["pretrained", "none"] | Path = "pretrained"
    """`pretrained` comes from the Hugging Face hub. A path names a `.safetensors` file."""

    image_size: PositiveInt = 224
    """The side that images are resized to."""

    frozen: bool = True
    """Train the head alone: to convergence, unless `steps`, `epochs` or `stop_accuracy` is set."""

    learning_rate: PositiveFloat = 1e-4
    """The rate at its peak."""

    def build(self, shape: ob.RowShape, classes: int) -> ob.SourceModel:
        import timm

        try:
            recipe = timm.get_pretrained_cfg(self.model, allow_unregistered=False)
        except RuntimeError as error:
            raise ob.InputError(
                f"{self.model!r} is not in `timm.list_models()`: {error}"
            ) from error
        assert recipe
        settings: dict[str, Any] = {"img_size": self.image_size} if recipe.fixed_input_size else {}
        if self.weights != "none":
            overlay = {"file": str(self._file(recipe.hf_hub_id)), "custom_load": False}
            settings |= {"pretrained": True, "pretrained_cfg_overlay": overlay}
        try:
            network = timm.create_model(self.model, num_classes=0, **settings)
            with torch.no_grad():
                features = network.eval()(torch.zeros(1, 3, self.image_size, self.image_size))
        except (OSError, RuntimeError, AssertionError, SafetensorError) as error:
            raise ob.InputError(
                f"{self.model} does not work with these `weights` and this `image_size`: {error}"
            ) from error
        encoder = ImageEncoder(network.train(), recipe.mean, recipe.std, self.bfloat16)
        head = nn.Linear(features.shape[1], classes)
        return ob.SourceModel(encoder, head, ob.ImageFormat(self.image_size))

    def _file(self, repository: str | None) -> Path:
        if isinstance(self.weights, Path):
            if self.weights.suffix != ".safetensors":  # timm would unpickle any other.
                raise ob.InputError(f"`weights` must be a .safetensors file, not {self.weights}")
            return self.weights
        if not repository:
            raise ob.InputError(f"{self.model} has no weights on the hub: set `weights`")
        return hub_weights(repository)
