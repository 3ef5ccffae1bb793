"""Running jobs one after another in this process, and storing each as it finishes."""

import errno
import logging
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from otdabench.api.dataset import Dataset
from otdabench.errors import ContractError, InputError, Skip
from otdabench.results.records import Record
from otdabench.results.store import Store
from otdabench.runner.cache.folder import Cache
from otdabench.runner.jobs import Job, Settings
from otdabench.runner.machine import devices
from otdabench.runner.machine.provenance import not_installed
from otdabench.runner.machine.threads import Threads
from otdabench.runner.planning.code import CodeDigests
from otdabench.runner.planning.fingerprints import code_parts, machine_parts, weights_part
from otdabench.runner.protocol.cell import Scored, run_cell
from otdabench.runner.protocol.domains import PreparedDomain, prepare_domain
from otdabench.runner.protocol.draw import PreparedDraw
from otdabench.runner.protocol.methods import MethodRunner
from otdabench.runner.protocol.task import PreparedTask

_DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_log = logging.getLogger("otdabench")


class CellRunner:
    """Keeps the last job's domains, task and draw for the next."""

    def __init__(
        self,
        settings: Settings,
        workers: int = 1,
        number: int = 0,
        on_shared_work: Callable[[bool], None] = lambda is_shared: None,
    ) -> None:
        self._settings = settings
        self._store = Store(settings.output)
        self._number = number
        self._threads = Threads(workers, on_shared_work)
        self._domains: dict[str, PreparedDomain] = {}
        self._last_task: tuple[object, PreparedTask | Exception] | None = None
        self._last_draw: tuple[object, MethodRunner] | None = None
        self._announced: dict[str, str] = {}
        self._imported_code = CodeDigests(as_imported=True)
        self._code_parts: dict[str, dict[str, str]] = {}
        self._logged: set[str] = set()

    def run(self, job: Job) -> Record:
        """Only a folder that cannot be written raises: any other fault is the cell's."""
        try:
            scored = self._score(job)
        except Skip as reason:
            record = job.without_scores("skipped", str(reason), self._threads.own)
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in _DISK_IS_FULL:
                raise
            record = job.without_scores("failed", self._explain(error), self._threads.own)
        else:
            if scored.scene:
                self._store.write_scene(job.cell.key, scored.scene)
            self._store.write(scored.record, scored.predictions)
            return scored.record
        self._forget_if_spoilt()
        self._store.write(record)
        return record

    def _score(self, job: Job) -> Scored:
        cell = job.cell
        if not devices.is_available(cell.device):
            raise Skip(devices.absence(cell.device))
        if absent := " ".join(not_installed(cell.requires)):
            raise Skip(f"this needs a package that is not installed: pip install {absent}")
        self._check_code(job)
        task = self._task(job)
        self._announce(weights := weights_part(job, task.training.weights))
        draw = cell.shots, cell.seed, cell.evaluation
        if not self._last_draw or self._last_draw[0] != draw:
            self._last_draw = draw, MethodRunner(PreparedDraw(task, *draw))
        fingerprint = job.fingerprint | weights | machine_parts(job, self._threads.own)
        return run_cell(job, self._last_draw[1], fingerprint)

    def _task(self, job: Job) -> PreparedTask:
        """A preparation that failed is not tried again for the next cell."""
        if not self._last_task or self._last_task[0] != job.task_key:
            self._last_task = self._last_draw = None
            try:
                with self._threads.shared_work():
                    self._last_task = job.task_key, self._prepare(job)
            except Exception as error:
                self._last_task = job.task_key, error
        if isinstance(task := self._last_task[1], Exception):
            raise task
        return task

    def _prepare(self, job: Job) -> PreparedTask:
        cell, plan = job.cell, job.task
        digests = (plan.source_digest, plan.target_digest)
        self._domains = {key: domain for key, domain in self._domains.items() if key in digests}
        return PreparedTask(
            plan,
            cell.backbone.plugin,
            source=self._domain(cell.task.source.plugin, plan.source_digest),
            target=self._domain(cell.task.target.plugin, plan.target_digest),
            device=devices.claim(cell.device, self._number),
            threads=self._threads,
            cache=Cache(self._settings.cache_dir),
        )

    def _domain(self, dataset: Dataset, planned: str) -> PreparedDomain:
        if planned not in self._domains:
            domain = prepare_domain(dataset, self._settings.data_dir)
            if domain.digest != planned:
                raise InputError(
                    f"dataset {dataset.name!r} gave other rows than when the run began: it was "
                    "edited, loads at random, or reads a file that its `files` leaves out"
                )
            self._domains[planned] = domain
        return self._domains[planned]

    def _announce(self, weights: dict[str, str]) -> None:
        """Tell the manifest of new weights, which make the results of older ones stale."""
        if not weights.items() <= self._announced.items():
            self._store.update_manifest(weights)
            self._announced |= weights

    def _check_code(self, job: Job) -> None:
        """A result must come from the code that its fingerprint names."""
        for choice in job.cell.choices:
            module = type(choice.plugin).__module__
            # A class that was sent whole, as one in a script is, cannot have changed on the way.
            if module == "__main__" or not hasattr(sys.modules.get(module), "__file__"):
                continue
            if choice.signature not in self._code_parts:
                self._code_parts[choice.signature] = code_parts(choice, self._imported_code)
            if not self._code_parts[choice.signature].items() <= job.fingerprint.items():
                raise InputError(
                    f"the code of {choice.plugin.name!r} was edited after Python imported it or "
                    "the run began: restart or reload, and run again"
                )

    def _forget_if_spoilt(self) -> None:
        task = self._last_task[1] if self._last_task else None
        if isinstance(task, PreparedTask) and task.guard.is_changed():
            self._last_task = self._last_draw = None

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, ContractError | InputError):
            return str(error)
        frame = traceback.extract_tb(error.__traceback__)[-1]
        reason = f"{type(error).__name__}: {error} ({Path(frame.filename).name}:{frame.lineno})"
        if reason not in self._logged:
            self._logged.add(reason)
            _log.error("a cell failed", exc_info=error)
        return reason
