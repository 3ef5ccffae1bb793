"""Few-shot classification by class means that optimal transport refines."""

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat
from torch import Tensor
from torch.nn import functional as F

import otdabench as ob
from otdabench.toolkit.entropic import sinkhorn


class PtMap(ob.Baseline):
    """PT-MAP (Hu et al., 2021): moves the labelled rows' class means by Sinkhorn assignments.

    It trains no network, uses no source row, and takes the target's classes to be equally large.
    A row that it was not fitted on goes to the nearest mean.
    """

    name = "pt-map"
    version = 1
    group = "Semi-supervised DA"

    power: PositiveFloat = 0.5
    """Features are raised to this. Negative ones keep their sign."""

    sharpness: PositiveFloat = 10.0
    """Multiplies the squared distances; the entropic regulariser is its inverse."""

    rate: float = Field(0.2, gt=0, le=1)
    """How far a round moves each mean towards its new estimate."""

    rounds: NonNegativeInt = 20
    """How often the means are moved."""

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        if not len(episode.labelled) or not len(episode.unlabelled):
            raise ob.Skip("pt-map needs both labelled and unlabelled target rows")
        classes: Tensor
        classes, labels = episode.labelled.labels.unique(return_inverse=True)
        known, unknown = self.transform(episode.labelled), self.transform(episode.unlabelled)
        centre = unknown.mean(dim=0)
        known, unknown = F.normalize(known - known.mean(dim=0)), F.normalize(unknown - centre)
        members = F.one_hot(labels).to(known).T
        sums, counts = members @ known, members.sum(dim=1, keepdim=True)
        means = sums / counts
        for _ in range(self.rounds):
            shares = self.assign(unknown, means).T
            estimates = (sums + shares @ unknown) / (counts + shares.sum(dim=1, keepdim=True))
            means = means.lerp(estimates, self.rate)

        unlabelled, count = episode.unlabelled, episode.classes

        def classify(rows: ob.Rows) -> Tensor:
            if rows is unlabelled:
                shares = self.assign(unknown, means)
            else:
                points = F.normalize(self.transform(rows) - centre)
                shares = (-self.sharpness * torch.cdist(points, means).square()).softmax(dim=1)
            return shares.new_zeros(len(rows), count).index_copy_(
                1, classes, F.normalize(shares, 1)
            )

        return classify

    def transform(self, rows: ob.Rows) -> Tensor:
        features = rows.features
        return F.normalize((features.abs() + 1e-6).pow(self.power).copysign(features))

    def assign(self, points: Tensor, means: Tensor) -> Tensor:
        """Each point's shares of the classes. They sum to 1, and all classes get the same total."""
        cost = torch.cdist(points, means).square()
        row_mass, class_mass = (cost.new_full((size,), 1 / size) for size in cost.shape)
        return sinkhorn(cost, row_mass, class_mass, 1 / self.sharpness).or_warn().plan * len(points)
