"""The current results of one or more folders or packs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from otdabench.errors import InputError
from otdabench.results.archive import PACK_NAME, read_archive
from otdabench.results.local_paths import public_manifest, public_record
from otdabench.results.predictions import Predictions
from otdabench.results.records import Entry, Manifest, PublishedValue, Record
from otdabench.results.store import MANIFEST, PackedRun, Reader, Store

# Libraries, hardware and trained weights may differ between machines. Code and data may not.
_SAME_ON_EVERY_MACHINE = ("code:", "data:")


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
        if self.record is None or (pair := self.store.predictions(self.entry.key)) is None:
            return None
        predicted, true = pair.astype(np.int64)
        return Predictions(predicted, true)

    @property
    def has_score(self) -> bool:
        return self.record is not None and self.record.accuracy is not None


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

    def aligned_with(self, earlier: "Results") -> tuple["Results", "Results"]:
        """These results and `earlier`, with identities that can be joined."""
        return self, earlier

    @property
    def title(self) -> str:
        return ", ".join(sorted(self.commands)) or "Results"


class Run(NamedTuple):
    store: Reader
    manifest: Manifest


def load_results(paths: Iterable[Path]) -> Results:
    return merge(open_runs(paths))


def open_runs(paths: Iterable[Path]) -> list[Run]:
    """Each folder's run, and those in each pack, from the oldest."""
    runs = [Run(store, _manifest(store)) for path in paths for store in _stores(path)]
    return sorted(runs, key=lambda run: run.manifest.updated)


def merge(runs: Sequence[Run]) -> Results:
    """The code and data seen last hold, and of equal results, that of the last run."""
    sightings = sorted(
        (manifest.seen.get(name, manifest.updated), name, value)
        for _, manifest in runs
        for name, value in manifest.fingerprint.items()
        if name.startswith(_SAME_ON_EVERY_MACHINE)
    )
    latest = {name: value for _, name, value in sightings}
    cells: dict[str, Result] = {}
    for store, manifest in runs:
        current = manifest.fingerprint | latest
        for entry in (entry for suite in manifest.suites.values() for entry in suite.entries):
            record = store.record(entry.key)
            record = public_record(record) if record and record.agrees_with(current) else None
            result = Result(entry, record, store)
            cells[entry.key] = max(result, cells.get(entry.key, result), key=_worth)
    suites = {name: suite for _, manifest in runs for name, suite in manifest.suites.items()}
    return Results(
        cells=list(cells.values()),
        commands={name: suite.command for name, suite in suites.items()},
        published=[value for suite in suites.values() for value in suite.published],
    )


def _worth(result: Result) -> tuple[bool, bool]:
    """One machine's failure, or lack of a device, must not hide another's score."""
    return result.record is not None, result.has_score


def _stores(path: Path) -> Iterator[Reader]:
    if not path.exists():
        raise InputError(f"there is no folder or pack {path}")
    if (path / PACK_NAME).is_file() and not (path / MANIFEST).exists():
        path /= PACK_NAME
    if path.is_dir():
        yield Store(path)
    else:
        yield from (PackedRun(path / name, files) for name, files in read_archive(path).items())


def _manifest(store: Reader) -> Manifest:
    if manifest := store.manifest():
        return public_manifest(manifest)
    for inner in sorted(
        [*store.folder.glob(f"*/{MANIFEST}"), *store.folder.glob(f"*/{PACK_NAME}")]
    ):
        raise InputError(f"{store.folder} holds no results itself; did you mean {inner.parent}?")
    raise InputError(
        f"{store.folder} has no readable {MANIFEST}. Name a folder that `otdabench run` "
        "wrote; running its suite again restores the manifest and keeps the results"
    )
