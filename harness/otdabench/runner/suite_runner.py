"""One run of a suite: check everything, find what is missing, compute that, and report."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec

from otdabench import files, progress
from otdabench.api.executor import Executor
from otdabench.errors import InputError
from otdabench.garbage_collection import rare_collections
from otdabench.progress_bars import showing_bars
from otdabench.registry import Registry
from otdabench.report import formats
from otdabench.results.loading import Result, Results, load_results
from otdabench.results.store import Store
from otdabench.runner import machine
from otdabench.runner.listing import list_cells
from otdabench.runner.options import RunOptions
from otdabench.runner.plan import Plan
from otdabench.runner.pool import Pool
from otdabench.runner.remote import run_remotely
from otdabench.runner.reuse import StoredCells
from otdabench.runner.summaries import absent_datasets, fetch_absent
from otdabench.suite.cells import Cell
from otdabench.suite.loader import load_suite
from otdabench.suite.overrides import narrow, read_option, shard_of, widen

if TYPE_CHECKING:
    import pandas as pd

P = ParamSpec("P")

LEADERBOARD = "leaderboard.md"


@dataclass(frozen=True)
class Forecast:
    cells: int
    cached: int
    absent_data: list[str]


class SuiteRunner:
    """Making one checks the options and the suite in full, and writes nothing."""

    def __init__(self, options: RunOptions) -> None:
        self._options = options
        self.registry = registry = Registry(options.plugin_sources)
        self._executor = _executor(options, registry)
        suite = widen(
            load_suite(options.suite, registry),
            options.add_solvers,
            options.add_generators,
            registry,
            options.add_baselines,
        )
        self.suite = replace(suite, devices=self._devices(suite.devices))
        narrowed = narrow(self.suite, options.tasks, options.methods, options.seeds)
        self._asked = narrowed.cells()
        self._cells = shard_of(self._asked, options.shard)
        default_output = Path("results", re.sub(r"[^\w-]+", "-", suite.name))
        self.output = Path(options.output or default_output).expanduser()
        if self.output.exists() and not self.output.is_dir():
            raise InputError(f"the output must be a folder, but {self.output} is a file")
        self._plan = Plan(
            output=self.output.absolute(),
            data_dir=files.data_dir(options.data_dir),
            cache_dir=files.cache_dir(),
            timeout=options.timeout,
            plugin_files={file.resolve(): file.read_bytes() for file in options.plugin_files},
            drawn_seed=narrowed.seeds[0] if options.draw else None,
            is_timed=suite.timing.is_asked_for,
        )

    def forecast(self) -> Forecast:
        """What a run would do. Nothing is downloaded, and the output folder is left alone."""
        absent = absent_datasets(self._cells, self._plan.data_dir)
        labels = {choice.label for choice in absent}
        cells = [c for c in self._cells if labels.isdisjoint(d.label for d in c.task.domains)]
        with closing(Pool(self._plan, self._options.jobs)) as pool:
            self._plan.add(cells, pool.summarise)
        names = list(dict.fromkeys(choice.plugin.name for choice in absent))
        return Forecast(len(self._cells), len(self._reusable(self._stored(), cells)), names)

    def run(self) -> Results:
        """Compute the cells that have no current result, and return all that were asked for."""
        plan, cells = self._plan, self._cells
        with showing_bars(), closing(Pool(plan, self._options.jobs)) as pool:
            fetch_absent(cells, plan.data_dir)
            plan.add(cells, pool.summarise)
            stored = self._stored()
            plan.file_keys = stored.file_keys
            list_cells(plan, self.suite, self._asked, self._options)
            reused = self._reusable(stored, cells)
            done = reused | self._compute(pool, done=reused)
            if reused and len(reused) < len(cells):
                # A source model that was trained again may differ from that of the reused cells.
                still = self._reusable(stored, [cell for cell in cells if cell.key in reused])
                done |= self._compute(pool, done=done.keys() - (reused.keys() - still.keys()))
            whole = load_results([self.output])
            # Code that was edited, run and put back leaves its earlier cells outdated.
            if outdated := reused.keys() & {
                c.entry.identity.key for c in whole.cells if c.outdated
            }:
                done |= self._compute(pool, done=done.keys() - outdated)
                whole = load_results([self.output])
        results = Results(
            [done[cell.key] for cell in cells],
            {self.suite.name: self._options.command(narrowed=True)},
            self.suite.published,
            self.suite.metric,
            self.suite.tables,
        )
        leaderboard = formats.render(whole, "markdown", registry=self.registry)
        files.write_atomically(self.output / LEADERBOARD, leaderboard.encode())
        formats.write_tables(whole, self.output / "tables", self.registry)
        if self._options.draw:
            formats.draw(results, self.output / "figures", ["scene"], self.registry)
        return results

    def _devices(self, in_suite: Sequence[str]) -> list[str]:
        """A device that the suite names and the machine lacks is skipped, unless none is left."""
        names = [self._options.device] if self._options.device else in_suite
        auto = self._executor.device if self._executor else "auto"
        chosen = [machine.resolve_device(auto if name == "auto" else name) for name in names]
        if not self._executor and not any(map(machine.is_available, chosen)):
            raise InputError(f"{machine.absence(chosen[0])}; try `--device cpu`")
        return chosen

    def _stored(self) -> StoredCells:
        return StoredCells(self._plan, self.suite.defaults, runs_here=self._executor is None)

    def _reusable(self, stored: StoredCells, cells: Sequence[Cell]) -> dict[str, Result]:
        return {} if self._options.force else stored.reusable(cells)

    def _compute(self, pool: Pool, done: Collection[str]) -> dict[str, Result]:
        """Run the cells whose keys are not among `done`."""
        pending = {cell.key: cell for cell in self._cells if cell.key not in done}
        if not pending:
            return {}
        if self._executor:
            pool.close()
            records = run_remotely(
                self._executor, self._plan, [*pending.values()], self._options.jobs
            )
        else:
            records = pool.run([*pending.values()])
        results, store = {}, Store(self._plan.output)
        progress.report("cells", len(done), len(self._cells))
        with closing(records):
            for record in records:
                cell = pending[record.identity.key]
                results[cell.key] = Result(self._plan.entry(cell), record, store)
                progress.report("cells", len(done) + len(results), len(self._cells))
        return results


def _executor(options: RunOptions, registry: Registry) -> Executor | None:
    slurm = {"use": "slurm", "file": str(options.slurm)}
    text = json.dumps(slurm, ensure_ascii=False) if options.slurm else options.executor
    if not text:
        return None
    choice = read_option("--executor", text, Executor, registry)[0]
    if absent := " ".join(machine.not_installed(choice.requires)):
        raise InputError(f"the executor {choice.plugin.name} needs: pip install {absent}")
    return choice.plugin


def _taking(options: Callable[P, RunOptions]) -> Callable[P, "pd.DataFrame"]:
    """The function `run`, with the signature of `options`."""

    def run(*arguments: P.args, **keywords: P.kwargs) -> "pd.DataFrame":
        """Run a suite, and return a frame with a row for each cell.

        The suite is a name, a path or a dict. The other arguments are the options of
        `otdabench run`, and `plugins` takes classes as well as files. Bad input raises
        `InputError`; a cell that fails is a row with that status.
        """
        from otdabench.report.frame import to_frame

        with rare_collections():
            runner = SuiteRunner(options(*arguments, **keywords))
            return to_frame(runner.run(), runner.registry)

    vars(run)["__wrapped__"] = options  # For `help` and `inspect.signature`.
    return run


run = _taking(RunOptions)
