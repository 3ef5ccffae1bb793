"""One cell from its draw to its record: run the method, time it and score it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otdabench.api.rows import Numbers
from otdabench.results.records import Record, Stage
from otdabench.runner.jobs import Job
from otdabench.runner.machine.provenance import provenance
from otdabench.runner.machine.timing import combine
from otdabench.runner.protocol.methods import MethodRunner
from otdabench.runner.protocol.scene import project_scene


@dataclass(frozen=True)
class Scored:
    record: Record
    predictions: Numbers
    """As `Store.predictions` gives them."""

    scene: dict[str, NDArray[Any]] | None


def run_cell(job: Job, methods: MethodRunner, fingerprint: dict[str, str]) -> Scored:
    cell, draw, task = job.cell, methods.draw, methods.draw.task
    laps = []
    for repeat in range(cell.timing.warmup + cell.timing.repeats):
        outcome = methods.run(cell, repeat)
        laps.append(outcome.stages)
    task.guard.check()
    timed = laps[cell.timing.warmup :]
    stages = {name: combine([lap[name] for lap in timed]) for name in outcome.stages}
    features = Stage(seconds=outcome.feature_seconds, device=task.device.type)

    predicted, truth = outcome.predictions.cpu().numpy(), draw.truth
    by_class = _class_accuracy(predicted, truth, task.classes)
    record = Record(
        identity=cell.identity,
        fingerprint=fingerprint,
        status="unconverged" if outcome.warnings.unconverged else "ok",
        accuracy=100 * int((predicted == truth).sum()) / len(truth),
        balanced_accuracy=sum(by_class.values()) / len(by_class),
        class_accuracy=by_class,
        labelled_rows=outcome.labelled_rows,
        scored_rows=len(truth),
        seconds=sum(stage.seconds for stage in stages.values()),
        solve_seconds=stages["solve"].seconds if "solve" in stages else None,
        marginal_error=outcome.marginal_error,
        iterations=outcome.iterations,
        stages={"train": task.training.stage, "features": features, **stages},
        repeats=cell.timing.repeats,
        metrics=outcome.metrics | task.metrics,
        data_notes=list(job.task.data_notes),
        warnings=[*task.training.warnings, *draw.warnings, *outcome.warnings.messages],
        provenance=provenance(str(task.device), task.threads.own, cell.requires),
    )
    scene = None
    if job.draws_scene and outcome.anchors and outcome.mapped is not None:
        rows = draw.scored(task.loader()).features
        scene = project_scene(rows, outcome.mapped, truth, outcome.anchors, task.classes)
    return Scored(record, np.stack([predicted, truth])[:, np.argsort(draw.numbers.scored)], scene)


def _class_accuracy(
    predicted: Numbers, truth: Numbers, classes: tuple[str, ...]
) -> dict[str, float]:
    rows = np.bincount(truth, minlength=len(classes))
    right = np.bincount(truth[predicted == truth], minlength=len(classes))
    return {classes[at]: 100 * int(right[at]) / int(rows[at]) for at in np.flatnonzero(rows)}
