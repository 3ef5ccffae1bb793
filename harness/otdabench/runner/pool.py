"""Running cells on this machine: in worker processes, or in this one."""

import signal
from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from typing import Any

import torch

from otdabench import progress
from otdabench.api.dataset import Dataset
from otdabench.results.records import Record
from otdabench.results.store import Store
from otdabench.runner.cell import CellRunner
from otdabench.runner.domains import Summary
from otdabench.runner.plan import Failure, Plan
from otdabench.runner.worker import Worker
from otdabench.suite.cells import Cell
from otdabench.suite.choice import Choice

_SECONDS_BETWEEN_CHECKS = 0.1


@dataclass
class _Slot:
    """A place for a worker, and the cells that it is to run: all of one task."""

    number: int
    worker: Worker | None = None
    cell: Cell | None = None
    queue: deque[Cell] = field(default_factory=deque)

    def vacate(self, patience: float = 0) -> int | None:
        worker, self.worker = self.worker, None
        return worker.stop(patience) if worker else None


class Pool:
    """Deals tasks out to workers, and replaces a worker that dies or runs out of time.

    With 0 workers, cells run in this process, and nothing guards against a crash.
    """

    def __init__(self, plan: Plan, workers: int) -> None:
        self._plan = plan
        self._slots = [_Slot(number) for number in range(workers)]

    def close(self) -> None:
        for slot in self._slots:
            slot.vacate()

    def summarise(self, dataset: Choice[Dataset]) -> Summary | Failure:
        """Load a dataset where its crash or hang cannot stop the run."""
        if not self._slots:
            return CellRunner(self._plan).summarise(dataset)
        slot, activity = self._slots[0], f"loading {dataset.label}"
        self._worker(slot, len(self._slots)).send(dataset)
        found: Summary | Failure | None = None
        while found is None:
            progress.report(activity, 0, 1)
            self._wait([slot])
            found, is_lost = self._listen(slot)
        progress.report(activity, 1, 1)
        if is_lost and isinstance(found, Failure):
            return Failure(found.status, f"while dataset {dataset.label!r} loaded, {found.reason}")
        return found

    def run(self, cells: Sequence[Cell]) -> Generator[Record]:
        """Yield each record once it is stored."""
        by_task: dict[object, deque[Cell]] = {}
        for cell in cells:
            if failure := self._plan.failure(cell):
                yield self._store(cell, failure)
            else:
                by_task.setdefault(cell.task_key, deque()).append(cell)
        if self._slots:
            yield from self._share_out(deque(by_task.values()), self._slots[: self._useful(cells)])
        else:
            runner = CellRunner(self._plan)
            yield from (runner.run(cell) for queue in by_task.values() for cell in queue)

    def _useful(self, cells: Sequence[Cell]) -> int:
        """How many workers to use. A timed cell has its device to itself."""
        workers = min(len(self._slots), len(cells))
        if timed := {cell.device for cell in cells if cell.timing.is_asked_for}:
            return min(workers, max(torch.cuda.device_count(), 1) if timed == {"cuda"} else 1)
        return workers

    def _share_out(self, tasks: deque[deque[Cell]], slots: list[_Slot]) -> Iterator[Record]:
        deaths: Counter[object] = Counter()  # By task, of workers that were preparing it.
        while busy := self._hand_out(tasks, slots):
            self._wait(busy)
            for slot in busy:
                assert slot.worker and slot.cell
                cell, worker = slot.cell, slot.worker
                result, is_lost = self._listen(slot)
                if result is None:
                    continue
                slot.cell = None
                if not is_lost:
                    if result.status == "failed" and "CUDA error" in result.reason:
                        slot.vacate()  # After an error in a kernel, its context is unusable.
                    yield result
                    continue
                yield self._store(cell, result)
                deaths[cell.task_key] += not worker.is_prepared
                # After two, it is no accident: each of these would train the model and die too.
                while not worker.is_prepared and deaths[cell.task_key] > 1 and slot.queue:
                    yield self._store(slot.queue.popleft(), result)

    def _hand_out(self, tasks: deque[deque[Cell]], slots: list[_Slot]) -> list[_Slot]:
        """Give each idle worker a cell: of its task, the next task, or the longest queue."""
        idle = [slot for slot in slots if slot.cell is None]
        for slot in idle:
            if not slot.queue and tasks:
                slot.queue = tasks.popleft()
            elif not slot.queue:
                longest = max((other.queue for other in slots), key=len)
                slot.queue.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])
            slot.cell = slot.queue.popleft() if slot.queue else None
        # All are started before any is sent to, since sending may wait for its imports.
        for worker, cell in [(self._worker(s, len(slots)), s.cell) for s in idle if s.cell]:
            worker.send(cell)
        return [slot for slot in slots if slot.cell]

    def _worker(self, slot: _Slot, workers: int) -> Worker:
        if slot.worker and slot.worker.workers != workers:
            slot.vacate()
        slot.worker = slot.worker or Worker(self._plan, workers, slot.number)
        return slot.worker

    def _wait(self, slots: list[_Slot]) -> None:
        wait([slot.worker.connection for slot in slots if slot.worker], _SECONDS_BETWEEN_CHECKS)

    def _listen(self, slot: _Slot) -> tuple[Any, bool]:
        """The worker's result if it has one, or a `Failure` and True if it is lost."""
        worker = slot.worker
        assert worker
        has_died = worker.has_died()
        while worker.connection.poll():
            try:
                kind, content = worker.receive()
            except (EOFError, OSError):
                has_died = True
                break
            if kind == "progress":
                progress.report(*content)
            elif kind == "raised":
                raise content
            elif kind == "done":
                return content, False
        if has_died:
            return Failure("failed", f"the worker process {_ending(slot.vacate(patience=5))}"), True
        if not worker.is_overdue:
            return None, False
        slot.vacate()
        if worker.is_on_the_clock:
            return Failure("timeout", f"stopped after {self._plan.timeout:g} s"), True
        return Failure("timeout", "the work showed no progress within the time limit"), True

    def _store(self, cell: Cell, failure: Failure) -> Record:
        record = self._plan.record(cell, failure.status, torch.get_num_threads(), failure.reason)
        return Store(self._plan.output).write(record, key=self._plan.file_key(cell))


def _ending(code: int | None) -> str:
    if code is None or code >= 0:
        return f"exited with code {code}"
    hint = ", perhaps for lack of memory" if code == -9 else ""
    return f"was ended by signal {-code} ({signal.strsignal(-code)}){hint}"
