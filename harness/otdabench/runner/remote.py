"""Running cells through an executor, in one batch for each source model."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import cloudpickle

from otdabench.api.executor import Executor
from otdabench.results.records import Record
from otdabench.results.store import Store
from otdabench.runner.plan import Plan
from otdabench.runner.pool import Pool
from otdabench.runner.worker import import_plugins
from otdabench.suite.cells import Cell

Stamps = dict[str, str | None]
"""By each cell's key, when it was last attempted. Clocks differ, so these are never ordered."""


def run_remotely(
    executor: Executor, plan: Plan, cells: Sequence[Cell], workers: int
) -> Generator[Record]:
    """Yield each batch's records as it ends."""
    by_model: dict[str, list[Cell]] = {}
    for cell in cells:
        if plan.failure(cell):
            yield from Pool(plan, 0).run([cell])
        else:
            by_model.setdefault(plan.task(cell).keys.model, []).append(cell)
    groups, store = list(by_model.values()), Store(plan.output)
    before = [{cell.key: _stamp(plan, cell) for cell in group} for group in groups]
    batches = [
        partial(_run_batch, plan.plugin_files, cloudpickle.dumps((plan, group)), stamps, workers)
        for group, stamps in zip(groups, before, strict=True)
    ]
    for position, log in executor.run(batches, plan.output) if batches else ():
        for cell in groups[position]:
            record = _last_attempt(plan, cell)
            if record is None or _stamp(plan, cell) == before[position][cell.key]:
                record = plan.record(cell, "failed", 0, f"its batch ended first: see {log}")
                store.write(record, key=plan.file_key(cell))
            yield record.model_copy(update={"identity": cell.identity})


def _run_batch(
    plugin_files: dict[Path, bytes], packed: bytes, before: Stamps, workers: int
) -> None:
    """A batch that is started again, as a requeued job is, keeps the cells that it finished."""
    import_plugins(plugin_files)
    plan, cells = cloudpickle.loads(packed)
    plan.live_values.apply()
    with closing(Pool(plan, workers)) as pool:
        for record in pool.run([c for c in cells if _stamp(plan, c) == before[c.key]]):
            print(record.identity.key, record.status, flush=True)


def _last_attempt(plan: Plan, cell: Cell) -> Record | None:
    store, key = Store(plan.output), plan.file_key(cell)
    return store.failed_rerun(key) or store.record(key)


def _stamp(plan: Plan, cell: Cell) -> str | None:
    record = _last_attempt(plan, cell)
    return record.provenance.finished if record else None
