"""One timed run of a method on a draw: a baseline, or a generator and then a solver."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor

from otdabench.api.baseline import Baseline
from otdabench.api.checks import checked_anchors, checked_classifier, checked_predictions
from otdabench.api.generator import Anchors, Generator
from otdabench.api.solver import Solver
from otdabench.errors import ContractError, Skip
from otdabench.results.records import Stage
from otdabench.runner.protocol.caught import CaughtWarnings, catching_warnings
from otdabench.runner.protocol.draw import PreparedDraw
from otdabench.suite.cells import Cell
from otdabench.transport.fiction import measure_fiction
from otdabench.transport.solving import couple


@dataclass(frozen=True)
class Outcome:
    predictions: Tensor
    labelled_rows: int
    stages: dict[str, Stage]
    feature_seconds: float
    warnings: CaughtWarnings
    metrics: dict[str, float]
    marginal_error: float | None = None
    iterations: int | None = None
    anchors: Anchors | None = None
    mapped: Tensor | None = None
    """Where the scored rows went."""


@dataclass(frozen=True)
class _Generated:
    """Anchors, with what each cell that uses them is charged."""

    anchors: Anchors
    stage: Stage
    metrics: dict[str, float]
    warnings: CaughtWarnings


class MethodRunner:
    """Runs the methods of one draw, which share its features and each generator's anchors."""

    def __init__(self, draw: PreparedDraw) -> None:
        self.draw = draw
        self._generated: dict[tuple[str, bool, int], _Generated] = {}
        self._features: dict[bool, tuple[Tensor, float]] = {}
        """What solvers are given copies of, and its cost, with and without the labelled rows."""

    def run(self, cell: Cell, repeat: int) -> Outcome:
        method = cell.method
        if method.baseline:
            return self._fit(method.baseline.plugin)
        assert method.generator and method.solver
        generator, solver = method.generator.plugin, method.solver.plugin
        with_labels = generator.uses_labels or solver.uses_labels
        # Under `labelled-only` the drawn rows are all that there is to fit, so they always count.
        with_labels |= cell.evaluation == "labelled-only"
        if (key := (method.generator.signature, with_labels, repeat)) not in self._generated:
            self._generated[key] = self._generate(generator, with_labels)
        return self._transport(self._generated[key], solver, with_labels)

    def _fit(self, baseline: Baseline) -> Outcome:
        draw, loader = self.draw, self.draw.task.loader()
        episode = draw.episode(loader, baseline.uses_labels)
        scored = episode.unlabelled if draw.numbers.is_transductive else draw.scored(loader)
        draw.seed_for("baseline")
        with catching_warnings() as caught:
            with loader.stopwatch.stage("fit"):
                classifier = checked_classifier(baseline.fit(episode))
            with loader.stopwatch.stage("classify"):
                predictions = classifier(scored)
        return Outcome(
            predictions=checked_predictions(predictions, len(scored), episode.classes),
            labelled_rows=len(episode.labelled),
            stages=loader.stopwatch.stages,
            feature_seconds=loader.feature_seconds,
            warnings=caught,
            metrics={"rows": len(episode.unlabelled) + len(episode.labelled)},
        )

    def _generate(self, generator: Generator, with_labels: bool) -> _Generated:
        task, loader = self.draw.task, self.draw.task.loader()
        episode = self.draw.episode(loader, with_labels)
        self.draw.seed_for("generator")
        with catching_warnings() as caught, loader.stopwatch.stage("generate"):
            anchors = generator.generate(episode)
        anchors = checked_anchors(anchors, task.dimensions, episode.classes, task.device)
        metrics = measure_fiction(anchors, task.model)
        return _Generated(anchors, loader.stopwatch.stages["generate"], metrics, caught)

    def _transport(self, generated: _Generated, solver: Solver, with_labels: bool) -> Outcome:
        draw, loader = self.draw, self.draw.task.loader()
        episode = draw.episode(loader, with_labels)
        unlabelled, labelled = len(episode.unlabelled), len(episode.labelled)
        if not unlabelled + labelled:
            raise Skip("there are no rows to fit a map on: this evaluation needs 1 shot or more")
        if with_labels not in self._features:
            joined = torch.cat([episode.unlabelled.features, episode.labelled.features])
            self._features[with_labels] = joined, loader.feature_seconds
        rows, loader.feature_seconds = self._features[with_labels]
        rows = rows.clone()
        labels = torch.cat([episode.labelled.labels.new_zeros(unlabelled), episode.labelled.labels])
        known = torch.arange(len(rows), device=rows.device) >= unlabelled
        unseen = None if draw.numbers.is_transductive else draw.scored(loader).features
        anchors = copy.deepcopy(generated.anchors)
        draw.seed_for("solver")
        with catching_warnings() as caught:
            with loader.stopwatch.stage("solve"):
                coupling = couple(solver, rows, anchors, labels, known)
                mapped = coupling.mapped[:unlabelled] if unseen is None else coupling.move(unseen)
            with loader.stopwatch.stage("classify"), torch.no_grad():
                logits = episode.model.logits(mapped)
                predictions = logits.argmax(dim=1)
        if len(mapped) != len(draw.numbers.scored) or logits.isnan().any():
            raise ContractError("the solver's map must move each row to one finite point")
        stages = {"generate": generated.stage, **loader.stopwatch.stages}
        if coupling.transport.on_cpu:
            stages["solve"] = stages["solve"].model_copy(update={"device": "cpu"})
        caught.add(generated.warnings)
        return Outcome(
            predictions=predictions,
            labelled_rows=labelled,
            stages=stages,
            feature_seconds=loader.feature_seconds,
            warnings=caught,
            metrics=generated.metrics | {"rows": len(rows), "anchors": len(anchors.points)},
            marginal_error=coupling.marginal_error,
            iterations=coupling.transport.iterations,
            anchors=generated.anchors,
            mapped=mapped.detach(),
        )
