"""Finding the columns of a table that give away its labels."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import otdabench as ob
from otdabench_plugins.datasets.labels import folded

_ID_NAME = re.compile(r"(.*[ _.-])?id|index|idx")
_CAMEL_ID_NAME = re.compile(r".*[a-z0-9]I[Dd]")
_COUNT_NAME = re.compile(
    r"unnamed: \d+|level_0|rows?|u?uid|#"
    r"|(row|line|record|sample|image|img|file|item|user|patient|subject|serial)"
    r"[ _.-]?(id|idx|index|no|nr|num|number)\.?"
)
_LABEL_NAME = re.compile(r"(label|class|target)[ _.-]?(id|idx|index|no|num|number|code|encoded)")

_FEWEST_COUNTED_ROWS = 20
_FEWEST_ROWS_OUTSIDE_A_CLASS = 5
_FIRST_LOOK = 64


class Leak(NamedTuple):
    columns: list[int]
    cause: str
    tells_labels: bool
    """False for a counter in a table where it says nothing of the class, as it would if sorted."""


def leaks(rows: NDArray[Any], labels: NDArray[np.str_], names: Sequence[str] = ()) -> list[Leak]:
    """IDs, counters and recodings of the label. A measurement is none, however good it is."""
    known = ~np.isin(labels, ("-1", ob.UNLABELLED))
    if len(np.unique(labels[known])) < 2:
        known[:] = True  # As with the labels -1 and 1.
    classes = np.unique(labels, return_inverse=True)[1]
    whole = _whole_columns(rows)
    found = []
    for column, name in enumerate(names):
        key = folded(name)
        if column in whole and _LABEL_NAME.fullmatch(key):
            found.append(Leak([column], "seems to be a copy of the label", True))
        elif _ID_NAME.fullmatch(key) or (
            column in whole and (_COUNT_NAME.fullmatch(key) or _CAMEL_ID_NAME.fullmatch(name))
        ):
            found.append(Leak([column], "seems to number the rows", True))
    if len(rows) >= _FEWEST_COUNTED_ROWS:
        found += filter(None, (_counter(rows, column, classes, known) for column in sorted(whole)))
    return found + _recodings(rows, classes, np.flatnonzero(known))


def _whole_columns(rows: NDArray[Any]) -> set[int]:
    likely = np.flatnonzero((rows[:_FIRST_LOOK] % 1 == 0).all(axis=0))
    return set(likely[(rows[:, likely] % 1 == 0).all(axis=0)].tolist())


def _counter(
    rows: NDArray[Any], column: int, classes: NDArray[np.intp], known: NDArray[np.bool_]
) -> Leak | None:
    """Whole numbers that lie close together and yet do not repeat, as measurements would."""
    values = rows[:, column].astype(np.float64)
    steps = np.diff(np.sort(values))
    if 30 * (ties := int((steps == 0).sum())) > len(steps):
        return None
    neighbours = int((steps == steps[steps > 0].min()).sum())
    in_order = classes[known][np.argsort(values[known], kind="stable")]
    count = len(np.unique(in_order))
    runs = 1 + int((np.diff(in_order) != 0).sum())
    tells = 1 < count <= len(in_order) / 3 and runs <= max(count, len(in_order) / 50)
    crowded = neighbours >= max(_FEWEST_COUNTED_ROWS - 2, 30 * ties)
    rising_or_falling = abs(np.sign(np.diff(values)).sum()) == len(steps)
    if neighbours >= 0.8 * len(steps) or (tells and (crowded or rising_or_falling)):
        return Leak([column], "seems to number the rows", tells)
    return None


def _recodings(
    rows: NDArray[Any], classes: NDArray[np.intp], known: NDArray[np.intp]
) -> list[Leak]:
    """Columns with one value a class that tell all the classes apart, alone or together."""
    _, firsts, inverse, counts = np.unique(
        classes[known], return_index=True, return_inverse=True, return_counts=True
    )
    if len(known) - counts.max() < _FEWEST_ROWS_OUTSIDE_A_CLASS or len(known) < 2 * len(counts):
        return []
    models = known[firsts]
    columns = np.flatnonzero((rows[models] != rows[models[0]]).any(axis=0))
    for some in (slice(_FIRST_LOOK), slice(None)):
        same = rows[np.ix_(known[some], columns)] == rows[np.ix_(models[inverse[some]], columns)]
        columns = columns[same.all(axis=0)]
    codes = rows[np.ix_(models, columns)]
    alone = [len(np.unique(code)) == len(models) for code in codes.T]
    if any(alone):
        return [Leak([int(each)], "is the label in another form", True) for each in columns[alone]]
    if len(columns) and len(np.unique(codes, axis=0)) == len(models):
        return [Leak(columns.tolist(), "with others spells out the label", True)]
    return []
