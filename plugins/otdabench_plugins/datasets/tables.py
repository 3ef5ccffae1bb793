"""Tables with a row for each sample, and which of their columns are what."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from numpy.typing import NDArray

import otdabench as ob
from otdabench_plugins.datasets.labels import folded

LABEL_NAMES = ("labels", "label", "class", "target")

_MAX_NAMES_SHOWN = 8


def row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Table:
    rows: NDArray[Any]
    labels: NDArray[Any] | None
    columns: Sequence[str] = ()
    """The features' names, if they have any."""

    place: Callable[[int], str] = row_number
    """Says where in the file a row is."""

    texts: Sequence[str] | None = None
    notes: Sequence[str] = ()
    numbers: Sequence[str] = ()
    """What `ignore` calls the features of a text file that has no names."""

    key: str | None = None
    """The name of the array that the rows came from, if they did not come column by column."""


class Columns(NamedTuple):
    """Positions in a table's header."""

    label: int | None
    features: list[int]
    text: int | None
    notes: list[str]


@dataclass(frozen=True)
class Selection:
    """The user's choice of columns or keys. Names match in any letter case."""

    labels: str | None
    features: Sequence[str]
    ignore: Sequence[str]
    text: str | None = None

    @property
    def is_unlabelled(self) -> bool:
        return folded(self.labels or "") == "none"

    @property
    def counts_from_the_end(self) -> bool:
        return bool(re.fullmatch(r"-[1-9]\d*", self.labels or ""))

    def label(self, names: Sequence[str]) -> int | None:
        """The position of the labels. `y` is often a feature, so it comes after the usual names."""
        if self.is_unlabelled:
            return None
        if self.labels and self.counts_from_the_end and -int(self.labels) <= len(names):
            return len(names) + int(self.labels)
        keys = set(map(folded, names)) - set(map(folded, self.features))
        usual = ("y",) if "y" in keys and keys.isdisjoint(LABEL_NAMES) else LABEL_NAMES
        return find(names, "labels", self.labels, usual)

    def columns(self, names: Sequence[str]) -> Columns:
        label = self.label(names)
        keys = [folded(name) for name in names]
        ignored = {label, *(each for pattern in self.ignore for each in _matches(names, pattern))}
        if label is None:  # Labels that are not to be used must not become a feature.
            ignored |= {position for position, key in enumerate(keys) if key in LABEL_NAMES}
        text = None
        if self.text or (
            "text" in keys and not self.features and keys.index("text") not in ignored
        ):
            text = find(names, "text", self.text, ("text",))
            if text == label:
                raise ob.InputError(f"column {names[text]!r} cannot be both `text` and `labels`")
        if self.features:
            chosen = [each for pattern in self.features for each in _matches(names, pattern)]
        elif text is None:  # pandas and R write row names in a first column that has no name.
            chosen = [*range(keys[0] == "unnamed: 0", len(names))]
        else:
            chosen = []
        features = [each for each in dict.fromkeys(chosen) if each not in {*ignored, text}]
        if not features and text is None:
            raise ob.InputError("it has no feature column beside the labels")
        unused = [name for at, name in enumerate(names) if at not in {*ignored, text, *features}]
        notes = []
        if text is not None and unused and not self.features:
            notes = [f"only the text is used, not the columns {', '.join(unused)}"]
        return Columns(label, features, text, notes)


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
    error = ob.MissingLabelsError if option == "labels" and chosen is None else ob.InputError
    raise error(
        f"there is no {chosen or usual[0]!r} among {shown or 'its contents'}{more}: "
        f"set `{option}` to the right name"
        + (", to -1 for the last column, or to `none`" if option == "labels" else "")
    )


def _matches(names: Sequence[str], pattern: str) -> list[int]:
    keys, wanted = [folded(name) for name in names], folded(pattern)
    found = [position for position, key in enumerate(keys) if key == wanted] or [
        position for position, key in enumerate(keys) if fnmatchcase(key, wanted)
    ]
    if not found:
        raise ob.InputError(ob.unknown("column", pattern, names))
    return found
