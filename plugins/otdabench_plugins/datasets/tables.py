"""Tables with a row a sample: which columns are what, and reading them from Parquet."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import otdabench as ob
from otdabench_plugins.datasets.labels import folded

LABEL_NAMES = ("labels", "label", "class", "target")

_IDENTIFIER = re.compile(r"(.*[ _.-])?id|index|idx")
_FEWEST_COUNTED_ROWS = 20
_MAX_NAMES_SHOWN = 8


def row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Table:
    rows: NDArray[Any]
    labels: NDArray[Any]
    columns: Sequence[str] = ()
    """The features' names, if they have any."""

    place: Callable[[int], str] = row_number
    """Says where in the file a row is."""


@dataclass(frozen=True)
class Selection:
    """The user's choice of columns or keys. Names match in any letter case."""

    labels: str | None
    features: Sequence[str]
    ignore: Sequence[str]

    def columns(self, names: Sequence[str]) -> tuple[int, list[int]]:
        """The positions of the label and of the features."""
        label = find(names, "labels", self.labels, LABEL_NAMES)
        if self.features:
            chosen = [each for pattern in self.features for each in _matches(names, pattern)]
        else:  # pandas and R write row names in a first column that has no name.
            chosen = [*range(folded(names[0]) == "unnamed: 0", len(names))]
        ignored = {label, *(each for pattern in self.ignore for each in _matches(names, pattern))}
        if not (features := [each for each in dict.fromkeys(chosen) if each not in ignored]):
            raise ob.InputError(f"it has no feature column beside the labels in {names[label]!r}")
        return label, features

    def refuse_identifiers(self, rows: NDArray[Any], columns: Sequence[str]) -> None:
        """Tables are often sorted by class, so a row's number as a feature gives its label away."""
        if self.features:
            return
        counts = (np.diff(rows, axis=0) == 1).all(axis=0)
        for name, counts_rows in zip(columns, counts, strict=True):
            if _IDENTIFIER.fullmatch(folded(name)) or (
                counts_rows and len(rows) >= _FEWEST_COUNTED_ROWS
            ):
                raise ob.InputError(
                    f"column {name!r} seems to number the rows: set `ignore: [{name!r}]`, or "
                    '`features: "*"` if it is a feature'
                )


def find(names: Sequence[str], option: str, chosen: str | None, usual: Sequence[str]) -> int:
    """The position of the one name that `option` has chosen, or else of the one usual name."""
    if chosen is not None and names.count(chosen) == 1:
        return names.index(chosen)
    wanted = usual if chosen is None else [folded(chosen)]
    found = [position for position, name in enumerate(names) if folded(name) in wanted]
    if len(found) == 1:
        return found[0]
    if found:
        rivals = " and ".join(repr(names[position]) for position in found)
        raise ob.InputError(f"both {rivals} could be the {option}: set `{option}` to one name")
    shown = ", ".join(map(repr, names[:_MAX_NAMES_SHOWN]))
    more = f" and {len(names) - _MAX_NAMES_SHOWN} more" if len(names) > _MAX_NAMES_SHOWN else ""
    raise ob.InputError(
        f"there is no {chosen or usual[0]!r} among {shown or 'its contents'}{more}: "
        f"set `{option}` to the right name"
    )


def _matches(names: Sequence[str], pattern: str) -> list[int]:
    keys, wanted = [folded(name) for name in names], folded(pattern)
    found = [position for position, key in enumerate(keys) if key == wanted] or [
        position for position, key in enumerate(keys) if fnmatchcase(key, wanted)
    ]
    if not found:
        raise ob.InputError(ob.unknown("column", pattern, names))
    return found


def read_parquet(file: Path, selection: Selection) -> Table:
    """A column whose cells are lists, as embeddings are stored, gives that many features."""
    import pandas as pd

    try:
        frame = pd.read_parquet(file)
    except (ValueError, NotImplementedError) as error:
        raise ob.InputError(f"it is not a readable Parquet file ({error})") from error
    if frame.empty:
        raise ob.InputError("it has no rows")
    names = [str(name).strip() for name in frame.columns]
    label, features = selection.columns(names)
    blocks, columns = [], []
    for position in features:
        name, cells = names[position], frame.iloc[:, position]
        try:
            block = np.array(cells.tolist() if cells.dtype.kind not in "biuf" else cells, float)
        except (TypeError, ValueError) as error:
            raise ob.InputError(
                f"column {name!r} holds neither numbers nor lists of one length ({error}): "
                f"set `ignore: [{name!r}]`"
            ) from error
        blocks.append(block.reshape(len(block), -1))
        width = blocks[-1].shape[1]
        columns += [name] if block.ndim == 1 else [f"{name}[{each}]" for each in range(width)]
    cells = frame.iloc[:, label]
    labels = np.array(cells.astype(object).where(cells.notna(), "").tolist())
    if labels.ndim != 1:
        raise ob.InputError(f"column {names[label]!r} must hold one label a row")
    selection.refuse_identifiers(rows := np.hstack(blocks), columns)
    return Table(rows, labels.astype(str) if labels.dtype == object else labels, columns)
