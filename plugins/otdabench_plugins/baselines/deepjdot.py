"""Deep joint-distribution optimal transport."""

import itertools
from collections.abc import Iterator

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

import otdabench as ob
from otdabench.toolkit.exact import emd
from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_feeds import Batch, Feed
from otdabench.toolkit.training_losses import cross_entropy
from otdabench.toolkit.training_network import Network, Output


def balanced_batches(feed: Feed) -> Iterator[Batch]:
    """Endless batches of random rows, in which the classes take turns."""
    labels = feed.labels.cpu()
    order, sizes = labels.argsort(stable=True), labels.unique(return_counts=True)[1]
    starts = sizes.cumsum(dim=0) - sizes
    for first in itertools.count(step=feed.batch_size):
        classes = torch.arange(first, first + feed.batch_size) % len(sizes)
        draws = torch.randint(2**31, classes.shape, generator=feed.shuffler)
        yield feed.take(order[starts[classes] + draws % sizes[classes]])


class DeepJdot(DeepBaseline):
    """DeepJDOT (Damodaran et al., 2018): transport between batches, on features and labels."""

    name = "deepjdot"
    version = 1

    batch_size: int = Field(64, ge=2)
    """Rows a step from each domain. It should be at least the number of classes."""

    feature_weight: NonNegativeFloat = 0.001
    """α, the weight of the squared distance between two rows' features."""

    label_weight: NonNegativeFloat = 0.0001
    """λ, the weight of a target row's cross-entropy against a source row's label."""

    def train(self, run: Run) -> Network:
        network, sources = run.network(), balanced_batches(run.source)
        for step in run.steps(network):
            batches = next(sources), run.labelled.draw(), run.target.draw()
            source, labelled, target = network(*batches)
            step.descend(cross_entropy(source, labelled) + self.transport_cost(source, target))
        return network

    def transport_cost(self, source: Output, target: Output) -> Tensor:
        """The cost of the optimal plan. The plan is held fixed in the gradient."""
        cost = self.feature_weight * torch.cdist(source.features, target.features).square()
        cost = cost - self.label_weight * target.logits.log_softmax(dim=1).T[source.labels]
        if not cost.isfinite().all():
            raise ob.InputError(f"{self.name} diverged; lower its `learning_rate`")
        rows, columns = (cost.new_full((size,), 1 / size) for size in cost.shape)
        plan: Tensor = emd(cost.detach(), rows, columns).or_warn().plan
        return (plan.to_dense().to(cost) * cost).sum()
