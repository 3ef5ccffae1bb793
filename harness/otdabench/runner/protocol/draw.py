"""One seed's rows of a task: those that a method is handed, and those that it is scored on."""

import numpy as np

from otdabench.api.episode import Episode
from otdabench.api.rows import Rows
from otdabench.errors import Skip
from otdabench.hashing import derive_seed
from otdabench.results.records import Evaluation
from otdabench.runner.protocol import sampling
from otdabench.runner.protocol.rows import RowLoader
from otdabench.runner.protocol.seeding import start_afresh
from otdabench.runner.protocol.task import PreparedTask


class PreparedDraw:
    def __init__(self, task: PreparedTask, shots: int, seed: int, evaluation: Evaluation) -> None:
        self.task, self.seed = task, seed
        train = task.train
        self.numbers = sampling.draw(
            train.labels, train.digests, len(task.test), shots, seed, evaluation
        )
        if not len(self.numbers.scored):
            raise Skip("the target's train split is too small to hold rows out for validation")
        self._scored_split = train if evaluation == "validation" else task.test
        self.truth = self._scored_split.labels[self.numbers.scored]
        """The scored rows' classes. Only `run_cell` reads them."""

        self.warnings = self._data_warnings(shots)

    def episode(self, loader: RowLoader, with_labels: bool) -> Episode:
        task, numbers = self.task, self.numbers
        adapted_split = self._scored_split if numbers.is_transductive else task.train
        return Episode(
            model=task.model,
            source=loader.labelled(task.source),
            labelled=loader.labelled(task.train, numbers.labelled[: None if with_labels else 0]),
            unlabelled=loader.unlabelled(adapted_split, numbers.unlabelled),
            classes=len(task.classes),
            seed=self.seed,
        )

    def scored(self, loader: RowLoader) -> Rows:
        return loader.unlabelled(self._scored_split, self.numbers.scored)

    def seed_for(self, kind: str) -> None:
        """Call this just before a plugin of that kind runs."""
        start_afresh(derive_seed(kind, self.seed), self.task.device, self.task.threads.own)

    def _data_warnings(self, shots: int) -> list[str]:
        task, labelled, warnings = self.task, self.numbers.labelled, []
        drawn = np.bincount(task.train.labels[labelled], minlength=len(task.classes))
        if short := int((drawn < shots).sum()):
            warnings.append(f"{short} of the target's classes have fewer than {shots} rows to draw")
        scored = self._scored_split.digests[self.numbers.scored]
        if seen := int(np.isin(scored, task.source.digests).sum()):
            warnings.append(
                f"{seen:,} of the scored rows are also among the source's training rows"
            )
        if seen := int(np.isin(scored, task.train.digests[labelled]).sum()):
            warnings.append(f"{seen:,} of the scored rows are copies of labelled target rows")
        return warnings
