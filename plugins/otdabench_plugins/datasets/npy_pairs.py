"""Rows in one .npy file and their labels in another, told apart by their names."""

import re
from pathlib import Path

import otdabench as ob
from otdabench_plugins.datasets.keyed import ROW_KEYS
from otdabench_plugins.datasets.tables import LABEL_NAMES

_LABEL_WORDS = {*LABEL_NAMES, "y"} - {"target"}  # `target` more often names the domain.


def is_rows_file(file: Path, *split: str) -> bool:
    """Whether it is named like `features.npy`, or with a `split` like `X_train.npy`."""
    words = _words(file)
    return file.suffix.lower() == ".npy" and any(words == {key, *split} for key in ROW_KEYS)


def labels_file(rows: Path, chosen: str | None) -> Path:
    """The file `chosen` beside `rows`, or else the one that is named as its labels."""
    if chosen is not None:
        if not (file := rows.parent / chosen).is_file():
            raise ob.InputError(f"{file} does not exist: `labels` names a file beside {rows.name}")
        return file
    rest = _words(rows) - set(ROW_KEYS)
    found = [
        file
        for file in sorted(rows.parent.iterdir())
        if file.suffix.lower() == ".npy"
        and file != rows
        and any(_words(file) == rest | {word} for word in _LABEL_WORDS)
    ]
    if len(found) != 1:
        raise (ob.InputError if found else ob.MissingLabelsError)(
            f"{rows}: {len(found) or 'no'} files beside it are named as its labels, as y.npy is "
            "for X.npy: set `labels` to that file's name, to -1 for the last column, or to `none`"
        )
    return found[0]


def _words(file: Path) -> set[str]:
    return set(re.split(r"[ _.-]+", file.stem.lower()))
