"""Having a cell's selectors rate its method."""

import math
from dataclasses import replace
from functools import partial

from torch import Tensor

from otdabench import fitting
from otdabench.api.episode import Episode
from otdabench.api.rows import Rows
from otdabench.errors import ContractError, Skip
from otdabench.hashing import derive_seed
from otdabench.isolation import Warnings, start_afresh
from otdabench.runner.method import MethodRunner, Outcome
from otdabench.suite.cells import Cell

Answers = tuple[Tensor, Tensor | None]


def rate(cell: Cell, methods: MethodRunner, outcome: Outcome) -> dict[str, float]:
    """Metrics for the cell's record. A selector that declines leaves a warning in `outcome`."""
    draw, answers, warnings = methods.draw, outcome.answers, outcome.warnings

    def predict(whole: Episode, episode: Episode, rows: Rows) -> Answers:
        if episode is whole and rows is whole.unlabelled and draw.unseen is None:
            return answers[0].clone(), None if answers[1] is None else answers[1].clone()
        if not cell.with_labels:
            episode = replace(episode, labelled=episode.labelled.take(slice(0)))
        return fitting.fit(cell.method.plugins, episode).predict(rows)

    metrics = {}
    for choice in cell.selectors:
        selector = choice.plugin
        episode, _, loader = methods.episode(cell.with_labels or selector.uses_labels)
        start_afresh(derive_seed("selector", draw.seed), episode.device)
        try:
            with Warnings().recording(), loader.stopwatch.stage("select"):
                score = float(selector.score(partial(predict, episode), episode))
        except Skip as reason:
            warnings.messages = [*warnings.messages, f"{choice.label} cannot rate it: {reason}"]
            continue
        if not math.isfinite(score):
            raise ContractError(f"selector {choice.label} gave {score}: return a finite number")
        metrics[f"criterion:{choice.label}"] = score
        metrics[f"criterion_labels:{choice.label}"] = len(episode.labelled) * selector.uses_labels
    return metrics
