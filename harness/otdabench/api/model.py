"""The classifier that a backbone trains on the source."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from otdabench.api.inputs import ImageFormat, Inputs
from otdabench.progress import track

_PIXELS_A_CPU_BATCH = 2**19
_PIXELS_A_GPU_BATCH = 2**22
_MAX_ROWS_A_BATCH = 128


class SourceModel(nn.Module):
    """An encoder from rows to features, and a head from features to logits.

    The encoder takes features as given, or images in [0, 1] in `image_format`; any normalisation
    is its own first layer. Plugins share one frozen instance, and train a `copy` of it.
    """

    def __init__(
        self, encoder: nn.Module, head: nn.Module, image_format: ImageFormat | None = None
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = head
        self.image_format = image_format
        self.rebuild: Callable[[], SourceModel] | None = None
        """Set by the harness: makes this model as it was before it saw the source."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def features(self, batch: Tensor) -> Tensor:
        """N×D features of a batch from `read` or `prepare`."""
        features: Tensor = self.encoder(batch)
        return features

    def logits(self, features: Tensor) -> Tensor:
        """N×K logits, differentiable in the features."""
        logits: Tensor = self.head(features)
        return logits

    def forward(self, batch: Tensor) -> Tensor:
        return self.logits(self.features(batch))

    def prepare(self, rows: Tensor) -> Tensor:
        """Turn what `Inputs.read(self.image_format)` gives into a batch on this model's device."""
        rows = rows.to(self.device)
        return rows / 255 if rows.dtype == torch.uint8 else rows

    def read(self, inputs: Inputs) -> Tensor:
        """All of `inputs` as one batch."""
        return self.prepare(inputs.read(self.image_format))

    @torch.no_grad()
    def encode(self, inputs: Inputs) -> Tensor:
        """The features of any number of rows, read in batches, in evaluation mode."""
        pixels = self.image_format.size**2 if self.image_format else 1
        most = _PIXELS_A_CPU_BATCH if self.device.type == "cpu" else _PIXELS_A_GPU_BATCH
        size = max(1, min(most // pixels, _MAX_ROWS_A_BATCH))
        modes = {module: module.training for module in self.encoder.modules()}
        self.encoder.eval()
        # An encoder may offer a quicker form of itself, as by folding batch norm into its weights.
        features = getattr(self.encoder, "for_inference", lambda: self.features)()
        parts = []
        for start in track(range(0, max(len(inputs), 1), size), "features"):
            batch = self.read(inputs.take(slice(start, start + size)))
            # Rounding depends on a batch's size, so all are padded to one size.
            padding = batch.new_zeros(size - len(batch), *batch.shape[1:])
            parts.append(features(torch.cat([batch, padding]))[: len(batch)].float())
        for module, training in modes.items():
            module.training = training
        return torch.cat(parts)

    def copy(self, *, fresh: bool = False) -> "SourceModel":
        """A trainable copy: as trained on the source, or `fresh` as it was before that."""
        if fresh and self.rebuild is None:
            raise ValueError("only a model from `Backbone.create` can be copied fresh")
        model = self.rebuild() if fresh and self.rebuild else copy.deepcopy(self)
        return model.to(self.device).requires_grad_(True).train()
