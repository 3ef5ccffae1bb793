"""The checks of a generator and of a baseline, which both work on an episode."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor, nn

from otdabench import fitting
from otdabench.api.baseline import Baseline
from otdabench.api.dataset import Split
from otdabench.api.episode import Episode
from otdabench.api.generator import Anchors, Generator
from otdabench.api.inputs import ImageFormat
from otdabench.api.model import SourceModel
from otdabench.api.rows import Rows
from otdabench.errors import ContractError, Skip
from otdabench.toolkit.conformance.checks import (
    CLASSES,
    SCALES,
    Checks,
    image_split,
    require_unchanged,
)
from otdabench.toolkit.episodes import episode_of, rows_of

M = TypeVar("M", Generator, Baseline)

_SIDE = 8
_DIMENSIONS = 12
_SHIFT = 1.5


@dataclass(frozen=True)
class _Setting:
    labelled: int = 9
    unlabelled: int = 21
    scale: float = 1.0
    """Of the features."""

    confidence: float = 1.0
    """Scales the logits."""


def _images(rows: int, seed: int, shift: float = _SHIFT) -> Split:
    return image_split(rows, seed, (_SIDE, _SIDE, 3), shift)


def _untrained() -> SourceModel:
    encoder = nn.Sequential(nn.Flatten(), nn.Linear(3 * _SIDE**2, _DIMENSIONS), nn.ReLU())
    model = SourceModel(encoder, nn.Linear(_DIMENSIONS, CLASSES), ImageFormat(_SIDE))
    model.rebuild = _untrained
    return model


@torch.no_grad()
def _source_model(source: Split, setting: _Setting) -> SourceModel:
    """Random features, one of them dead as after any ReLU, under a nearest-mean head."""
    model = _untrained()
    weight, bias, head_weight, head_bias = model.parameters()
    weight.normal_(std=0.5, generator=torch.Generator().manual_seed(0))
    weight[0] = 0
    bias.copy_(-weight.sum(dim=1) / 2)
    features = model.encode(source.inputs)
    means = torch.stack([features[label::CLASSES].mean(dim=0) for label in range(CLASSES)])
    head_weight.copy_(means * setting.confidence / setting.scale)
    head_bias.copy_(-means.square().sum(dim=1) / 2 * setting.confidence)
    weight.mul_(setting.scale)
    bias.mul_(setting.scale)
    return model.requires_grad_(False).eval()


def _tensors(episode: Episode) -> dict[str, Tensor]:
    model = episode.model
    return {
        "episode.source.features": episode.source.features,
        "episode.source.labels": episode.source.labels,
        "episode.labelled.features": episode.labelled.features,
        "episode.labelled.labels": episode.labelled.labels,
        "episode.unlabelled.features": episode.unlabelled.features,
        **{f"model.{name}": tensor for name, tensor in model.state_dict(keep_vars=True).items()},
    }


class _MethodChecks(Checks[M]):
    @abstractmethod
    def _outputs(self, episode: Episode) -> list[Tensor]:
        """Run the plugin, and check what it returns."""

    def shapes(self) -> None:
        with self.case("3 shots"):
            self._outputs(self._episode(_Setting()))
        for situation, setting in {
            "1 shot": _Setting(labelled=CLASSES),
            "0 shots": _Setting(labelled=0),
            "a class that has no labelled row": _Setting(labelled=CLASSES - 1),
            "no unlabelled rows": _Setting(unlabelled=0),
        }.items():
            with self.case(situation, may_decline=True):
                self._outputs(self._episode(setting))

    def determinism(self) -> None:
        self.require_repeatable(lambda: self._outputs(self._episode(_Setting())))

    def inputs_unchanged(self) -> None:
        with self.case("3 shots"):
            episode = self._episode(_Setting())
            model = episode.model
            before = {name: tensor.clone() for name, tensor in _tensors(episode).items()}
            self._outputs(episode)
            cure = "`.clone()` a tensor before working in place, and train `episode.model.copy()`"
            require_unchanged(before, _tensors(episode), cure)
            training = any(module.training for module in model.modules())
            if training or any(tensor.requires_grad for tensor in model.parameters()):
                raise ContractError("the shared model was unfrozen: train `episode.model.copy()`")

    def extreme_scales(self) -> None:
        settings = {f"features times {scale:g}": _Setting(scale=scale) for scale in SCALES}
        settings["logits so large that softmax saturates"] = _Setting(confidence=1e4)
        for situation, setting in settings.items():
            with self.case(situation, may_decline=True):
                self._outputs(self._episode(setting))

    def devices(self) -> None:
        self.on_a_gpu(lambda: self._outputs(self._episode(_Setting())))

    def _episode(self, setting: _Setting) -> Episode:
        source = _images(30, seed=0, shift=0)
        model = _source_model(source, setting).to(self.device)
        labelled = _images(setting.labelled if self.plugin.uses_labels else 0, seed=1)
        return episode_of(model, source, labelled, _images(setting.unlabelled, seed=2).inputs)


class GeneratorChecks(_MethodChecks[Generator]):
    def checks(self) -> list[Callable[[], None]]:
        return [
            self.shapes,
            self.origins,
            self.determinism,
            self.inputs_unchanged,
            self.extreme_scales,
            self.devices,
        ]

    def origins(self) -> None:
        with self.case("3 shots"):
            anchors = self._anchors(self._episode(_Setting()))
            if anchors.origins is None:
                raise Skip("it gives no `origins`, so its fiction is not measured")
            episode = self._episode(_Setting())
            rows = torch.cat([episode.labelled.features, episode.unlabelled.features])
            gaps, nearest = (anchors.origins[:, None] - rows).norm(dim=2).min(dim=1)
            if gaps.max() > 1e-4 * rows.norm(dim=1).max():
                raise ContractError(
                    "`origins` are not the target's rows: give the features as they were before "
                    "any step, or leave `origins` out"
                )
            labelled = nearest < len(episode.labelled)
            if (anchors.labels[labelled] != episode.labelled.labels[nearest[labelled]]).any():
                raise ContractError(
                    "an anchor's label is not that of the labelled row that it came from: keep "
                    "`points`, `labels` and `origins` in one order"
                )

    def _anchors(self, episode: Episode) -> Anchors:
        return fitting.generate(self.plugin, episode)

    def _outputs(self, episode: Episode) -> list[Tensor]:
        anchors = self._anchors(episode)
        return [anchors.points, anchors.labels, *([] if anchors.mass is None else [anchors.mass])]


class BaselineChecks(_MethodChecks[Baseline]):
    def checks(self) -> list[Callable[[], None]]:
        return [
            self.shapes,
            self.new_rows,
            self.determinism,
            self.inputs_unchanged,
            self.extreme_scales,
            self.devices,
        ]

    def new_rows(self) -> None:
        for situation, count in {"rows that were not fitted": 5, "a single new row": 1}.items():
            with self.case(situation, may_decline=True):
                episode = self._episode(_Setting())
                self._predictions(episode, _new_rows(episode, count))

    def _outputs(self, episode: Episode) -> list[Tensor]:
        scored = episode.unlabelled if len(episode.unlabelled) else _new_rows(episode, 5)
        return [self._predictions(episode, scored)]

    def _predictions(self, episode: Episode, scored: Rows) -> Tensor:
        return fitting.fit(self.plugin, episode).predict(scored)[0]


def _new_rows(episode: Episode, count: int) -> Rows:
    return rows_of(episode.model, _images(count, seed=3).inputs)
