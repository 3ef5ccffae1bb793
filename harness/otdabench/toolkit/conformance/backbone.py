"""The checks of a backbone."""

import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from otdabench.api.backbone import Backbone
from otdabench.api.dataset import Split
from otdabench.api.inputs import Arrays, Pictures
from otdabench.api.model import SourceModel
from otdabench.errors import ContractError, InputError, Skip
from otdabench.toolkit.conformance.checks import (
    CLASSES,
    SCALES,
    Checks,
    all_close,
    clusters,
    image_split,
    require_unchanged,
    seed_everything,
)
from otdabench.toolkit.episodes import labelled_rows_of

_ROWS = 30
_SIDE = 16
# Loose enough for a network that runs in bfloat16.
_ROUNDING = 0.05


def _vectors(scale: float = 1.0) -> Split:
    """One feature is constant, as in most real data."""
    labels = np.arange(_ROWS) % CLASSES
    return Split(Arrays(clusters(labels, 6, seed=0) * (np.arange(6) > 0) * scale), labels)


def _sorts() -> dict[str, Split]:
    return {
        "feature vectors": _vectors(),
        "grey images": image_split(_ROWS, 0, (_SIDE, _SIDE)),
        "colour images": image_split(_ROWS, 0, (_SIDE, _SIDE, 3)),
    }


def _pictures(folder: Path) -> Split:
    images = image_split(_ROWS, 0, (_SIDE, 2 * _SIDE, 3))
    paths = [folder / f"{row}.png" for row in range(_ROWS)]
    for path, image in zip(paths, images.inputs.read().permute(0, 2, 3, 1).numpy(), strict=True):
        Image.fromarray(image).save(path)
    return Split(Pictures(paths), images.labels)


class BackboneChecks(Checks[Backbone]):
    def __init__(self, plugin: Backbone, device: torch.device) -> None:
        super().__init__(plugin, device)
        self._models: dict[str, SourceModel] = {}

    def checks(self) -> list[Callable[[], None]]:
        return [
            self.shapes,
            self.gradients,
            self.independent_rows,
            self.saved_state,
            self.determinism,
            self.inputs_unchanged,
            self.extreme_scales,
            self.devices,
        ]

    def shapes(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for sort, source in (_sorts() | {"picture files": _pictures(Path(folder))}).items():
                with self.case(sort, may_decline=True):
                    _outputs(self._trained_once(sort, source), source)

    def gradients(self) -> None:
        with self.case("a trained model"):
            features = _outputs(self._model, self._source)[0].requires_grad_()
            logits = self._model.logits(features.clone())
            if not logits.requires_grad:
                raise ContractError(
                    "the logits have no gradient in the features, which generators follow: keep "
                    "`detach`, `no_grad` and NumPy out of the head"
                )
            if not torch.autograd.grad(logits[:, 0].sum(), features)[0].isfinite().all():
                raise ContractError("the logits' gradient is not finite: guard roots and divisions")

    def independent_rows(self) -> None:
        with self.case("a row among others, and then among copies of itself"):
            source = self._source
            copies = Split(source.inputs.take(np.zeros(_ROWS, np.int64)), source.labels)
            first, second = (_outputs(self._model, rows) for rows in (source, copies))
            if not all_close([each[0] for each in first], [each[0] for each in second], _ROUNDING):
                raise ContractError(
                    "its features or logits differ, so they cannot be cached: in evaluation mode "
                    "use stored statistics, not the batch's, and no noise"
                )

    def saved_state(self) -> None:
        with self.case("the weights loaded into a new model, as from the cache"):
            expected = _outputs(self._model, self._source)
            restored = self._built(self._source)
            try:
                restored.load_state_dict(self._model.state_dict())
                same = all_close(expected, _outputs(restored.eval(), self._source), 1e-4)
            except RuntimeError:
                same = False
            if not same:
                raise ContractError(
                    "it is not the trained model: make every layer in `build`, and keep all that "
                    "`fit` learns in parameters or `register_buffer`"
                )

    def determinism(self) -> None:
        source = self._source
        self.require_repeatable(lambda: _outputs(self._trained(source), source))

    def inputs_unchanged(self) -> None:
        with self.case("a source to fit"):
            model = self._built(self._source)
            rows = labelled_rows_of(model, self._source)
            given = {"source.features": rows.features, "source.labels": rows.labels}
            before = {name: tensor.clone() for name, tensor in given.items()}
            self.plugin.fit(model, rows)
            features = _outputs(model.eval(), self._source)[0]
            given["the head's input"], before["the head's input"] = features, features.clone()
            model.logits(features)
            require_unchanged(before, given, "`.clone()` it, or drop `inplace=True`")

    def extreme_scales(self) -> None:
        blank = Split(Arrays(np.zeros((_ROWS, _SIDE, _SIDE), np.uint8)), self._source.labels)
        sources = {f"features times {scale:g}": _vectors(scale) for scale in SCALES}
        for situation, source in (sources | {"blank images": blank}).items():
            with self.case(situation, may_decline=True):
                _outputs(self._trained(source), source)

    def devices(self) -> None:
        source = self._source
        self.on_a_gpu(lambda: _outputs(self._trained(source), source))

    @cached_property
    def _usual(self) -> tuple[Split, SourceModel]:
        """The first sort of rows that the backbone takes, and a model that is trained on them."""
        for sort, source in _sorts().items():
            try:
                return source, self._trained_once(sort, source)
            except (Skip, InputError) as reason:
                refusal = str(reason)
        raise Skip(refusal)

    @property
    def _source(self) -> Split:
        return self._usual[0]

    @property
    def _model(self) -> SourceModel:
        return self._usual[1]

    def _built(self, source: Split) -> SourceModel:
        seed_everything(self.plugin.seed)
        return self.plugin.create(source.inputs.shape, CLASSES).to(self.device)

    def _trained_once(self, sort: str, source: Split) -> SourceModel:
        if sort not in self._models:
            self._models[sort] = self._trained(source)
        return self._models[sort]

    def _trained(self, source: Split) -> SourceModel:
        model = self._built(source)
        self.plugin.fit(model, labelled_rows_of(model, source))
        return model.requires_grad_(False).eval()


@torch.no_grad()
def _outputs(model: SourceModel, source: Split) -> list[Tensor]:
    features = model.features(model.read(source.inputs)).float()
    if features.ndim != 2 or len(features) != _ROWS:
        raise ContractError(
            f"the features have shape {tuple(features.shape)}, not rows × dimensions: end the "
            "encoder with `nn.Flatten()`"
        )
    logits = model.logits(features.clone())
    if logits.shape != (_ROWS, CLASSES):
        raise ContractError(
            f"the logits have shape {tuple(logits.shape)}, not {(_ROWS, CLASSES)}: give the head "
            "`classes` outputs"
        )
    if not (features.isfinite().all() and logits.isfinite().all()):
        raise ContractError(
            "the features or logits are NaN or infinite: standardise the input, with a floor under "
            "the deviation, or take smaller steps"
        )
    return [features, logits]
