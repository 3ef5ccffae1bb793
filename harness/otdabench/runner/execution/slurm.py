"""Running jobs on a Slurm cluster, through submitit."""

import itertools
import subprocess
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from otdabench.errors import InputError
from otdabench.results.records import Record
from otdabench.results.store import Store
from otdabench.runner.execution.pool import execute
from otdabench.runner.jobs import Job, Settings
from otdabench.suite.document import read_document

_DEFAULTS = {"name": "otdabench", "timeout_min": 240}
_SECONDS_A_QUERY = 20


@dataclass(frozen=True)
class Cluster:
    """A YAML file of submitit's parameters. `cluster: local` tries it out without Slurm."""

    file: Path
    kind: str
    parameters: dict[str, Any]

    @classmethod
    def read(cls, file: Path) -> "Cluster":
        keys = read_document(file).mapping("a Slurm file")
        named = keys.pop("cluster", None)
        kind = named.choice("cluster", ("slurm", "local")) if named else "slurm"
        cluster = cls(file, kind, {key: node.value for key, node in keys.items()})
        for key, node in keys.items():
            try:
                cluster.executor(Path()).update_parameters(**{key: node.value})
            except (AssertionError, NameError, TypeError, ValueError) as error:
                raise node.error(str(error)) from None
        return cluster

    @property
    def device(self) -> str:
        """What `auto` means there: the machine that submits often has no GPU."""
        asked = (f"{key} {value}" for key, value in self.parameters.items() if value)
        gpus = any("gpu" in text for text in asked if "gpus" in text or "gres" in text)
        return "cuda" if gpus else "cpu"

    def executor(self, logs: Path) -> Any:
        try:
            import submitit
        except ImportError:
            raise InputError("--slurm needs submitit: pip install submitit") from None
        try:
            return submitit.AutoExecutor(logs, cluster=self.kind)
        except RuntimeError as error:
            raise InputError(f"{self.file}: {error}") from None

    def execute(self, jobs: Sequence[Job], settings: Settings, workers: int) -> Generator[Record]:
        """Submit one cluster job for each source model, and yield records as those end."""
        groups: dict[str, list[Job]] = {}
        for job in jobs:
            groups.setdefault(job.task.model_key, []).append(job)
        store = Store(settings.output)
        before = {job.cell.key: store.record(job.cell.key) for job in jobs}
        array = self._submit(list(groups.values()), settings, workers)
        running = list(zip(array, groups.values(), strict=True))
        try:
            for second in itertools.count(1):
                if not running:
                    break
                time.sleep(1)
                ended = self._ended([job for job, _ in running], second % _SECONDS_A_QUERY == 0)
                for submitted, group in [pair for pair in running if pair[0] in ended]:
                    running.remove((submitted, group))
                    for job in group:
                        record = store.record(job.cell.key)
                        if record is None or record == before[job.cell.key]:
                            reason = f"cluster job {submitted.job_id} ended first: see slurm/"
                            store.write(record := job.without_scores("failed", reason, 0))
                        yield record
        finally:
            for submitted, _ in running:
                submitted.cancel(check=False)

    def _ended(self, submitted: list[Any], may_query: bool) -> list[Any]:
        """Submitit asks `sacct`, and so never sees a job die on a cluster without accounting."""
        if self.kind == "local":
            return [job for job in submitted if job.done()]
        if may_query:
            command = ["squeue", "--me", "--array", "--all", "--noheader", "--format=%i"]
            queue = subprocess.run(command, capture_output=True, text=True)
            if queue.returncode == 0:
                return [job for job in submitted if job.job_id not in queue.stdout.split()]
        return [job for job in submitted if job.paths.result_pickle.exists()]

    def _submit(self, groups: list[list[Job]], settings: Settings, workers: int) -> list[Any]:
        from submitit.core.utils import FailedJobError

        executor = self.executor(settings.output / "slurm")
        executor.update_parameters(**_DEFAULTS | self.parameters)
        packed = [cloudpickle.dumps(group) for group in groups]
        try:
            return list(executor.map_array(partial(_run_group, settings, workers), packed))
        except FailedJobError as error:
            raise InputError(f"{self.file}: the cluster refused the jobs: {error}") from None


def _run_group(settings: Settings, workers: int, packed: bytes) -> None:
    settings.import_plugins()
    for record in execute(cloudpickle.loads(packed), settings, workers):
        print(record.identity.key, record.status, flush=True)
