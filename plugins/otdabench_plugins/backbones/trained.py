"""Training a source model by stochastic gradients."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import ClassVar, Literal, Self

import torch
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn

import otdabench as ob
from otdabench.toolkit.training_feeds import bytes_to_keep
from otdabench.toolkit.training_steps import Step, cosine_decay, scheduled_steps

Reader = Callable[[Tensor], Tensor]
"""Gives the batch of the rows at some positions."""

_EPOCHS_TO_REACH_ACCURACY = 100
_HELD_OUT_SHARE = 0.1
_MAX_HELD_OUT = 2000
_WARM_UP_SHARE = 0.1


class Trained(ob.Backbone):
    """A backbone that is trained on batches of source rows."""

    default_steps: ClassVar[int] = 500

    steps: PositiveInt | None = None
    """Training steps, in place of the backbone's default."""

    epochs: PositiveInt | None = None
    """Passes over the source, in place of `steps`."""

    stop_accuracy: float | None = Field(None, gt=0, le=100)
    """Train at a constant rate, and stop after the first epoch that reaches this percentage on
    held-out source training rows. `steps` or `epochs`, by default 100 epochs, is then a limit."""

    batch_size: int = Field(64, ge=2)
    """Rows a step."""

    optimiser: Literal["adam", "sgd"] = "adam"
    """`sgd` has momentum 0.9."""

    learning_rate: PositiveFloat = 1e-3
    """The rate at its peak."""

    schedule: Literal["cosine", "constant"] = "cosine"
    """`cosine` warms up for a tenth of the steps and decays to 0."""

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if self.steps and self.epochs:
            raise ValueError("give `steps` or `epochs`, not both")
        return self

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits, labels)

    def constrain(self, network: nn.Module) -> None:
        """Restore any constraint on the weights after a step."""

    def fit(self, model: ob.SourceModel, source: ob.LabelledRows) -> None:
        self.train(model, self._reader(model, source.inputs), source.labels)

    def train(self, network: nn.Module, read: Reader, labels: Tensor) -> None:
        """Train `network`, which gives the logits of what `read` gives."""
        held = min(math.ceil(len(labels) * _HELD_OUT_SHARE), _MAX_HELD_OUT, len(labels) - 1)
        held_out, rows = torch.randperm(len(labels)).tensor_split([held * bool(self.stop_accuracy)])
        steps = self._steps(len(rows))
        optimiser = self._optimiser(network)
        batches = _batches(rows, self.batch_size)
        for step in scheduled_steps(optimiser, steps, "training", self._rate_share):
            batch, ends_epoch = next(batches)
            step.descend(self.loss(network.train()(read(batch)), labels[batch]))
            self.constrain(network)
            if self.stop_accuracy and (ends_epoch or step.number == steps - 1):
                accuracy = self._accuracy(network.eval(), read, held_out, labels)
                if accuracy >= self.stop_accuracy:
                    break
                if step.number == steps - 1:
                    shortfall = f"source training ended at {accuracy:.1f}%, below `stop_accuracy`"
                    warnings.warn(shortfall, stacklevel=2)
        optimiser.zero_grad()
        if not all(weights.isfinite().all() for weights in network.parameters()):
            raise ob.InputError("source training diverged: lower the backbone's `learning_rate`")

    def _steps(self, rows: int) -> int:
        epochs = self.epochs or (_EPOCHS_TO_REACH_ACCURACY if self.stop_accuracy else 0)
        return self.steps or epochs * math.ceil(rows / self.batch_size) or self.default_steps

    def _rate_share(self, step: Step) -> float:
        if self.schedule == "constant" or self.stop_accuracy:
            return 1
        warmth = min(1, 0.1 + 0.9 * step.number / step.total / _WARM_UP_SHARE)
        return warmth * cosine_decay(step)

    def _optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        if self.optimiser == "sgd":
            return torch.optim.SGD(network.parameters(), self.learning_rate, momentum=0.9)
        return torch.optim.Adam(network.parameters(), self.learning_rate, fused=True)

    def _reader(self, model: ob.SourceModel, inputs: ob.Inputs) -> Reader:
        """Decode a small set once and keep it on the device; read any other batch by batch."""
        values = len(inputs) * inputs.take(slice(1)).read(model.image_format).numel()
        too_large = values > bytes_to_keep(model.device)
        if too_large or self._steps(len(inputs)) * self.batch_size < len(inputs):
            return lambda positions: model.read(inputs.take(positions))
        kept = inputs.read(model.image_format).to(model.device)
        return lambda positions: model.prepare(kept[positions])

    @torch.no_grad()
    def _accuracy(self, network: nn.Module, read: Reader, rows: Tensor, labels: Tensor) -> float:
        guesses = [network(read(batch)).argmax(dim=1) for batch in rows.split(self.batch_size)]
        return 100 * int((torch.cat(guesses) == labels[rows]).sum()) / max(len(rows), 1)


def _batches(rows: Tensor, size: int) -> Iterator[tuple[Tensor, bool]]:
    """Endless shuffled batches, and whether each ends an epoch."""
    # The last batch wraps round, since batch norm is noisy on a few rows and fails on one.
    offsets = torch.arange(min(size, max(len(rows), 2)))
    while True:
        order = rows[torch.randperm(len(rows))]
        for start in range(0, len(rows), size):
            yield order[(start + offsets) % len(rows)], start + size >= len(rows)
