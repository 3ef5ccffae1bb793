"""The source model: trained once, kept in the cache, and guarded against changes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from otdabench.api.backbone import Backbone
from otdabench.api.devices import precision
from otdabench.api.inputs import Inputs
from otdabench.api.model import SourceModel
from otdabench.errors import ContractError, InputError
from otdabench.hashing import digest
from otdabench.isolation import GLOBAL_HOOKS, Warnings, start_afresh
from otdabench.results.records import Stage
from otdabench.runner.cache import Cache, CacheFile, arrays_digest
from otdabench.runner.domains import Table
from otdabench.runner.features import Encoder, FeatureTable, RowLoader
from otdabench.runner.stopwatch import Stopwatch

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


class CacheKeys(NamedTuple):
    features: str = ""
    """Covers the backbone's code and options, the libraries and the kind of device."""

    model: str = ""
    """Covers the source's rows, the classes and the seed too."""

    normalised: str = ""
    """Covers the normalisation and its head too."""

    title: str = ""


@dataclass(frozen=True)
class Training:
    """What is known of a source model beside its weights."""

    weights: str
    """Their digest."""

    stage: Stage
    warnings: list[str]


def source_model(
    backbone: Backbone,
    source: Table,
    target: Inputs,
    classes: int,
    device: torch.device,
    cache: Cache,
    keys: CacheKeys,
) -> tuple[SourceModel, Training]:
    """The frozen model, from the cache if it is there."""
    start_afresh(backbone.seed, device)
    model = backbone.create(source.inputs.shape, classes).to(device)
    shapes = [tuple(model.read(each.take(slice(1))).shape[1:]) for each in (source.inputs, target)]
    if shapes[0] != shapes[1]:
        raise InputError(
            f"source rows have shape {shapes[0]}, but target rows {shapes[1]}: "
            "set the backbone's `image_size`"
        )
    file = cache.file("models", keys.model)
    if (training := load_model(file, model)) is None:
        with cache.lock("models", keys.model):
            training = load_model(file, model) or _train(backbone, model, source, cache, keys)
    return model.requires_grad_(False).eval(), training


def _train(
    backbone: Backbone, model: SourceModel, source: Table, cache: Cache, keys: CacheKeys
) -> Training:
    def table() -> FeatureTable:  # A new one each time, since `fit` may change the encoder.
        return FeatureTable(encoder_of(model, cache, keys), source.inputs, source.digests)

    warnings, stopwatch = Warnings(), Stopwatch(model.device)
    loader = RowLoader(model.device, stopwatch, torch.get_num_threads())
    with warnings.recording(), stopwatch.stage("train"):
        backbone.fit(model, loader.labelled(table, source, domains=source.origins))
    if not all(tensor.isfinite().all() for tensor in model.parameters()):
        raise ContractError("the source model's training diverged to NaN or infinite weights")
    stage = stopwatch.stages["train"]
    stage = stage.model_copy(update={"seconds": stage.seconds + loader.feature_seconds})
    return save_model(cache.file("models", keys.model), model, keys.title, stage, warnings.messages)


def encoder_of(model: SourceModel, cache: Cache, keys: CacheKeys) -> Encoder:
    """An encoder without weights gets no key: computing its features is as quick as reading."""
    state = _state_of(model.encoder) if cache.folder else {}
    recipe = keys.features, precision(model.device), repr(model.image_format)
    return Encoder(model, cache, digest(recipe, arrays_digest(state)) if state else None)


def save_model(
    file: CacheFile, model: SourceModel, title: str, stage: Stage, warnings: list[str]
) -> Training:
    state = _state_of(model)
    file.write(state, {"title": title, "stage": stage.model_dump(), "warnings": warnings})
    return Training(arrays_digest(state), stage, warnings)


def load_model(file: CacheFile, model: SourceModel) -> Training | None:
    """Give `model` its cached weights, if there are any."""
    if (found := file.read()) is None:
        return None
    state, facts = found
    model.load_state_dict(
        {
            name: torch.from_numpy(state[name]).view(like.dtype).reshape(like.shape)
            for name, like in model.state_dict().items()
            if like.numel()
        },
        strict=False,
    )
    return Training(facts["content"], Stage(**facts["stage"]), facts["warnings"])


def _state_of(module: nn.Module) -> dict[str, NDArray[np.uint8]]:
    """Each tensor's bytes, so that any dtype can be stored and digested."""
    return {
        name: tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
        for name, tensor in module.state_dict().items()
        if tensor.numel()
    }


class ModelGuard:
    """Notices when a plugin has changed the shared model's weights, modes, layers or hooks."""

    def __init__(self, model: SourceModel) -> None:
        self._model = model
        self._structure, tensors = self._inspect()
        self._values = [tensor.clone() for tensor in tensors]

    def check(self) -> None:
        if self.is_changed():
            raise ContractError(
                "the shared source model was changed, or a hook was left on it; work on "
                "`model.copy()`"
            )

    def is_changed(self) -> bool:
        structure, tensors = self._inspect()
        return structure != self._structure or not all(map(torch.equal, tensors, self._values))

    def _inspect(self) -> tuple[list[object], list[Tensor]]:
        """Values are compared bit by bit, since a write through `.data` leaves no other mark."""
        structure: list[object] = [self._model.image_format, *map(tuple, GLOBAL_HOOKS)]
        tensors = []
        for module in self._model.modules():
            own = vars(module)
            structure += [module, module.training, module.extra_repr()]
            structure += [tuple(own[name]) for name in _HOOKS]
            structure += [name for name in own if hasattr(type(module), name)]  # Replaced methods.
            for tensor in (*module._parameters.values(), *module._buffers.values()):
                if tensor is not None:
                    structure += [tensor.requires_grad, tensor.dtype, tensor.device]
                    is_float32 = tensor.dtype == torch.float32
                    tensors.append(
                        tensor.detach().view(torch.int32) if is_float32 else tensor.detach()
                    )
        return structure, tensors
