"""A process that runs jobs, so that a plugin that hangs or crashes costs one cell."""

import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
from joblib.externals.loky.backend import get_context

from otdabench import progress
from otdabench.runner.execution.cell_runner import CellRunner
from otdabench.runner.jobs import Job, Settings

# Shared work has no time limit, but must show some progress this often when cells have one.
SECONDS_OF_SILENCE = 300


class Worker:
    """The parent's end. The worker answers a job with `(kind, content)` messages:

    `shared` whether it is now on shared work, `progress`, and last `done` with the stored record,
    or `unwritable` with the error that kept it from storing one.
    """

    def __init__(self, settings: Settings, workers: int, number: int) -> None:
        context = get_context("loky")
        self.connection, theirs = context.Pipe()
        environment = {}
        if sys.platform == "linux":  # Huge pages.
            environment["THP_MEM_ALLOC_ENABLE"] = "1"
        if workers > 1:  # Threads that spin while they wait would starve the other workers.
            environment["OMP_WAIT_POLICY"] = "PASSIVE"
        arguments = (theirs, settings, workers, number, os.getpid())
        self._process = context.Process(target=_serve, args=arguments, env=environment)
        self._process.start()
        theirs.close()
        self._timeout = settings.timeout
        self._seconds_used = 0.0
        self._since = time.monotonic()
        self.is_sharing = True

    def send(self, job: Job) -> None:
        self.is_sharing, self._seconds_used, self._since = True, 0.0, time.monotonic()
        self.connection.send_bytes(cloudpickle.dumps(job))

    def receive(self) -> tuple[str, Any]:
        kind, content = self.connection.recv()
        now = time.monotonic()
        self._seconds_used += 0 if self.is_sharing else now - self._since
        self._since = now
        if kind == "shared":
            self.is_sharing = content
        return kind, content

    @property
    def is_overdue(self) -> bool:
        if self._timeout is None:
            return False
        silence = time.monotonic() - self._since
        if self.is_sharing:
            return silence > max(self._timeout, SECONDS_OF_SILENCE)
        return self._seconds_used + silence > self._timeout

    def has_died(self) -> bool:
        return not self._process.is_alive()

    def stop(self, patience: float = 0) -> int | None:
        """End it unless it ends by itself in time. Return its exit code: negative for a signal."""
        self._process.join(patience)
        if self._process.is_alive():
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()
        self.connection.close()
        code: int | None = self._process.exitcode
        return code


def _serve(pipe: Connection, settings: Settings, workers: int, number: int, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    os.dup2(2, 1)  # Standard output is for tables alone.
    sys.stdout = sys.stderr
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    settings.import_plugins()
    runner = CellRunner(settings, workers, number, lambda shared: pipe.send(("shared", shared)))
    with progress.listening(lambda *step: pipe.send(("progress", step))):
        try:
            while True:
                job = cloudpickle.loads(pipe.recv_bytes())
                pipe.send(("shared", False))
                try:
                    pipe.send(("done", runner.run(job)))
                except OSError as error:
                    pipe.send(("unwritable", error))
        except (EOFError, ConnectionError):
            return


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
