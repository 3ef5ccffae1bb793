"""From a method and an episode to a classifier. Runs, the conformance kit and `Adapter` use it."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor

from otdabench.api.baseline import Baseline, Classifier
from otdabench.api.checks import checked_anchors, checked_classifier, checked_predictions
from otdabench.api.episode import Episode
from otdabench.api.generator import Anchors, Generator
from otdabench.api.rows import Rows
from otdabench.api.solver import Solver
from otdabench.errors import ContractError, Skip
from otdabench.hashing import derive_seed
from otdabench.isolation import start_afresh
from otdabench.transport.solving import Coupling, couple
from otdabench.unknown_rule import unknown_rule

Method = Baseline | tuple[Generator, Solver]
Timer = Callable[[str], AbstractContextManager[object]]
"""Given a stage's name, it times the block."""


@dataclass(frozen=True)
class Fitted:
    """A method that has been fitted to an episode."""

    episode: Episode
    classifier: Classifier | None = None
    """A baseline's. A generator with a solver has a `coupling` in its place."""

    coupling: Coupling | None = None
    is_unknown: Callable[[Rows], Tensor] | None = None
    """In an open label space, the rule for a method that cannot answer "unknown"."""

    def predict(self, rows: Rows, stage: Timer = nullcontext) -> tuple[Tensor, Tensor | None]:
        """Each row's class, and the classes' probabilities if the method gives them."""
        episode = self.episode
        if self.classifier is not None:
            with stage("classify"):
                answers = self.classifier(rows)
            may_reject = episode.label_space == "open" and not self.is_unknown
            labels, probabilities = checked_predictions(
                answers, len(rows), episode.classes + may_reject
            )
        else:
            moved = self.move(rows, stage)
            with stage("classify"), torch.no_grad():
                logits = episode.model.logits(moved)
                labels, probabilities = logits.argmax(dim=1), logits.softmax(dim=1)
            if logits.isnan().any():
                raise ContractError("the solver's map must move each row to one finite point")
        if self.is_unknown:
            return labels.masked_fill(
                self.is_unknown(rows).to(labels.device), episode.classes
            ), None
        return labels, probabilities

    def move(self, rows: Rows, stage: Timer = nullcontext) -> Tensor:
        """Where the transport takes the rows' features."""
        assert self.coupling
        moved: Tensor = self.coupling.mapped[: len(rows)]
        if rows is not self.episode.unlabelled:
            features = rows.features
            with stage("solve"):
                moved = self.coupling.move(features)
        return moved


def uses_labels(method: Method) -> bool:
    return any(part.uses_labels for part in (method if isinstance(method, tuple) else [method]))


def fit(
    method: Method, episode: Episode, stage: Timer = nullcontext, anchors: Anchors | None = None
) -> Fitted:
    """Fit a method. A caller that has its generator's `anchors` already may pass them."""
    is_unknown = None
    if episode.label_space == "open" and (isinstance(method, tuple) or not method.answers_unknown):
        is_unknown = unknown_rule(episode)
    if not isinstance(method, tuple):
        start_afresh(derive_seed("baseline", episode.seed), episode.device)
        with stage("fit"):
            return Fitted(episode, checked_classifier(method.fit(episode)), is_unknown=is_unknown)
    generator, solver = method
    anchors = copy.deepcopy(anchors) if anchors else generate(generator, episode, stage)
    unlabelled, labelled = episode.unlabelled, episode.labelled
    if not len(unlabelled) + len(labelled):
        raise Skip("there are no rows to fit a map on: this evaluation needs 1 shot or more")
    rows = torch.cat([unlabelled.features, labelled.features])
    labels = torch.cat([labelled.labels.new_zeros(len(unlabelled)), labelled.labels])
    known = torch.arange(len(rows), device=rows.device) >= len(unlabelled)
    start_afresh(derive_seed("solver", episode.seed), episode.device)
    with stage("solve"):
        coupling = couple(solver, rows, anchors, labels, known)
    return Fitted(episode, coupling=coupling, is_unknown=is_unknown)


def generate(generator: Generator, episode: Episode, stage: Timer = nullcontext) -> Anchors:
    start_afresh(derive_seed("generator", episode.seed), episode.device)
    with stage("generate"):
        anchors = generator.generate(episode)
    dimensions = episode.source.take(slice(1)).features.shape[1]
    return checked_anchors(anchors, dimensions, episode.classes, episode.device)
