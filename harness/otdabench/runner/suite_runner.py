"""One run of a suite: check everything, find what is missing, and compute that."""

import re
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from otdabench import files, progress
from otdabench.errors import InputError
from otdabench.registry import Registry
from otdabench.results.loading import Result, Results
from otdabench.results.records import Manifest, Record
from otdabench.results.store import Store
from otdabench.runner.cache.folder import Cache
from otdabench.runner.execution.pool import execute
from otdabench.runner.execution.slurm import Cluster
from otdabench.runner.jobs import Job, Settings
from otdabench.runner.machine import devices
from otdabench.runner.planning.datasets import absent_datasets
from otdabench.runner.planning.fingerprints import Fingerprinter
from otdabench.runner.planning.manifest import announce
from otdabench.runner.planning.reuse import Reuse
from otdabench.runner.request import Request
from otdabench.suite.cells import Cell
from otdabench.suite.loader import load_suite
from otdabench.suite.overrides import narrow, shard_of, widen


@dataclass(frozen=True)
class Forecast:
    cells: int
    cached: int
    absent_data: list[str]


class SuiteRunner:
    """Making one checks the request and the suite in full, and writes nothing."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self._cluster = Cluster.read(Path(request.slurm)) if request.slurm else None
        registry = Registry(request.plugins)
        suite = load_suite(request.suite, registry)
        suite = widen(suite, request.add_solvers, request.add_generators, registry)
        self.suite = replace(suite, devices=self._devices(suite.devices))
        self._narrowed = narrow(self.suite, request.tasks, request.methods, request.seeds)
        self._asked = self._narrowed.cells()
        self._in_shard = shard_of(self._asked, request.shard)
        default_output = Path("results", re.sub(r"[^\w-]+", "-", suite.name))
        self.output = Path(request.output or default_output).expanduser()
        if self.output.exists() and not self.output.is_dir():
            raise InputError(f"the output must be a folder, but {self.output} is a file")
        self._settings = Settings(
            output=self.output.absolute(),
            data_dir=files.data_dir(request.data_dir),
            cache_dir=files.cache_dir(),
            plugin_files={file.resolve(): file.read_bytes() for file in request.plugin_files},
            timeout=request.timeout,
        )
        self._store = Store(self._settings.output)
        self._cache = Cache(self._settings.cache_dir)
        self._reuse = Reuse(self._store, self._cache, runs_here=self._cluster is None)

    def forecast(self) -> Forecast:
        """What a run would do. Nothing is downloaded, and the output folder is left alone."""
        absent = absent_datasets(self._in_shard, self._settings.data_dir)
        labels = {choice.label for choice in absent}
        jobs = self._jobs([cell for cell in self._in_shard if labels.isdisjoint(_domains(cell))])
        names = list(dict.fromkeys(choice.plugin.name for choice in absent))
        return Forecast(len(self._in_shard), len(self._reusable(jobs)), names)

    def run(self) -> Results:
        """Compute the cells that have no current result, and return all that were asked for."""
        data_dir = self._settings.data_dir
        for choice in absent_datasets(self._in_shard, data_dir):
            if not choice.plugin.is_present(data_dir):  # One archive may hold several.
                choice.plugin.fetch(data_dir)
        jobs = self._jobs(self._in_shard)
        digests = {name: value for job in jobs for name, value in job.fingerprint.items()}
        digests |= self._reuse.cached_weights(jobs)
        announce(self._store, self.suite, self._asked, self.request, digests)
        reused = self._reusable(jobs)
        records = reused | self._compute(jobs, done=reused)
        if reused and len(reused) < len(jobs):
            # A source model that was trained again may have outdated results that stood before.
            earlier = [job for job in jobs if job.cell.key in reused]
            outdated = reused.keys() - self._reusable(earlier).keys()
            records |= self._compute(jobs, done=records.keys() - outdated)
        # Another run in the same folder may have met newer code or data meanwhile.
        known = (self._store.manifest() or Manifest()).fingerprint
        current = {key: record for key, record in records.items() if record.agrees_with(known)}
        cells = [Result(cell.entry, current.get(cell.key), self._store) for cell in self._in_shard]
        commands = {self.suite.name: self.request.command(narrowed=True)}
        return Results(cells, commands, self.suite.published)

    def _devices(self, in_suite: Sequence[str]) -> list[str]:
        """A device that the suite names and the machine lacks is skipped, unless none is left."""
        names = [self.request.device] if self.request.device else in_suite
        auto = self._cluster.device if self._cluster else "auto"
        chosen = [devices.resolve_device(auto if name == "auto" else name) for name in names]
        if not self._cluster and not any(map(devices.is_available, chosen)):
            raise InputError(f"{devices.absence(chosen[0])}; try `--device cpu`")
        return chosen

    def _jobs(self, cells: Sequence[Cell]) -> list[Job]:
        fingerprinter = Fingerprinter(self._settings.data_dir, self._cache)
        jobs = [fingerprinter.job(cell) for cell in cells]
        return [replace(job, draws_scene=True) if self._is_drawn(job.cell) else job for job in jobs]

    def _is_drawn(self, cell: Cell) -> bool:
        is_first = cell.seed == self._narrowed.seeds[0] and not cell.selects
        return self.request.draw and is_first and cell.method.solver is not None

    def _reusable(self, jobs: list[Job]) -> dict[str, Record]:
        return {} if self.request.force else self._reuse.current(jobs)

    def _compute(self, jobs: list[Job], done: Collection[str]) -> dict[str, Record]:
        """Run the jobs whose cells' keys are not among `done`."""
        records: dict[str, Record] = {}
        if pending := [job for job in jobs if job.cell.key not in done]:
            executor = self._cluster.execute if self._cluster else execute
            progress.report("cells", len(done), len(jobs))
            with closing(executor(pending, self._settings, self.request.jobs)) as finished:
                for record in finished:
                    records[record.identity.key] = record
                    progress.report("cells", len(done) + len(records), len(jobs))
        return records


def _domains(cell: Cell) -> tuple[str, str]:
    return cell.task.source.label, cell.task.target.label
