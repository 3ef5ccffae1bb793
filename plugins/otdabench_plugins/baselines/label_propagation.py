"""Label propagation on a nearest-neighbour graph."""

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

import otdabench as ob
from otdabench.toolkit.graphs import RandomWalk
from otdabench.toolkit.logistic import fit_logistic
from otdabench_plugins.baselines.unit_rows import UnitRowBaseline


class LabelPropagation(UnitRowBaseline):
    """Harmonic label propagation (Zhu et al., 2003), with a linear probe as outside classifier.

    Labelled rows keep their labels. Every other row mixes its neighbours' scores with the probe's.
    """

    name = "label-propagation"
    version = 1

    neighbours: PositiveInt = 10
    """Each row's edges in the graph."""

    smoothing: float = Field(0.9, ge=0, le=1)
    """The share of a row's scores that comes from its neighbours'. The probe gives the rest."""

    iterations: PositiveInt = 100
    """How often scores are passed along the edges."""

    source_in_graph: bool = True
    """If false, the source's labels reach the target through the probe alone, which is quicker."""

    class_mass: bool = True
    """Rescale the classes' total scores to their shares of the source's rows."""

    c: PositiveFloat = 0.1
    """The inverse strength of the probe's penalty. It is fitted on both domains' labelled rows."""

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        rows, classes = self.unit_rows(episode), episode.classes
        known = torch.cat([rows.source, rows.labelled])
        labels = torch.cat([episode.source.labels, episode.labelled.labels])
        weights = torch.cat(
            [torch.ones_like(x[:, 0]) / len(x) for x in (rows.source, rows.labelled)]
        )
        probe = fit_logistic(known, labels, classes, self.c, weights / weights.mean())

        first = 0 if self.source_in_graph else len(rows.source)
        points, fixed = torch.cat([known[first:], rows.unlabelled]), len(known) - first
        if len(points) < 2:
            raise ob.Skip("label-propagation needs two rows or more in its graph")
        walk, smoothing = RandomWalk(points, self.neighbours), self.smoothing
        beliefs = probe(rows.unlabelled).softmax(dim=1)
        start = torch.cat([F.one_hot(labels[first:], classes).to(beliefs), beliefs])
        scores = walk.propagate(start, smoothing, self.iterations, fixed)

        scales = scores.new_ones(classes)
        if self.class_mass:
            sizes = episode.source.labels.bincount(minlength=classes)
            scales = (sizes + 1) / (scores[fixed:].sum(dim=0) + 1)
        unlabelled, prepare = episode.unlabelled, rows.prepare

        def classify(new: ob.Rows) -> Tensor:
            found = scores[fixed:]
            if new is not unlabelled:
                others = prepare(new.features)
                found = probe(others).softmax(dim=1).lerp(walk.step_from(others, scores), smoothing)
            return F.normalize(found * scales, p=1)

        return classify
