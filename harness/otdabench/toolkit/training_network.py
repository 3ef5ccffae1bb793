"""The network that a deep baseline trains."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.func import functional_call

from otdabench.api.scales import without_outliers
from otdabench.toolkit.training_feeds import Batch


@dataclass(frozen=True)
class Output:
    """What the network made of one batch, in float32."""

    features: Tensor
    """After the neck: what a method aligns."""

    logits: Tensor
    labels: Tensor
    index: Tensor

    @property
    def probabilities(self) -> Tensor:
        return self.logits.softmax(dim=1)


class Network(nn.Module):
    """An encoder, a neck and a head. The encoder chooses its precision; the rest is float32.

    The batches of one call are normalised together. With `per_domain`, each domain's batches are
    normalised apart, and the target keeps running statistics of its own.
    """

    def __init__(
        self, encoder: nn.Module, neck: nn.Module, head: nn.Module, *, per_domain: bool = False
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.neck = neck
        self.head = head
        self._per_domain = per_domain
        self._target_statistics: dict[nn.Module, dict[str, Tensor]] = {}

    def forward(self, *batches: Batch) -> list[Output]:
        """An output for each batch. Some batches may be empty."""
        passes: dict[bool, list[int]] = {}
        for number, batch in enumerate(batches):
            if len(batch.inputs):
                passes.setdefault(self._per_domain and not batch.from_source, []).append(number)
        results: dict[int, tuple[Tensor, Tensor]] = {}
        for as_target, numbers in passes.items():
            inputs = [batches[number].inputs for number in numbers]
            sizes = [len(part) for part in inputs]
            encoded = self._call(self.encoder, torch.cat(inputs), as_target)
            features = self._call(self.neck, encoded.float(), as_target)
            logits = self._call(self.head, features, as_target)
            parts = zip(features.split(sizes), logits.split(sizes), strict=True)
            results.update(zip(numbers, parts, strict=True))
        nothing = features[:0], logits[:0]
        return [
            Output(*results.get(number, nothing), batch.labels, batch.index)
            for number, batch in enumerate(batches)
        ]

    def for_target(self) -> nn.Sequential:
        """A copy that is a plain module from inputs to logits, with the target's statistics."""
        parts = self.encoder, self.neck, self.head
        plain = nn.Sequential(*map(copy.deepcopy, parts))
        for part, duplicate in zip(parts, plain, strict=True):
            for name, values in self._target_statistics.get(part, {}).items():
                duplicate.get_buffer(name).copy_(values)
        return plain.eval()

    def _call(self, part: nn.Module, inputs: Tensor, as_target: bool) -> Tensor:
        if as_target and self.training and part not in self._target_statistics:
            self._target_statistics[part] = {name: b.clone() for name, b in part.named_buffers()}
        statistics = self._target_statistics.get(part) if as_target else None
        outputs: Tensor = functional_call(part, statistics, inputs) if statistics else part(inputs)
        return outputs


class Standardise(nn.Module):
    """Centres features and gives them a mean variance of 1, so one rate suits any backbone."""

    mean: Tensor
    spread: Tensor

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        variances, mean = torch.var_mean(without_outliers(features), dim=0, correction=0)
        spread = variances.mean().sqrt()
        self.register_buffer("mean", mean)
        self.register_buffer("spread", spread.where(spread > 0, 1))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.spread
