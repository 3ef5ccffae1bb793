"""Reading folders and packs, and merging them into one set of results."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, NoReturn

from pydantic import JsonValue

from otdabench.errors import InputError
from otdabench.results import format1
from otdabench.results.archive import PACK_NAME, read_archive
from otdabench.results.defaults import completed, first_seen
from otdabench.results.local_paths import public_manifest, public_record
from otdabench.results.predictions import Predictions
from otdabench.results.records import Defaults, Entry, Manifest, PublishedValue, Record
from otdabench.results.store import MANIFEST, PackedRun, Reader, Store
from otdabench.results.versions import CurrentVersions


@dataclass(frozen=True)
class Result:
    entry: Entry
    record: Record | None
    """None if the cell has not run."""

    store: Reader
    outdated: str | None = None
    """Why its score can no longer be set beside the others."""

    failed_rerun: Record | None = None
    """A later attempt that gave no score, and so left this one standing."""

    @property
    def status(self) -> str:
        if self.outdated:
            return "outdated"
        return self.record.status if self.record else "missing"

    def predictions(self) -> Predictions | None:
        """None if the cell has no score, or its files were left behind."""
        if self.record is None or not self.record.has_score:
            return None
        return self.store.answers(self.entry.key, self.record)

    @property
    def has_score(self) -> bool:
        return self.record is not None and self.record.has_score


@dataclass(frozen=True)
class Results:
    cells: list[Result]
    """In the suites' order."""

    commands: dict[str, str]
    """The command that ran each suite."""

    published: list[PublishedValue]
    """Numbers from the suites' own files."""

    metric: str = "accuracy"
    """The suites' own choice, if they agree on one."""

    tables: Sequence[dict[str, JsonValue]] = ()
    """The suites' `tables`."""

    defaults: Defaults = field(default_factory=dict)

    def aligned_with(self, earlier: "Results") -> tuple["Results", "Results"]:
        """These results and `earlier`, each with the options that only the other knows of."""
        defaults = first_seen([earlier.defaults, self.defaults])
        new, old = (
            replace(side, cells=[_completed(cell, defaults) for cell in side.cells])
            for side in (self, earlier)
        )
        newer = [cell.record for cell in new.cells if cell.record]
        records = format1.matched([cell.record for cell in old.cells], newer)
        cells = [replace(c, record=r) for c, r in zip(old.cells, records, strict=True)]
        return new, replace(old, cells=cells)

    @property
    def title(self) -> str:
        return ", ".join(sorted(self.commands)) or "Results"


class Run(NamedTuple):
    store: Reader
    manifest: Manifest
    path: Path
    """The folder or pack that it was found in."""

    @property
    def entries(self) -> list[Entry]:
        return [entry for suite in self.manifest.suites.values() for entry in suite.entries]


def load_results(paths: Iterable[Path]) -> Results:
    return merge(open_runs(paths))


def open_runs(paths: Iterable[Path]) -> list[Run]:
    """Each folder's run, and those in each pack, from the oldest."""
    runs = [run for path in paths for run in runs_in(path) or _refuse(path)]
    return sorted(runs, key=lambda run: run.manifest.updated)


def runs_in(path: Path) -> list[Run]:
    """The runs of a pack, or of a folder and the pack that lies in it."""
    stores: list[Reader] = [Store(path)] if path.is_dir() else []
    if (pack := path / PACK_NAME if path.is_dir() else path).is_file():
        stores += [PackedRun(pack / name, files) for name, files in read_archive(pack).items()]
    manifests = [(store, store.manifest()) for store in stores]
    return [Run(store, public_manifest(found), path) for store, found in manifests if found]


def merge(runs: Sequence[Run]) -> Results:
    """For each cell, the latest score of the current versions, or else the best that there is."""
    defaults = first_seen(run.manifest.defaults for run in runs)
    found = [(run.path, _completed(each, defaults)) for run in runs for each in _attempts(run)]
    records = [each.record for _, each in found]
    records = format1.matched(records, filter(None, records))
    current = CurrentVersions(filter(None, records))
    attempts: dict[str, list[tuple[Path, Result]]] = defaultdict(list)
    for (path, each), record in zip(found, records, strict=True):
        cause = current.outdates(record) if record and record.has_score else None
        attempts[each.entry.identity.key].append(
            (path, Result(each.entry, record, each.store, cause))
        )
    suites = {name: suite for run in runs for name, suite in run.manifest.suites.items()}
    # Of suites with one name, the last that states a metric, tables or numbers gives them.
    listed = [pair for run in runs for pair in run.manifest.suites.items()]
    stated = {name: suite.metric for name, suite in listed if suite.metric != "accuracy"}
    metrics = {stated.get(name, "accuracy") for name in suites}
    published = {name: suite.published for name, suite in listed if suite.published}
    tables = {name: suite.tables for name, suite in listed if suite.tables}
    return Results(
        cells=[_best(each) for each in attempts.values()],
        commands={name: suite.command for name, suite in suites.items()},
        published=[value for values in published.values() for value in values],
        metric=metrics.pop() if len(metrics) == 1 else "accuracy",
        tables=[table for own in tables.values() for table in own],
        defaults=defaults,
    )


def _attempts(run: Run) -> Iterable[Result]:
    """What a run stored for each of its cells, in the present format."""
    for entry in run.entries:
        records = filter(None, (run.store.record(entry.key), run.store.failed_rerun(entry.key)))
        upgraded = [public_record(format1.upgraded(each, run.manifest)) for each in records]
        yield from [Result(entry, each, run.store) for each in upgraded] or [
            Result(entry, None, run.store)
        ]


def _best(attempts: list[tuple[Path, Result]]) -> Result:
    """One machine's failure, or lack of a device, does not hide another's score."""

    def finished(result: Result) -> str:
        return result.record.provenance.finished if result.record else ""

    path, best = max(
        reversed(attempts),
        key=lambda each: (each[1].has_score, not each[1].outdated, finished(each[1])),
    )
    later = [
        other
        for other_path, other in attempts
        if not other.has_score and finished(other) > finished(best)
        if other_path == path or best.outdated
    ]
    return replace(best, failed_rerun=max(later, key=finished).record) if later else best


def _completed(result: Result, defaults: Defaults) -> Result:
    entry, record = result.entry, result.record
    if (identity := completed(entry.identity, defaults)) is not entry.identity:
        entry = entry.model_copy(update={"identity": identity})
    if record and record.identity != identity:
        record = record.model_copy(update={"identity": identity})
    return replace(result, entry=entry, record=record)


def _refuse(path: Path) -> NoReturn:
    if not path.exists():
        raise InputError(f"there is no folder or pack {path}")
    for inner in sorted([*path.glob(f"*/{MANIFEST}"), *path.glob(f"*/{PACK_NAME}")]):
        raise InputError(f"{path} holds no results itself; did you mean {inner.parent}?")
    raise InputError(
        f"{path / PACK_NAME if (path / PACK_NAME).exists() else path} has no readable {MANIFEST}. "
        "Name a folder that `otdabench run` wrote; running its suite again restores the manifest "
        "and keeps the results"
    )
