"""Models of the timm library: any by its name there, and DINOv2 by short names."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import PositiveFloat, PositiveInt

import otdabench as ob
from otdabench_plugins.backbones.heads import Head
from otdabench_plugins.backbones.images import ImageEncoder
from otdabench_plugins.backbones.pretrained import Pretrained
from otdabench_plugins.backbones.weights import hub_weights, read_state


class _TimmModel(Pretrained):
    """The pooled features of the timm model that `timm_name` gives."""

    requires = ("timm",)

    weights: Literal["pretrained", "none"] | Path = "pretrained"
    """`pretrained` comes from the Hugging Face hub. A path names a safetensors file or a .pt state
    dict, with timm's keys."""

    image_size: PositiveInt = 224
    """The side that images are resized to."""

    crop: bool = True
    """Keep an image's centre, as the model's configuration says. If not, the whole image is
    squeezed into the square."""

    frozen: bool = True
    """Train the head alone: to convergence, unless `steps`, `epochs` or `stop_accuracy` is set."""

    learning_rate: PositiveFloat = 1e-4
    """The rate at its peak."""

    @abstractmethod
    def timm_name(self) -> str: ...

    def build(self, shape: ob.RowShape, classes: int) -> ob.SourceModel:
        import timm

        name = self.timm_name()
        try:
            recipe = timm.get_pretrained_cfg(name, allow_unregistered=False)
        except RuntimeError as error:
            raise ob.InputError(f"{name!r} is not in `timm.list_models()`: {error}") from error
        assert recipe
        settings: dict[str, Any] = {"img_size": self.image_size} if recipe.fixed_input_size else {}
        state = {} if self.weights == "none" else read_state(self._file(recipe.hf_hub_id))
        if state:
            # timm fits the position embeddings to the image size. It must leave a head out.
            overlay = {"state_dict": dict(state), "custom_load": False, "num_classes": 1}
            settings |= {"pretrained": True, "pretrained_cfg_overlay": overlay}
        try:
            network = timm.create_model(name, num_classes=0, **settings)
            with torch.no_grad():
                features = network.eval()(torch.zeros(1, 3, self.image_size, self.image_size))
        except (RuntimeError, AssertionError) as error:
            raise ob.InputError(
                f"{name} does not work with these `weights` and this `image_size`: {error}"
            ) from error
        vars(network)["pretrained_cfg"].pop("state_dict", None)  # A second copy of the weights.
        head = Head(features.shape[1], classes)
        self.take_head(head, network, state)
        image_format = ob.ImageFormat(
            self.image_size,
            interpolation="bilinear" if recipe.interpolation == "bilinear" else "bicubic",
            crop=min(recipe.crop_pct, 1.0) if self.crop else 1.0,
            keep_aspect=self.crop and recipe.crop_mode == "center",
        )
        encoder = ImageEncoder(network.train(), recipe.mean, recipe.std, self.bfloat16)
        return ob.SourceModel(encoder, head, image_format)

    def _file(self, repository: str | None) -> Path:
        if isinstance(self.weights, Path):
            return self.weights
        if not repository:
            raise ob.InputError(f"{self.timm_name()} has no weights on the hub: set `weights`")
        return hub_weights(repository)


class Timm(_TimmModel):
    """The pooled features of a timm model, frozen by default, under a linear head."""

    name = "timm"
    version = 2
    always_shown = ("model",)

    model: str = "vit_small_patch14_dinov2.lvd142m"
    """A name from `timm.list_models()`, with or without the tag of its weights."""

    def timm_name(self) -> str:
        return self.model


class _Dinov2(_TimmModel):
    def timm_name(self) -> str:
        return f"vit_{self.name.removeprefix('dinov2-')}_patch14_dinov2.lvd142m"


class Dinov2Small(_Dinov2):
    """DINOv2 ViT-S/14 (Oquab et al.), with 384 features, frozen by default."""

    name = "dinov2-small"
    version = 1


class Dinov2Base(_Dinov2):
    """DINOv2 ViT-B/14 (Oquab et al.), with 768 features, frozen by default."""

    name = "dinov2-base"
    version = 1


class Dinov2Large(_Dinov2):
    """DINOv2 ViT-L/14 (Oquab et al.), with 1,024 features, frozen by default."""

    name = "dinov2-large"
    version = 1
