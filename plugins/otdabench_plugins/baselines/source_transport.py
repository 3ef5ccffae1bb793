"""Optimal transport as it is usually practised."""

import copy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import otdabench as ob
from otdabench.toolkit.classifiers import HeadClassifier
from otdabench.toolkit.logistic import fit_logistic
from otdabench.toolkit.training_steps import cosine_decay, scheduled_steps
from otdabench_plugins.baselines.source_sample import MovesSource
from otdabench_plugins.solvers.emd import Emd

_STEPS, _BATCH, _RATE = 500, 128, 1e-3


class SourceTransport(MovesSource):
    """Move the source onto the target, and refit the head there (Courty et al. 2017).

    The labelled target rows mask the plan, and join the fit with as much weight as the source.
    """

    name = "source-transport"
    version = 2
    always_shown = ("solver",)

    solver: ob.Solver = Emd()
    """Any registered solver. Its group penalties are on the source's classes."""

    def fit(self, episode: ob.Episode) -> ob.Classifier:
        features, labels, weights = self._moved(self.sample(episode), episode)
        if shots := episode.labelled:
            features, labels = (
                torch.cat([features, shots.features]),
                torch.cat([labels, shots.labels]),
            )
            weights = torch.cat([weights, weights.new_full((len(shots),), 1 / len(shots))])
        weights = weights / weights.mean()
        head: nn.Module
        if isinstance(episode.model.head, nn.Linear):
            c = 1 / (self.penalty * features.numel())
            head = fit_logistic(features, labels, episode.classes, c, weights)
        else:
            head = _trained_copy(episode.model.head, features, labels, weights)
        return HeadClassifier(episode.model, head)

    def _moved(self, source: ob.LabelledRows, episode: ob.Episode) -> tuple[Tensor, Tensor, Tensor]:
        """The source's features in the target's domain, with labels, and masses that sum to 1."""
        target = torch.cat([episode.labelled.features, episode.unlabelled.features])
        labels = F.pad(episode.labelled.labels, (0, len(episode.unlabelled)))
        if not self.solver.map_only:
            known = torch.arange(len(target), device=target.device) < len(episode.labelled)
            anchors = ob.Anchors(source.features, source.labels)
            coupling = ob.couple(self.solver, target, anchors, labels, known)
            if coupling.transport.plan is not None:
                points, mass = coupling.pull_anchors()
                kept = mass > 1e-3 * mass.mean()  # An unbalanced plan may leave some rows behind.
                return points[kept], coupling.problem.anchor_labels.to(labels)[kept], mass[kept]
        # A map cannot be read backwards, so it is fitted from the source, without labels.
        anchors = ob.Anchors(target, torch.zeros_like(labels))
        known = torch.zeros_like(source.labels, dtype=torch.bool)
        points = ob.couple(self.solver, source.features, anchors, source.labels, known).mapped
        return points, source.labels, points.new_full((len(points),), 1 / len(points))


def _trained_copy(head: nn.Module, features: Tensor, labels: Tensor, weights: Tensor) -> nn.Module:
    head = copy.deepcopy(head).requires_grad_(True).train()
    optimiser = torch.optim.Adam(head.parameters(), _RATE)
    for step in scheduled_steps(optimiser, _STEPS, "refitting the head", cosine_decay):
        batch = weights.multinomial(_BATCH, replacement=True)
        step.descend(F.cross_entropy(head(features[batch]), labels[batch]))
    return head.requires_grad_(False).eval()
