"""Running jobs on this machine: in worker processes, or in this one."""

import signal
from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import wait

import torch

from otdabench import progress
from otdabench.results.records import Record, Status
from otdabench.results.store import Store
from otdabench.runner.execution.cell_runner import CellRunner
from otdabench.runner.execution.worker import Worker
from otdabench.runner.jobs import Job, Settings

_SECONDS_BETWEEN_CHECKS = 0.1


def execute(jobs: Sequence[Job], settings: Settings, workers: int) -> Generator[Record]:
    """Yield each record once it is stored. With 0 workers, nothing guards against a crash."""
    batches: dict[object, deque[Job]] = {}
    for job in jobs:
        batches.setdefault(job.task_key, deque()).append(job)
    if workers == 0:
        runner = CellRunner(settings)
        yield from (runner.run(job) for batch in batches.values() for job in batch)
    elif jobs:
        yield from _Pool(deque(batches.values()), settings, _useful(workers, jobs)).run()


def _useful(workers: int, jobs: Sequence[Job]) -> int:
    """A timed cell has its device to itself."""
    if timed := {job.cell.device for job in jobs if job.cell.timing.is_asked_for}:
        workers = min(workers, max(torch.cuda.device_count(), 1) if timed == {"cuda"} else 1)
    return min(workers, len(jobs))


@dataclass
class _Slot:
    """A place for a worker, and the jobs that it is to run: all of one task."""

    number: int
    worker: Worker | None = None
    job: Job | None = None
    queue: deque[Job] = field(default_factory=deque)


class _Pool:
    """Deals tasks out to workers, and replaces a worker that dies or runs out of time."""

    def __init__(self, batches: deque[deque[Job]], settings: Settings, workers: int) -> None:
        self._batches = batches
        self._settings = settings
        self._slots = [_Slot(number) for number in range(workers)]
        self._deaths: Counter[object] = Counter()
        """Of workers that were on a task's shared work."""

    def run(self) -> Iterator[Record]:
        try:
            while busy := self._hand_out():
                ready = wait([worker.connection for _, worker in busy], _SECONDS_BETWEEN_CHECKS)
                for slot, worker in busy:
                    if worker.connection in ready or worker.connection.poll():
                        yield from self._listen(slot, worker)
                    elif worker.has_died():
                        yield from self._record_loss(slot, worker, "failed")
                    if slot.job and worker.is_overdue and not worker.connection.poll():
                        yield from self._record_loss(slot, worker, "timeout")
        finally:
            for slot in self._slots:
                if slot.worker:
                    slot.worker.stop()

    def _hand_out(self) -> list[tuple[_Slot, Worker]]:
        sending = []
        for slot in self._slots:
            if slot.job is None and (slot.queue or self._refill(slot)):
                slot.job = slot.queue.popleft()
                slot.worker = slot.worker or Worker(self._settings, len(self._slots), slot.number)
                sending.append((slot.worker, slot.job))
        for worker, job in sending:
            with suppress(ConnectionError):  # Its death is noticed when it is listened to.
                worker.send(job)
        return [(slot, slot.worker) for slot in self._slots if slot.job and slot.worker]

    def _refill(self, slot: _Slot) -> bool:
        """Take the next task's jobs, or else the later half of the longest queue."""
        if self._batches:
            slot.queue = self._batches.popleft()
        else:
            longest = max((other.queue for other in self._slots), key=len)
            slot.queue.extendleft([longest.pop() for _ in range((len(longest) + 1) // 2)])
        return bool(slot.queue)

    def _listen(self, slot: _Slot, worker: Worker) -> Iterator[Record]:
        try:
            kind, content = worker.receive()
        except (EOFError, OSError):
            yield from self._record_loss(slot, worker, "failed")
            return
        if kind == "progress":
            progress.report(*content)
        elif kind == "unwritable":
            raise content
        elif kind == "done":
            if content.status == "failed" and "CUDA error" in content.reason:
                worker.stop()  # After an error in a kernel, its context is unusable.
                slot.worker = None
            slot.job = None
            yield content

    def _record_loss(self, slot: _Slot, worker: Worker, status: Status) -> Iterator[Record]:
        """Record the cell that a worker was on, and leave the slot to a new worker."""
        assert slot.job
        code = worker.stop(patience=0 if status == "timeout" else 5)
        if status == "failed":
            reason = f"the worker process {_ending(code)}"
        elif worker.is_sharing:
            reason = "the source model or its features showed no progress within the time limit"
        else:
            reason = f"stopped after {self._settings.timeout:g} s"
        lost = [slot.job]
        self._deaths[slot.job.task_key] += worker.is_sharing
        if worker.is_sharing and self._deaths[slot.job.task_key] > 1:
            lost += slot.queue  # No accident: each of these would train the model and die too.
            slot.queue.clear()
        slot.worker = slot.job = None
        for job in lost:
            record = job.without_scores(status, reason, torch.get_num_threads())
            Store(self._settings.output).write(record)
            yield record


def _ending(code: int | None) -> str:
    if code is None or code >= 0:
        return f"exited with code {code}"
    hint = ", perhaps for lack of memory" if code == -9 else ""
    return f"was ended by signal {-code} ({signal.strsignal(-code)}){hint}"
