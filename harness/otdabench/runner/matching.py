"""Checking that a task's domains go together, before any work starts."""

from collections.abc import Sequence

from otdabench.api.dataset import UNLABELLED, Dataset, common_option, name_key
from otdabench.api.inputs import RowShape
from otdabench.errors import InputError
from otdabench.runner.domains import MARKS, Summary, whole_numbers
from otdabench.suite.cells import Cell
from otdabench.suite.choice import Choice


def match_domains(
    cell: Cell, sources: Sequence[Summary], target: Summary
) -> tuple[list[str], list[str]]:
    """The classes that the source model knows, and the notes on the task's data."""
    task = cell.task
    try:
        for choice, source in zip(task.sources, sources, strict=True):
            check_rows(source, target)
            check_labels(choice, source, task.target, target)
        classes, note = _classes(cell, sources, target)
    except InputError as error:
        raise task.error(str(error)) from None
    notes = [
        f"{choice.label}: {each}"
        for choice, summary in zip(task.domains, [*sources, target], strict=True)
        for each in summary.notes
    ]
    return classes, list(dict.fromkeys(notes + [f"{task.label}: {each}" for each in note]))


def check_rows(source: Summary, target: Summary) -> None:
    ours, theirs = (_kind_of_rows(each.shape) for each in (source, target))
    if ours != theirs:
        raise InputError(f"the source has {ours}, but the target has {theirs}")
    first, second = set(source.columns), set(target.columns)
    if first and second and first != second:
        raise InputError(
            f"the columns' names differ. Only the source has {sorted(first - second)[:5]}, and "
            f"only the target {sorted(second - first)[:5]}. Rename them or, if they are in the "
            "same order, give either dataset `match_columns: position`"
        )


def check_labels(
    source_choice: Choice[Dataset], source: Summary, target_choice: Choice[Dataset], target: Summary
) -> None:
    """Refuse labels that are likely to be misread. Naming a dataset's `classes` settles it."""
    if common_option(source_choice.plugin, "classes"):
        return
    if UNLABELLED in source.classes:
        raise InputError(
            "the source has rows without a label: list its `classes` to leave them out"
        )
    if "-1" in source.classes and not _is_signed_scale(source):
        raise InputError(
            "the source has the label -1, which marks unlabelled rows only in a target. List the "
            "source's `classes`: without -1 to leave those rows out, or with it if it is a class"
        )
    ours, theirs = (
        whole_numbers([name for name in each.classes if name not in MARKS])
        for each in (source, target)
    )
    if ours and theirs and not common_option(target_choice.plugin, "classes"):
        offset = min(ours) - min(theirs)
        if abs(offset) == 1 and max(ours) - max(theirs) == offset:
            raise InputError(
                f"the labels seem to be off by one: {min(ours)} to {max(ours)} in the source, and "
                f"{min(theirs)} to {max(theirs)} in the target. Give the target `label_offset: "
                f"{offset}` or, if the classes overlap in part, list either dataset's `classes`"
            )


def check_protocol(cell: Cell, target: Summary) -> None:
    """Refuse shots or an evaluation that the target's published lists do not have."""
    if cell.task.target.plugin.split != "ssda":
        return
    if cell.shots not in target.shot_lists:
        shots = " or ".join(map(str, sorted(target.shot_lists)))
        raise cell.task.error(f"the published lists have {shots} shots, not {cell.shots}")
    if cell.evaluation == "validation" and not target.shot_lists[cell.shots]:
        raise cell.task.error("the published lists have no rows to validate or select on")


def _is_signed_scale(source: Summary) -> bool:
    """Whether −1 is plainly a class, as it is among −1 and 1, or −2 to 2."""
    numbers = whole_numbers(source.classes)
    if not numbers or -min(numbers) != max(numbers):
        return False
    return 0 not in numbers or 2 * source.counts[numbers.index(-1)] < sum(source.counts)


def _classes(
    cell: Cell, sources: Sequence[Summary], target: Summary
) -> tuple[list[str], list[str]]:
    spellings: dict[str, str] = {}
    for name in (name for source in sources for name in source.classes):
        spellings.setdefault(name_key(name), name)
    in_source, in_target, notes = list(spellings.values()), list(target.classes), []
    if marks := [name for name in MARKS if name in in_target and name not in in_source]:
        if not (in_target := [name for name in in_target if name not in marks]):
            raise InputError(
                "every target row is unlabelled (empty or -1), so none can be scored; "
                "`otdabench adapt` predicts their classes"
            )
        notes.append("unlabelled rows (empty or -1) are adapted to, and never drawn or scored")
    target_keys = set(map(name_key, in_target))
    shared = [name for key, name in spellings.items() if key in target_keys]
    source_only = [name for name in in_source if name not in shared]
    target_only = [name for name in in_target if name_key(name) not in spellings]
    if len(in_source if cell.label_space == "partial" and shared else shared) < 2:
        raise InputError(
            f"the domains share {'only one class' if shared else 'no classes'}. Classes are "
            f"matched by name; the source's begin {in_source[:5]} and the target's {in_target[:5]}"
        )
    if cell.label_space == "open" and not target_only:
        raise InputError(
            "`label_space: open` needs a target class that the source lacks: name the known ones "
            "in the source's `classes`"
        )
    unused = {"shared": source_only + target_only, "partial": target_only, "open": source_only}
    if left := unused[cell.label_space]:
        names = ", ".join(left[:6]) + ", …" * (len(left) > 6)
        notes.append(f"only the {len(shared)} shared classes are used, not {names}")
    return (in_source if cell.label_space == "partial" else shared), notes


def _kind_of_rows(shape: RowShape) -> str:
    return f"features of {shape[0]} dimensions" if shape and len(shape) == 1 else "images"
