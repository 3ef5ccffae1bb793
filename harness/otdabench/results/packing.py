"""The current results of folders, as one small file."""

from collections.abc import Iterable
from pathlib import Path

from otdabench.results.archive import Files, write_archive
from otdabench.results.loading import Result, Results, Run, merge, open_runs
from otdabench.results.store import MANIFEST, PREDICTIONS, RECORD, SCENE


def pack_results(paths: Iterable[Path], output: Path) -> Results:
    """Write a pack that reads as `paths` do, and return what it holds.

    Each run keeps its own manifest, so that the pack also merges with later runs as they would.
    """
    runs = open_runs(paths)
    results = merge(runs)
    write_archive(output, [_current_files(run, results.cells) for run in runs])
    return results


def _current_files(run: Run, cells: list[Result]) -> Files:
    """One kind of file after another, which compresses best."""
    own = [cell for cell in cells if cell.store is run.store]
    files = {MANIFEST: run.manifest.model_dump_json().encode()}
    for cell in own:
        if cell.record:
            files[RECORD.format(cell.entry.key)] = cell.record.model_dump_json().encode()
    scored = [cell.entry for cell in own if cell.has_score]
    scored.sort(key=lambda entry: (entry.identity.target, entry.identity.source))
    for name in (kind.format(entry.key) for kind in (PREDICTIONS, SCENE) for entry in scored):
        if content := run.store.content(name):
            files[name] = content
    return files
