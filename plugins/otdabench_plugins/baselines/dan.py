"""Alignment by maximum mean discrepancy."""

from typing import Literal

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_losses import cross_entropy
from otdabench.toolkit.training_network import Network, Output
from otdabench_plugins.baselines.kernels import multi_kernel, squared_distances


class Dan(DeepBaseline):
    """DAN (Long et al., 2015): minimises a multi-kernel MMD between the domains' features."""

    name = "dan"
    version = 1

    weight: NonNegativeFloat = 1.0
    """The weight that the discrepancy ramps up to."""

    estimator: Literal["quadratic", "linear"] = "quadratic"
    """`quadratic` uses all pairs of a batch; `linear` uses neighbours, and is noisier."""

    def train(self, run: Run) -> Network:
        network = run.network()
        for step in run.steps(network):
            source, labelled, target = network(*run.draw())
            transfer = self.weight * step.ramp * self.discrepancy(source, target)
            step.descend(cross_entropy(source, labelled) + transfer)
        return network

    def kernel(self, source: Output, target: Output) -> Tensor:
        """Between all rows of both batches."""
        distances = squared_distances(torch.cat([source.features, target.features]))
        return multi_kernel(distances, distances.mean())

    def discrepancy(self, source: Output, target: Output) -> Tensor:
        """An unbiased estimate of the squared MMD of two equal batches. It can be negative."""
        size, kernel = len(source.features), self.kernel(source, target)
        within, across = kernel[:size, :size] + kernel[size:, size:], kernel[:size, size:]
        if self.estimator == "linear":
            return (within - across - across.T).roll(-1, dims=1).diagonal().mean()
        return (within.sum() - within.diagonal().sum()) / (size * (size - 1)) - 2 * across.mean()
