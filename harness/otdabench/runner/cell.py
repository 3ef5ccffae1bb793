"""What one cell does: prepare its task, draw its rows, run its method, score it and store it."""

import bdb
import errno
import logging
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from otdabench.api.dataset import Dataset
from otdabench.api.devices import using_threads
from otdabench.errors import ContractError, InputError, Skip
from otdabench.isolation import restoring_globals
from otdabench.results.predictions import Predictions
from otdabench.results.records import Record, Status
from otdabench.results.store import Store
from otdabench.runner import machine
from otdabench.runner.cache import Cache
from otdabench.runner.code import CodeDigests
from otdabench.runner.domains import PreparedDomain, Summary, prepare_domain
from otdabench.runner.draw import draw_rows
from otdabench.runner.method import MethodRunner
from otdabench.runner.normalising import normalised
from otdabench.runner.plan import Failure, Plan, code_parts
from otdabench.runner.scene import scene_of
from otdabench.runner.scoring import predictions_of, scores_of
from otdabench.runner.selection import rate
from otdabench.runner.summaries import naming
from otdabench.runner.task import EncodedTask, task_of
from otdabench.suite.cells import Cell
from otdabench.suite.choice import Choice

_DISK_IS_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NEW_HEAD = "`normalise` fits a new head, so any head in the backbone's file is not used"
_log = logging.getLogger("otdabench")


class CellRunner:
    """Runs cells one after another, and keeps the last one's domains, task and anchors.

    `notify` is told `("prepared", True)` once a cell's source model is there, and `("clock", bool)`
    as the method's own time starts and stops.
    """

    def __init__(
        self,
        plan: Plan,
        workers: int = 1,
        number: int = 0,
        notify: Callable[[str, bool], None] = lambda kind, value: None,
    ) -> None:
        self._plan, self._number, self._notify = plan, number, notify
        self._store = Store(plan.output)
        self._threads = max(1, torch.get_num_threads() // workers)
        self._domains: dict[str, PreparedDomain] = {}
        self._last_task: tuple[object, EncodedTask | Exception] | None = None
        self._last_draw: tuple[object, MethodRunner] | None = None
        self._imported_code = CodeDigests(as_imported=True)
        self._logged: set[str] = set()

    def summarise(self, dataset: Choice[Dataset]) -> Summary | Failure:
        with naming(dataset), restoring_globals():
            try:
                return prepare_domain(dataset.plugin, self._plan.data_dir).summary()
            except SystemExit as error:
                return Failure(
                    "failed", f"dataset {dataset.label!r} called sys.exit({error.code!r})"
                )

    def run(self, cell: Cell) -> Record:
        """Only a folder that cannot be written raises: any other fault is the cell's."""
        predictions = None
        try:
            record, predictions = self._score(cell)
        except Skip as reason:
            record = self._plan.record(cell, "skipped", self._threads, str(reason))
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in _DISK_IS_FULL:
                raise
            record = self._plan.record(cell, "failed", self._threads, self._explain(error))
        if not predictions and self._last_draw and self._last_draw[1].encoded.guard.is_changed():
            self._last_task = self._last_draw = None
        return self._store.write(record, predictions, self._plan.file_key(cell))

    def _score(self, cell: Cell) -> tuple[Record, Predictions]:
        if not machine.is_available(cell.device):
            raise Skip(machine.absence(cell.device))
        if absent := " ".join(machine.not_installed(cell.requires)):
            raise Skip(f"this needs a package that is not installed: pip install {absent}")
        self._check_code(cell)
        methods = self._draw(cell, self._task(cell))
        encoded = methods.encoded
        self._notify("prepared", True)
        with using_threads(self._threads), restoring_globals():
            outcome = methods.run(cell)
            criteria = rate(cell, methods, outcome)
            encoded.guard.check()
            if self._plan.draws_scene(cell):
                scene = scene_of(encoded.task, methods.draw, outcome)
                self._store.write_scene(self._plan.file_key(cell), scene)
        predictions = predictions_of(encoded.task, methods.draw, outcome)
        status: Status = "unconverged" if outcome.warnings.unconverged else "ok"
        fields = dict(self._plan.record(cell, status, self._threads))
        fields["repeats"] = cell.timing.repeats
        fields |= scores_of(encoded, methods.draw, cell.shots, outcome, predictions)
        fields["metrics"] |= criteria
        fields["fingerprint"] |= machine.fingerprint(cell, self._threads)
        fields["fingerprint"]["weights:model"] = encoded.training.weights
        return Record(**fields), predictions

    def _task(self, cell: Cell) -> EncodedTask:
        """A preparation that failed is not tried again for the next cell.

        It has every thread, so that a source model is the same however many workers there are.
        """
        if not self._last_task or self._last_task[0] != cell.task_key:
            self._last_task = self._last_draw = None
            try:
                self._last_task = cell.task_key, self._prepare(cell)
            except Exception as error:
                self._last_task = cell.task_key, error
        if isinstance(task := self._last_task[1], Exception):
            raise task
        return task

    def _prepare(self, cell: Cell) -> EncodedTask:
        planned = self._plan.task(cell)
        wanted = [choice.signature for choice in cell.task.domains]
        self._domains = {key: each for key, each in self._domains.items() if key in wanted}
        *sources, target = map(self._domain, cell.task.domains)
        with restoring_globals():
            return EncodedTask(
                task_of(sources, target, planned.classes, cell.label_space),
                cell.backbone.plugin.model_copy(update={"seed": cell.model_seed}),
                machine.claim(cell.device, self._number),
                Cache(self._plan.cache_dir),
                planned.keys,
            )

    def _domain(self, dataset: Choice[Dataset]) -> PreparedDomain:
        if dataset.signature not in self._domains:
            domain = prepare_domain(dataset.plugin, self._plan.data_dir)
            if domain.summary().digest != self._plan.summary(dataset).digest:
                raise InputError(
                    f"dataset {dataset.label!r} gave other rows than when the run began: it was "
                    "edited, loads at random, or reads a file that its `files` leaves out"
                )
            self._domains[dataset.signature] = domain
        return self._domains[dataset.signature]

    def _draw(self, cell: Cell, encoded: EncodedTask) -> MethodRunner:
        key = cell.shots, cell.seed, cell.evaluation
        if not self._last_draw or self._last_draw[0] != key:
            self._last_draw, draw = None, draw_rows(encoded.task, *key)
            if how := cell.normalisation:
                kept = Cache(self._plan.cache_dir), self._plan.task(cell).keys
                with restoring_globals():
                    encoded = normalised(encoded, draw, how, *kept).encoded
                if cell.backbone.paths:
                    said = [*encoded.training.warnings, _NEW_HEAD]
                    encoded.training = replace(encoded.training, warnings=said)
            self._last_draw = key, MethodRunner(encoded, draw, partial(self._notify, "clock"))
        return self._last_draw[1]

    def _check_code(self, cell: Cell) -> None:
        """A result must come from the code that its fingerprint names."""
        planned = self._plan.dependencies(cell).fingerprint
        for choice in cell.choices:
            module = type(choice.plugin).__module__
            # A class that was sent whole, as one in a script is, cannot have changed on the way.
            if module == "__main__" or not hasattr(sys.modules.get(module), "__file__"):
                continue
            if not code_parts(choice, self._imported_code).items() <= planned.items():
                raise InputError(
                    f"the code of {choice.plugin.name!r} was edited after Python imported it or "
                    "the run began: restart or reload, and run again"
                )

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, ContractError | InputError):
            return str(error)
        if isinstance(error, bdb.BdbQuit):
            return "a debugger was entered, which needs the calling process: run with --jobs 0"
        frame = traceback.extract_tb(error.__traceback__)[-1]
        reason = f"{type(error).__name__}: {error} ({Path(frame.filename).name}:{frame.lineno})"
        if reason not in self._logged:
            self._logged.add(reason)
            _log.error("a cell failed", exc_info=error)
        return reason
