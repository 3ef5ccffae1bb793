"""The results of folders, as one small file."""

from collections.abc import Iterable
from pathlib import Path

from otdabench.results.archive import Files, write_archive
from otdabench.results.loading import Result, Results, Run, merge, open_runs
from otdabench.results.local_paths import public_record
from otdabench.results.store import (
    CONFIDENCE,
    FAILED_RERUN,
    MANIFEST,
    PREDICTIONS,
    RECORD,
    ROW_NAMES,
    SCENE,
)


def pack_results(paths: Iterable[Path], output: Path, *, confidence: bool = True) -> Results:
    """Write a pack that reads as `paths` do, and return what it holds.

    Each run keeps its own manifest, so that the pack also merges with later runs as they would.
    The predictions' `confidence` is most of a pack's size, and no table needs it.
    """
    runs = open_runs(paths)
    results = merge(runs)
    write_archive(output, [_files(run, results.cells, confidence) for run in runs])
    return results


def _files(run: Run, cells: list[Result], confidence: bool) -> Files:
    """A run's files, less the scores that another run replaces.

    One kind of file follows another, which compresses best.
    """
    store, files = run.store, {MANIFEST: run.manifest.model_dump_json().encode()}
    scored = [cell for cell in cells if cell.store is store and cell.has_score]
    kept = {cell.entry.key for cell in scored}
    for key in (entry.key for entry in run.entries):
        for name, record in ((RECORD, store.record(key)), (FAILED_RERUN, store.failed_rerun(key))):
            if record and (key in kept or not record.has_score):
                files[name.format(key)] = public_record(record).model_dump_json().encode()
    scored.sort(key=lambda cell: (cell.entry.identity.target, cell.entry.identity.source))
    kinds = (PREDICTIONS, CONFIDENCE, SCENE) if confidence else (PREDICTIONS, SCENE)
    names = [kind.format(cell.entry.key) for kind in kinds for cell in scored]
    names += [ROW_NAMES.format(cell.record.row_names) for cell in scored if cell.record]
    return files | {name: found for name in dict.fromkeys(names) if (found := store.content(name))}
