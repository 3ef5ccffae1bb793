"""Timed runs of methods on one draw, which share each generator's anchors."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import Tensor

from otdabench import fitting
from otdabench.api.episode import Episode
from otdabench.api.generator import Anchors, Generator
from otdabench.api.rows import Rows
from otdabench.isolation import Warnings, restoring_globals
from otdabench.results.records import Stage
from otdabench.runner.draw import Draw
from otdabench.runner.features import RowLoader
from otdabench.runner.stopwatch import Stopwatch, combine
from otdabench.runner.task import EncodedTask
from otdabench.suite.cells import Cell
from otdabench.transport.fiction import measure_fiction


@dataclass(frozen=True)
class Generated:
    """Anchors, with what each cell that uses them is charged."""

    anchors: Anchors
    stage: Stage
    metrics: dict[str, float]
    warnings: Warnings


@dataclass(frozen=True)
class Outcome:
    fitted: fitting.Fitted
    rows: Rows
    answers: tuple[Tensor, Tensor | None]
    """The classes of `rows`, and any probabilities."""

    stages: dict[str, Stage]
    feature_seconds: float
    warnings: Warnings
    generated: Generated | None


class MethodRunner:
    def __init__(self, encoded: EncodedTask, draw: Draw, on_clock: Callable[[bool], None]) -> None:
        self.encoded, self.draw, self._on_clock = encoded, draw, on_clock
        self._generated: dict[object, Generated] = {}

    def run(self, cell: Cell) -> Outcome:
        """The last of the cell's runs, with the times of those after the warm-up."""
        stages = []
        for repeat in range(cell.timing.warmup + cell.timing.repeats):
            last = self._run_once(cell, repeat)
            stages.append(last.stages)
        timed = stages[cell.timing.warmup :]
        return replace(last, stages={name: combine([t[name] for t in timed]) for name in timed[0]})

    def episode(self, with_labels: bool) -> tuple[Episode, Rows, RowLoader]:
        """An episode with tensors of its own, the rows to classify, and the loader of both."""
        encoded, draw, task = self.encoded, self.draw, self.encoded.task
        loader = encoded.loader(Stopwatch(encoded.device, self._on_clock))
        # Plugins hold these two functions, which must not lead to the task and its labels.
        source_table, target_table = encoded.source, encoded.target
        source, target = (lambda: source_table), (lambda: target_table)
        inputs, labelled = task.target.inputs, draw.labelled[: None if with_labels else 0]
        episode = Episode(
            model=encoded.model,
            source=loader.labelled(source, task.source, domains=task.source.origins),
            labelled=loader.labelled(target, task.target, labelled),
            unlabelled=loader.unlabelled(target, inputs, draw.unlabelled),
            classes=len(task.classes),
            seed=draw.seed,
            label_space=task.label_space,
        )
        if draw.unseen is None:
            return episode, episode.unlabelled, loader
        return episode, loader.unlabelled(target, inputs, draw.unseen), loader

    def _run_once(self, cell: Cell, repeat: int) -> Outcome:
        generated, warnings, stages = None, Warnings(), {}
        if generator := cell.method.generator:
            if (key := (generator.signature, cell.with_labels, repeat)) not in self._generated:
                self._generated[key] = self._generate(generator.plugin, cell.with_labels)
            generated = self._generated[key]
            warnings, stages = replace(generated.warnings), {"generate": generated.stage}
        episode, rows, loader = self.episode(cell.with_labels)
        with warnings.recording():
            anchors = generated.anchors if generated else None
            fitted = fitting.fit(cell.method.plugins, episode, loader.stopwatch.stage, anchors)
            answers = fitted.predict(rows, loader.stopwatch.stage)
        stages |= loader.stopwatch.stages
        if fitted.coupling and fitted.coupling.transport.on_cpu:
            stages["solve"] = stages["solve"].model_copy(update={"device": "cpu"})
        return Outcome(fitted, rows, answers, stages, loader.feature_seconds, warnings, generated)

    def _generate(self, generator: Generator, with_labels: bool) -> Generated:
        (episode, _, loader), warnings = self.episode(with_labels), Warnings()
        with warnings.recording(), restoring_globals():
            anchors = fitting.generate(generator, episode, loader.stopwatch.stage)
        metrics = measure_fiction(anchors, episode.model) | {"anchors": len(anchors.points)}
        return Generated(anchors, loader.stopwatch.stages["generate"], metrics, warnings)
