"""What planning needs to know of a dataset, remembered while its files are untouched."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from otdabench.api.dataset import Dataset, name_key
from otdabench.api.inputs import RowShape
from otdabench.errors import ContractError, InputError
from otdabench.hashing import digest
from otdabench.runner.cache.folder import Cache
from otdabench.runner.planning.code import CodeDigests
from otdabench.runner.protocol import domains
from otdabench.runner.protocol.matching import shared_classes
from otdabench.suite.cells import Cell, Task
from otdabench.suite.choice import Choice


class DatasetSummary(BaseModel, frozen=True):
    digest: str
    classes: list[str]
    shape: RowShape
    notes: list[str]
    columns: list[str]


def absent_datasets(cells: Iterable[Cell], data_dir: Path) -> list[Choice[Dataset]]:
    choices = {each.label: each for cell in cells for each in (cell.task.source, cell.task.target)}
    return [choice for choice in choices.values() if not choice.plugin.is_present(data_dir)]


def summarise(
    choice: Choice[Dataset], data_dir: Path, cache: Cache, code: CodeDigests
) -> DatasetSummary:
    dataset = choice.plugin
    try:
        files = dataset.files(data_dir)
        readers = code.of_class(type(dataset)), code.of_modules(domains.__name__)
        stamps = list(_stamps(files or (), set()))
        memo = cache.file("domains", digest(readers, choice.signature, stamps))
        if files and (facts := memo.facts()):
            return DatasetSummary.model_validate(facts)
        domain = domains.prepare_domain(dataset, data_dir)
    except Exception as error:
        is_worded = isinstance(error, InputError | ContractError)
        cause = error if is_worded else f"{type(error).__name__}: {error}"
        raise InputError(f"dataset {choice.label!r}: {cause}") from error
    summary = DatasetSummary(
        digest=domain.digest,
        classes=domain.classes,
        shape=domain.train.inputs.shape,
        notes=domain.notes,
        columns=domain.columns,
    )
    if files:
        memo.write({}, summary.model_dump())
    return summary


def task_classes(task: Task, source: DatasetSummary, target: DatasetSummary) -> list[str]:
    """The classes that a task is about. Raises if its two domains do not go together."""
    kinds = [_kind_of_rows(summary.shape) for summary in (source, target)]
    if kinds[0] != kinds[1]:
        raise InputError(f"{task.label}: the source has {kinds[0]}, but the target has {kinds[1]}")
    ours, theirs = set(source.columns), set(target.columns)
    if ours != theirs and ours & theirs and not _in_same_places(source.columns, target.columns):
        raise InputError(
            f"{task.label}: the columns cannot be matched by name or by position. Only the source "
            f"has {sorted(ours - theirs)[:5]}, and only the target {sorted(theirs - ours)[:5]}"
        )
    classes = shared_classes(source.classes, target.classes)
    if len(classes) < 2:
        raise InputError(
            f"{task.label}: the domains share {'only one class' if classes else 'no classes'}. "
            f"Classes are matched by name; the source's begin {source.classes[:5]} "
            f"and the target's {target.classes[:5]}"
        )
    return classes


def task_notes(
    task: Task, source: DatasetSummary, target: DatasetSummary, classes: list[str]
) -> list[str]:
    """How a task's data differs from the official sets, and which classes it leaves out."""
    notes = [f"{task.source.label}: {note}" for note in source.notes]
    notes += [f"{task.target.label}: {note}" for note in target.notes]
    kept = set(map(name_key, classes))
    if left := [name for name in source.classes + target.classes if name_key(name) not in kept]:
        names = ", ".join(left[:6]) + ", …" * (len(left) > 6)
        notes.append(f"{task.label}: only the {len(classes)} shared classes are used, not {names}")
    return list(dict.fromkeys(notes))


def _in_same_places(first: list[str], second: list[str]) -> bool:
    shared = set(first) & set(second)
    return all(a == b or not {a, b} & shared for a, b in zip(first, second, strict=True))


def _kind_of_rows(shape: RowShape) -> str:
    return f"features of {shape[0]} dimensions" if shape and len(shape) == 1 else "images"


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
