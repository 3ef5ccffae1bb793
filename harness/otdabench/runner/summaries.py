"""Finding, fetching and summarising a run's datasets. A summary lasts while its files do."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from otdabench.api.dataset import Dataset
from otdabench.errors import ContractError, InputError
from otdabench.hashing import digest
from otdabench.runner.cache import Cache
from otdabench.runner.code import CodeDigests
from otdabench.runner.domains import Summary
from otdabench.suite.cells import Cell
from otdabench.suite.choice import Choice

T = TypeVar("T")


@contextmanager
def naming(dataset: Choice[Dataset]) -> Iterator[None]:
    """Turn whatever a dataset raises into an `InputError` that names it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        is_worded = isinstance(error, InputError | ContractError)
        cause = error if is_worded else f"{type(error).__name__}: {error}"
        raise InputError(f"dataset {dataset.label!r}: {cause}") from error


def absent_datasets(cells: Iterable[Cell], data_dir: Path) -> list[Choice[Dataset]]:
    absent = []
    for choice in {each.label: each for cell in cells for each in cell.task.domains}.values():
        with naming(choice):
            absent += [] if choice.plugin.is_present(data_dir) else [choice]
    return absent


def fetch_absent(cells: Iterable[Cell], data_dir: Path) -> None:
    for choice in absent_datasets(cells, data_dir):
        with naming(choice):
            if not choice.plugin.is_present(data_dir):  # One archive may hold several.
                choice.plugin.fetch(data_dir)


def remembered(
    choice: Choice[Dataset],
    summarise: Callable[[Choice[Dataset]], Summary | T],
    data_dir: Path,
    cache: Cache,
    code: CodeDigests,
    state: str,
) -> Summary | T:
    """What `summarise` gives, from the cache if the dataset's code and files are as they were."""
    with naming(choice):
        files = choice.plugin.files(data_dir)
        stamps = list(_stamps(files or (), set()))
    readers = code.of_class(type(choice.plugin)), code.of_modules(Summary.__module__), state
    memo = cache.file("domains", digest(readers, choice.signature, stamps))
    if files and (facts := memo.facts()):
        return Summary.model_validate(facts)
    summary = summarise(choice)
    if files and isinstance(summary, Summary):
        memo.write({}, summary.model_dump())
    return summary


def _stamps(paths: Iterable[Path], entered: set[Path]) -> Iterator[object]:
    for path in map(Path, paths):
        if path.is_dir():
            yield str(path), str(folder := path.resolve())
            if folder not in entered:  # Links may form a loop.
                entered.add(folder)
                yield from _stamps(sorted(path.iterdir()), entered)
        elif path.exists():
            status = path.stat()
            yield str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns
