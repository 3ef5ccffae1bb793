"""Episodes made by hand, for trying and testing a plugin without a suite."""

import numpy as np
import torch
from torch import Tensor

from otdabench.api.backbone import Backbone
from otdabench.api.dataset import Split
from otdabench.api.episode import Episode
from otdabench.api.inputs import Inputs
from otdabench.api.model import SourceModel
from otdabench.api.rows import LabelledRows, Numbers, Pool, Rows


def rows_of(model: SourceModel, inputs: Inputs) -> Rows:
    """Rows whose features come straight from `model`."""
    return Rows(_pool(model, inputs), np.arange(len(inputs)))


def labelled_rows_of(model: SourceModel, split: Split) -> LabelledRows:
    labels = torch.tensor(split.labels, device=model.device)
    return LabelledRows(_pool(model, split.inputs), np.arange(len(labels)), labels)


def train_model(backbone: Backbone, source: Split, device: str = "cpu") -> SourceModel:
    """A frozen source model, as plugins are handed one."""
    torch.manual_seed(backbone.seed)
    model = backbone.create(source.inputs.shape, int(source.labels.max()) + 1).to(device)
    backbone.fit(model, labelled_rows_of(model, source))
    return model.requires_grad_(False).eval()


def episode_of(
    model: SourceModel, source: Split, labelled: Split, unlabelled: Inputs, seed: int = 0
) -> Episode:
    return Episode(
        model=model,
        source=labelled_rows_of(model, source),
        labelled=labelled_rows_of(model, labelled),
        unlabelled=rows_of(model, unlabelled),
        classes=int(source.labels.max()) + 1,
        seed=seed,
    )


def _pool(model: SourceModel, inputs: Inputs) -> Pool:
    def features(numbers: Numbers) -> Tensor:
        return model.encode(inputs.take(numbers))

    return Pool(inputs.take, features)
