"""A process that runs cells, so that a plugin that hangs or crashes costs one cell."""

import bdb
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

import cloudpickle
from joblib.externals.loky.backend import get_context

from otdabench import progress
from otdabench.api.dataset import Dataset
from otdabench.errors import InputError
from otdabench.registry import import_file
from otdabench.runner.cell import CellRunner
from otdabench.runner.plan import Plan
from otdabench.suite.cells import Cell
from otdabench.suite.choice import Choice

# Under a time limit, work that is not a cell's own must show some progress this often.
SECONDS_OF_SILENCE = 300
SECONDS_OF_SILENT_LOADING = 60

_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "4"}


class Worker:
    """The parent's end. The worker is sent a cell to run or a dataset to summarise.

    It answers with `(kind, content)` messages: `loading`, `prepared`, `clock` and `progress` on the
    way, and last `done` with the result or `raised` with an error that stops the run.
    """

    def __init__(self, plan: Plan, workers: int, number: int) -> None:
        context = get_context("loky")
        self.connection, theirs = context.Pipe()
        environment = {}
        if sys.platform == "linux":  # Huge pages.
            environment["THP_MEM_ALLOC_ENABLE"] = "1"
        # Threads that spin while they wait starve other workers and other runs. A timed cell has
        # the machine to itself, and keeps the libraries' own settings.
        if not (plan.is_timed and workers == 1):
            environment |= {
                name: os.environ.get(name, value) for name, value in _NO_SPINNING.items()
            }
        arguments = (theirs, plan.plugin_files, workers, number, os.getpid())
        self._process = context.Process(target=_serve, args=arguments, env=environment)
        self._process.start()
        theirs.close()
        self._plan, self._has_plan = plan, False
        self.workers = workers
        self.is_prepared = self.is_on_the_clock = False
        self._seconds_used, self._since, self._patience = 0.0, time.monotonic(), SECONDS_OF_SILENCE

    def send(self, work: Cell | Choice[Dataset]) -> None:
        """The plan is still growing while datasets are summarised, so it is sent again after."""
        is_cell = isinstance(work, Cell)
        self.is_prepared = self.is_on_the_clock = False
        self._seconds_used, self._since = 0.0, time.monotonic()
        self._patience = SECONDS_OF_SILENCE
        with suppress(ConnectionError):  # Its death is noticed when it is listened to.
            self.connection.send_bytes(
                cloudpickle.dumps((None if self._has_plan else self._plan, work))
            )
        self._has_plan = is_cell

    def receive(self) -> tuple[str, Any]:
        kind, content, sent = self.connection.recv()
        self._seconds_used += sent - self._since if self.is_on_the_clock else 0
        self._since = sent
        if kind == "clock":
            self.is_on_the_clock = content
        elif kind == "loading":
            self._patience = SECONDS_OF_SILENT_LOADING
        self.is_prepared |= kind == "prepared"
        return kind, content

    @property
    def is_overdue(self) -> bool:
        if (timeout := self._plan.timeout) is None:
            return False
        silence = time.monotonic() - self._since
        if self.is_on_the_clock:
            return self._seconds_used + silence > timeout
        return silence > max(timeout, self._patience)

    def has_died(self) -> bool:
        return not self._process.is_alive()

    def stop(self, patience: float = 0) -> int | None:
        """End it, unless it ends in time, and its children. A negative exit code is a signal."""
        self._process.join(patience)
        _kill_group(self._process.pid)
        if self._process.is_alive():  # It may not have had a group yet.
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()
        self.connection.close()
        code: int | None = self._process.exitcode
        return code


def import_plugins(files: dict[Path, bytes]) -> None:
    """Another process must do this before it unpickles a cell."""
    for path, source in files.items():
        import_file(path, source)


def _serve(
    pipe: Connection, plugin_files: dict[Path, bytes], workers: int, number: int, parent: int
) -> None:
    if os.name == "posix":
        os.setsid()  # A group of its own, so that what a plugin starts can be ended with it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    os.dup2(2, 1)  # Standard output is for tables alone.
    sys.stdout = sys.stderr
    sys.breakpointhook = _refuse_to_debug
    multiprocessing.set_start_method(None, force=True)  # Loky's own would break a DataLoader.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()

    def tell(kind: str, content: object) -> None:
        pipe.send((kind, content, time.monotonic()))

    def notify(kind: str, value: bool) -> None:
        if kind != "clock" or plan.timeout:
            tell(kind, value)

    import_plugins(plugin_files)
    with (
        progress.listening(lambda *step: tell("progress", step)),
        suppress(EOFError, ConnectionError),
    ):
        while True:
            new_plan, work = cloudpickle.loads(pipe.recv_bytes())
            if new_plan:
                plan: Plan = new_plan
                runner = CellRunner(plan, workers, number, notify)
            plan.live_values.apply()
            if not isinstance(work, Cell):
                tell("loading", True)
            try:
                tell("done", runner.run(work) if isinstance(work, Cell) else runner.summarise(work))
            except (InputError, OSError) as error:
                tell("raised", error)


def _refuse_to_debug(*arguments: object, **keywords: object) -> NoReturn:
    raise bdb.BdbQuit


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    _kill_group(os.getpid())
    os._exit(1)


def _kill_group(leader: int) -> None:
    if os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
