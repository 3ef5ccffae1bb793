"""Source models in the cache."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from otdabench.api.model import SourceModel
from otdabench.results.records import Stage
from otdabench.runner.cache.folder import CacheFile, arrays_digest


@dataclass(frozen=True)
class Training:
    """What is known of a source model beside its weights."""

    weights: str
    stage: Stage
    warnings: list[str]


def save_model(
    file: CacheFile, model: SourceModel, title: str, stage: Stage, warnings: list[str]
) -> Training:
    state = state_of(model)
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


def state_of(module: nn.Module) -> dict[str, NDArray[np.uint8]]:
    """Each tensor's bytes, so that any dtype can be stored and digested."""
    return {
        name: tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
        for name, tensor in module.state_dict().items()
        if tensor.numel()
    }
