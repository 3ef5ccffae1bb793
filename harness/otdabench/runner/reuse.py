"""Which cells have a stored result that need not be computed again."""

from collections.abc import Iterator, Sequence

import torch

from otdabench.results.defaults import completed, first_seen
from otdabench.results.loading import Result, runs_in
from otdabench.results.records import Defaults, Record
from otdabench.results.store import PREDICTIONS, Reader, Store
from otdabench.runner import machine
from otdabench.runner.cache import Cache
from otdabench.runner.plan import Plan
from otdabench.suite.cells import Cell

_HEADER_BYTES = 128


class StoredCells:
    """What the output folder holds, and a pack that lies in it."""

    def __init__(self, plan: Plan, defaults: Defaults, runs_here: bool) -> None:
        self._plan = plan
        self._runs_here = runs_here
        """If not, this machine's hardware says nothing of the results."""

        self._loads: dict[tuple[bytes, int], bool] = {}
        runs = runs_in(plan.output)
        defaults = first_seen([*(run.manifest.defaults for run in runs), defaults])
        keys = [
            (run.store, {completed(each.identity, defaults).key: each.key for each in run.entries})
            for run in runs
        ]
        self.file_keys = next((own for store, own in keys if isinstance(store, Store)), {})
        """By a cell's key, the name of its files, which is older if its plugins gained options."""

        self._stores = [(Store(plan.output), self.file_keys)] + [
            (store, own) for store, own in reversed(keys) if not isinstance(store, Store)
        ]

    def reusable(self, cells: Sequence[Cell]) -> dict[str, Result]:
        """By each cell's key."""
        found = [
            (cell, result)
            for cell in cells
            if not self._plan.failure(cell) and (result := next(self._current(cell), None))
        ]
        weights = self._weights(found)
        return {
            cell.key: result
            for cell, result in found
            if _own_weights(result) in (None, weights.get(self._plan.task(cell).keys.model))
        }

    def _current(self, cell: Cell) -> Iterator[Result]:
        for store, keys in self._stores:
            key = keys.get(cell.key, cell.key)
            if (record := store.record(key)) and self._is_current(record, cell, store, key):
                yield Result(
                    cell.entry(key), record.model_copy(update={"identity": cell.identity}), store
                )

    def _is_current(self, record: Record, cell: Cell, store: Reader, key: str) -> bool:
        if not self._plan.dependencies(cell).fingerprint.items() <= record.fingerprint.items():
            return False
        can_run_here = self._runs_here and machine.is_available(cell.device)
        here = machine.fingerprint(cell, torch.get_num_threads()) if can_run_here else {}
        if any(record.fingerprint.get(name, value) != value for name, value in here.items()):
            return False
        if record.status == "skipped":  # Without a device, it was the machine that skipped it.
            ran = record.reason != machine.absence(cell.device)
            return ran or (self._runs_here and not can_run_here)
        if self._plan.draws_scene(cell) and store.scene(key) is None:
            return False
        rerun = store.failed_rerun(key)
        if rerun and rerun.reason != machine.absence(cell.device):
            return False
        return record.has_score and self._has_predictions(store, key)

    def _has_predictions(self, store: Reader, key: str) -> bool:
        """Whether the file loads depends on its header and length alone, which cells share."""
        content = store.content(PREDICTIONS.format(key))
        if (form := (content[:_HEADER_BYTES], len(content))) not in self._loads:
            self._loads[form] = store.predictions(key) is not None
        return self._loads[form]

    def _weights(self, found: list[tuple[Cell, Result]]) -> dict[str, str]:
        """Each source model's weights: those in the cache, or else those that were used last."""
        used = [
            (result.record.provenance.finished, self._plan.task(cell).keys.model, weights)
            for cell, result in found
            if result.record and (weights := _own_weights(result))
        ]
        last = {model: weights for _, model, weights in sorted(used)}
        cache = Cache(self._plan.cache_dir)
        return {
            model: (cache.file("models", model).facts() or {}).get("content", weights)
            for model, weights in last.items()
        }


def _own_weights(result: Result) -> str | None:
    """A pack's source models are left alone: they are seldom this machine's."""
    return result.record.source_model if result.record and isinstance(result.store, Store) else None
