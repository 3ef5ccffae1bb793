"""Contrastive adaptation."""

import warnings

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import otdabench as ob
from otdabench.toolkit.training import DeepBaseline, Run
from otdabench.toolkit.training_losses import cross_entropy
from otdabench.toolkit.training_network import Network
from otdabench_plugins.baselines.centroids import class_centres
from otdabench_plugins.baselines.kernels import multi_kernel, squared_distances

_SETTLED = 0.005
_MAX_ITERATIONS = 100
_SOURCE_ROWS_A_CENTRE = 256
_ROWS_TO_CHECK = 256


def cluster(points: Tensor, start: Tensor) -> tuple[Tensor, Tensor]:
    """Spherical k-means from the centres `start`: each point's class and distance ½(1 − cos)."""
    from scipy.optimize import linear_sum_assignment

    centres = start
    for _ in range(_MAX_ITERATIONS):
        moved = class_centres(points, (points @ centres.T).argmax(dim=1), len(start))
        moved, before = moved.where(moved.any(dim=1, keepdim=True), start), centres
        centres = moved
        if (1 - (centres * before).sum(dim=1)).mean() / 2 < _SETTLED:
            break
    _, matched = linear_sum_assignment((start @ centres.T).cpu().numpy(), maximize=True)
    cosines, labels = (points @ centres[matched].T).max(dim=1)
    return labels, (1 - cosines) / 2


def class_discrepancies(source: Tensor, target: Tensor) -> Tensor:
    """The biased squared MMD between each source class and each target class, both C×R×D."""
    classes, rows, _ = source.shape
    distances = squared_distances(torch.cat([source, target]).flatten(0, 1))
    blocks = distances.view(2, classes, rows, 2, classes, rows).permute(0, 3, 1, 4, 2, 5)
    within_source = blocks[0, 0].diagonal().movedim(-1, 0)[:, None]
    within_target = blocks[1, 1].diagonal().movedim(-1, 0)[None]
    pairs = torch.stack(torch.broadcast_tensors(within_source, within_target, blocks[0, 1]))
    sums = pairs.sum(dim=(3, 4), keepdim=True)
    scale = (sums[0] + sums[1] + 2 * sums[2]) / (2 * rows * (2 * rows - 1))
    means = multi_kernel(pairs, scale.clamp(min=1e-5)).mean(dim=(3, 4))
    return means[0] + means[1] - 2 * means[2]


def contrast(discrepancies: Tensor, classes: int) -> Tensor:
    """Within classes less between classes. `classes` counts the dataset's, not the batch's."""
    within = discrepancies.diagonal().sum()
    return within / classes - (discrepancies.sum() - within) / max(classes * (classes - 1), 1)


class Can(DeepBaseline):
    """CAN (Kang et al., 2019): clusters the target, and draws each class to its source class."""

    name = "can"
    version = 1

    weight: NonNegativeFloat = 0.3
    """The weight of the contrastive discrepancy."""

    rounds: PositiveInt = 10
    """How often the target is clustered."""

    radius: float = Field(1.0, gt=0, le=1)
    """Rows further from their centre than this, as ½(1 − cos), are left out; 1 keeps all."""

    batch_classes: PositiveInt = 10
    """Classes drawn each step."""

    class_rows: PositiveInt = 3
    """Rows drawn from each of those classes in each domain. Smaller clusters are left out."""

    def train(self, run: Run) -> Network:
        network = run.network()
        for step in run.steps(network):
            if step.starts_round(self.rounds):
                members = self.members(run, network)
            batches = [run.source.draw(), run.labelled.draw()]
            drawn = [members[i] for i in torch.randperm(len(members))[: self.batch_classes]]
            for side, feed in enumerate([run.source, run.target] if drawn else []):
                batches.append(feed.take(torch.cat([self._some(pair[side]) for pair in drawn])))
            source, labelled, *by_class = network(*batches)
            loss = cross_entropy(source, labelled)
            if drawn:
                shape = len(drawn), self.class_rows, -1
                discrepancies = class_discrepancies(*(o.features.view(shape) for o in by_class))
                discrepancies += class_discrepancies(
                    *(o.probabilities.view(shape) for o in by_class)
                )
                loss = loss + self.weight * contrast(discrepancies, run.classes)
            step.descend(loss)
        # The bandwidths shrink with the classes' spread, so tight classes can throw the head off.
        fit = run.evaluate(network, run.source, torch.randperm(len(run.source))[:_ROWS_TO_CHECK])
        if (right := float((fit.logits.argmax(dim=1) == fit.labels).float().mean())) < 0.5:
            message = f"can ends with only {right:.0%} of the source right: lower its `weight`"
            warnings.warn(message, ob.Unconverged, stacklevel=2)
        return network

    def members(self, run: Run, network: Network) -> list[tuple[Tensor, Tensor]]:
        """The source and target rows of each class that has enough in its cluster."""
        source_rows = _by_class(run.source.labels, run.classes)
        sample = [rows[torch.randperm(len(rows))[:_SOURCE_ROWS_A_CENTRE]] for rows in source_rows]
        source = run.evaluate(network, run.source, torch.cat(sample))
        start = class_centres(F.normalize(source.features), source.labels, run.classes)
        labels, distances = cluster(F.normalize(run.evaluate(network, run.target).features), start)
        target_rows = _by_class(labels.where(distances <= self.radius, -1), run.classes)
        pairs = zip(source_rows, target_rows, strict=True)
        return [pair for pair in pairs if len(pair[0]) and len(pair[1]) >= self.class_rows]

    def _some(self, rows: Tensor) -> Tensor:
        return rows[torch.randperm(max(len(rows), self.class_rows))[: self.class_rows] % len(rows)]


def _by_class(labels: Tensor, classes: int) -> list[Tensor]:
    labels = labels.cpu()
    return [(labels == label).nonzero().flatten() for label in range(classes)]
