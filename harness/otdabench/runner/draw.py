"""Which target rows are labelled, adapted to and scored, for one seed."""

from dataclasses import dataclass

import numpy as np

from otdabench.api.rows import Numbers
from otdabench.errors import Skip
from otdabench.results.records import Evaluation
from otdabench.runner.sampling import TRAIN_SHARE, leading_rows, pick, random_stream
from otdabench.runner.task import Task


@dataclass(frozen=True)
class Draw:
    """Positions among a task's target rows."""

    seed: int
    labelled: Numbers
    unlabelled: Numbers
    unseen: Numbers | None = None
    """The rows to classify, if they are not the unlabelled ones."""

    @property
    def classified(self) -> Numbers:
        """Those that have a class are scored."""
        return self.unlabelled if self.unseen is None else self.unseen


def draw_rows(task: Task, shots: int, seed: int, evaluation: Evaluation) -> Draw:
    """A test row's label is read here only to tell whether it has one."""
    labels, known = task.target.labels, len(task.classes)
    pool, scored = (rows[labels[rows] >= 0] for rows in (task.train, task.test))
    without_class = np.flatnonzero(labels < 0)
    if evaluation in ("validation", "inductive"):
        without_class = np.intersect1d(without_class, task.train)
    if task.shot_lists:
        lists = task.shot_lists[shots]
        labelled = lists.labelled[labels[lists.labelled] < known]
        scored = lists.validation if evaluation == "validation" else lists.test
    else:
        if evaluation == "validation":
            share = max(TRAIN_SHARE, 1 - len(scored) / max(len(pool), 1))
            kept = leading_rows(labels[pool], task.target.digests[pool], share)
            pool, scored = pool[kept], pool[~kept]
        counts = np.array([min(shots, len(pool))] * known + [0])  # The last class is "unknown".
        labelled = pool[pick(labels[pool], counts, "shots", seed)]
        scored = scored[~np.isin(scored, labelled)]  # They overlap under `split: none`.
    if not len(scored):
        what = (
            "hold rows out for validation" if evaluation == "validation" else "leave any to score"
        )
        raise Skip(f"the target has too few rows to {what}")
    if evaluation in ("transductive", "validation"):
        return Draw(seed, labelled, shuffled(np.concatenate([scored, without_class]), seed))
    others = pool[:0]
    if evaluation == "inductive":
        others = random_stream("unlabelled", seed).permutation(
            np.concatenate([pool, without_class])
        )
        others = others[~np.isin(others, labelled)][: len(scored)]
    return Draw(seed, labelled, others, shuffled(scored, seed))


def shuffled(rows: Numbers, seed: int) -> Numbers:
    return random_stream("order", seed).permutation(rows)


def draw_warnings(task: Task, draw: Draw, shots: int) -> list[str]:
    """What is wrong with the data of this draw: too few rows, or scored rows that were seen."""
    target, warnings = task.target, []
    drawn = np.bincount(target.labels[draw.labelled], minlength=len(task.classes))
    if short := int((drawn < shots)[np.isin(np.arange(len(drawn)), target.labels)].sum()):
        warnings.append(f"{short} of the target's classes have fewer than {shots} rows to draw")
    scored = target.digests[draw.classified[target.labels[draw.classified] >= 0]]
    if seen := int(np.isin(scored, task.source.digests).sum()):
        warnings.append(f"{seen:,} of the scored rows are also among the source's training rows")
    if seen := int(np.isin(scored, target.digests[draw.labelled]).sum()):
        warnings.append(f"{seen:,} of the scored rows are copies of labelled target rows")
    return warnings
