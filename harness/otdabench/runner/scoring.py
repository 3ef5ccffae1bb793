"""Setting a method's answers beside the true labels."""

from typing import Any

import numpy as np

from otdabench.results.predictions import Predictions
from otdabench.results.records import Stage
from otdabench.runner.draw import Draw, draw_warnings
from otdabench.runner.method import Outcome
from otdabench.runner.task import EncodedTask, Task


def predictions_of(task: Task, draw: Draw, outcome: Outcome) -> Predictions:
    """The answers for the rows that have a class, in the task's order, with the rows' names."""
    labels, probabilities = outcome.answers
    order = np.argsort(draw.classified)
    order = order[task.target.labels[draw.classified[order]] >= 0]
    rows = draw.classified[order]
    confidence = None if probabilities is None else probabilities.amax(dim=1).clamp_max(1).cpu()
    return Predictions(
        predicted=labels.cpu().numpy()[order],
        true=task.target.labels[rows],
        confidence=None if confidence is None else confidence.double().numpy()[order],
        unknown=len(task.classes) if task.label_space == "open" else None,
        classes=task.answers,
        rows=[task.names[origin] for origin in task.target.origins[rows].tolist()],
    )


def scores_of(
    encoded: EncodedTask, draw: Draw, shots: int, outcome: Outcome, predictions: Predictions
) -> dict[str, Any]:
    """The fields of a `Record` that only a scored cell has."""
    task, training, stages = encoded.task, encoded.training, outcome.stages
    episode, coupling = outcome.fitted.episode, outcome.fitted.coupling
    is_right = predictions.predicted == predictions.true
    rows, right = np.bincount(predictions.true), np.bincount(predictions.true, is_right)
    by_class = {int(at): 100 * int(right[at]) / int(rows[at]) for at in np.flatnonzero(rows)}
    features = Stage(
        seconds=encoded.feature_seconds + outcome.feature_seconds, device=encoded.device.type
    )
    return {
        "accuracy": 100 * int(is_right.sum()) / len(is_right),
        "balanced_accuracy": sum(by_class.values()) / len(by_class),
        "class_accuracy": {task.answers[at]: each for at, each in by_class.items()},
        "labelled_rows": len(episode.labelled),
        "scored_rows": len(is_right),
        "seconds": sum(stage.seconds for stage in stages.values()),
        "solve_seconds": stages["solve"].seconds if coupling else None,
        "marginal_error": coupling and coupling.marginal_error,
        "iterations": coupling and coupling.transport.iterations,
        "stages": {"train": training.stage, "features": features, **stages},
        "metrics": (outcome.generated.metrics if outcome.generated else {})
        | {"rows": len(episode.unlabelled) + len(episode.labelled)}
        | encoded.metrics,
        "warnings": [
            *training.warnings,
            *draw_warnings(task, draw, shots),
            *outcome.warnings.messages,
        ],
    }
