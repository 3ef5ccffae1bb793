"""Running batches of cells on a Slurm cluster, through submitit."""

import itertools
import subprocess
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import otdabench as ob
from otdabench.toolkit.documents import read_document

_DEFAULTS = {"name": "otdabench", "timeout_min": 240}
_SECONDS_A_QUERY = 20


class Slurm(ob.Executor):
    """Submit one Slurm job for each source model, and wait for them."""

    name = "slurm"
    requires = ("submitit",)

    file: Path
    """A YAML file of submitit's parameters. `cluster: local` in it tries this without Slurm."""

    @property
    def device(self) -> str:
        """The machine that submits often has no GPU, so the file decides."""
        asked = (f"{key} {value}" for key, value in self._settings[1].items() if value)
        gpus = any("gpu" in text for text in asked if "gpus" in text or "gres" in text)
        return "cuda" if gpus else "cpu"

    def run(self, batches: Sequence[ob.Batch], output: Path) -> Iterator[tuple[int, str]]:
        from submitit.core.utils import FailedJobError

        cluster, parameters = self._settings
        executor = self._submitit(cluster, output / "slurm")
        executor.update_parameters(**_DEFAULTS | parameters)
        try:
            running = dict(enumerate(executor.submit_array(batches)))
        except FailedJobError as error:
            raise ob.InputError(f"{self.file}: the cluster refused the jobs: {error}") from None
        try:
            for second in itertools.count(1):
                if not running:
                    break
                time.sleep(1)
                for position in _ended(running, cluster, may_query=second % _SECONDS_A_QUERY == 0):
                    yield position, f"job {running.pop(position).job_id} in slurm/"
        finally:
            for job in running.values():
                job.cancel(check=False)

    @cached_property
    def _settings(self) -> tuple[str, dict[str, Any]]:
        """The kind of cluster, and the checked parameters."""
        keys = read_document(self.file).mapping("a Slurm file")
        named = keys.pop("cluster", None)
        cluster = named.choice("cluster", ("slurm", "local")) if named else "slurm"
        for key, node in keys.items():
            try:
                self._submitit(cluster, Path()).update_parameters(**{key: node.value})
            except (AssertionError, NameError, TypeError, ValueError) as error:
                raise node.error(str(error)) from None
        return cluster, {key: node.value for key, node in keys.items()}

    def _submitit(self, cluster: str, logs: Path) -> Any:
        import submitit

        try:
            return submitit.AutoExecutor(logs, cluster=cluster)
        except RuntimeError as error:
            raise ob.InputError(f"{self.file}: {error}") from None


def _ended(running: dict[int, Any], cluster: str, may_query: bool) -> list[int]:
    """Submitit asks `sacct`, and so never sees a job die on a cluster without accounting."""
    if cluster == "local":
        return [position for position, job in running.items() if job.done()]
    if may_query:
        command = ["squeue", "--me", "--array", "--all", "--noheader", "--format=%i"]
        queue = subprocess.run(command, capture_output=True, text=True)
        if queue.returncode == 0:
            return [at for at, job in running.items() if job.job_id not in queue.stdout.split()]
    return [position for position, job in running.items() if job.paths.result_pickle.exists()]
