"""Alignment of the joint distribution of features and predictions."""

import torch
from pydantic import PositiveFloat
from torch import Tensor

from otdabench.toolkit.training_network import Output
from otdabench_plugins.baselines.dan import Dan
from otdabench_plugins.baselines.kernels import squared_distances


class Jan(Dan):
    """JAN (Long et al., 2017): DAN with its kernel multiplied by one on the predictions."""

    name = "jan"
    version = 1

    bandwidth: PositiveFloat = 1.68
    """The c of the predictions' kernel exp(−‖p − p′‖²/c)."""

    def kernel(self, source: Output, target: Output) -> Tensor:
        distances = squared_distances(torch.cat([source.probabilities, target.probabilities]))
        return super().kernel(source, target) * (-distances / self.bandwidth).exp()
