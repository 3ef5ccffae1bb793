"""From labels as people write them to class names and numbers."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

import otdabench as ob

DIGITS = tuple("0123456789")

_NUMBER = re.compile(r"[+-]?\d{1,40}(\.\d*)?([eE][+-]\d\d?)?", re.ASCII)
_MEASUREMENT = re.compile(r"[+−-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]\d\d?)?", re.ASCII)
_MISSING = {"#n/a", "<na>", "n/a", "na", "nan", "none", "null"}


def class_name(label: object) -> str:
    """One spelling for labels such as 1, 1.0, "01" and " 1 "."""
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if _NUMBER.fullmatch(typed := text.replace("−", "-")):
        text = typed
    if _NUMBER.fullmatch(text) and (number := Decimal(text)) == int(number):
        return str(int(number))
    return text


def folded(name: str) -> str:
    """What is left of a name when letter case and width do not count."""
    return unicodedata.normalize("NFKC", name).casefold()


def class_names(labels: NDArray[Any], place: Callable[[int], str]) -> NDArray[np.str_]:
    """Each row's class name, or `ob.UNLABELLED`. `place` says where a row is, for a refusal."""
    distinct, first_rows, inverse = np.unique(labels, return_index=True, return_inverse=True)
    names = [class_name(label) for label in distinct]
    # Among words, `NA` or `none` may well be a class.
    numeric = all(_NUMBER.fullmatch(name) or folded(name) in _MISSING for name in names if name)
    missing = [not name or (numeric and folded(name) in _MISSING) for name in names]
    for name, row, is_missing in zip(names, first_rows.tolist(), missing, strict=True):
        if is_missing and "-1" in names:
            raise ob.InputError(
                f"{place(row)} has no label ({name!r}), and other rows have the label -1, which "
                "may be a class: mark unlabelled rows in one way, and rename a class -1"
            )
        if is_missing and {*compress(names, np.logical_not(missing))} == {"1"}:
            raise ob.InputError(
                f"{place(row)} has no label ({name!r}), and all the other rows have 1: label the "
                "rows of the other class"
            )
        if not is_missing and labels.dtype.kind == "f" and not labels[row].is_integer():
            raise fractional(name, place(row))
    named: NDArray[np.str_] = np.where(missing, ob.UNLABELLED, np.array(names, dtype=str))
    return named[inverse]


def refuse_measurements(labels: Sequence[str], place: Callable[[int], str]) -> None:
    """In a text file, labels that are all numbers must be whole ones."""
    rows = {label.strip(): row for row, label in reversed(list(enumerate(labels)))}
    stated = {label: row for label, row in rows.items() if label and folded(label) not in _MISSING}
    if all(_MEASUREMENT.fullmatch(label) for label in stated):
        for label in sorted(stated, key=stated.__getitem__):
            if not float(label.replace(",", ".").replace("−", "-")).is_integer():
                raise fractional(label, place(stated[label]))


def fractional(label: str, place: str) -> ob.InputError:
    return ob.InputError(
        f"{place} has the label {label}, but labels are whole numbers or text: set `labels` to the "
        "right ones, or put a letter before each if these do name classes"
    )


def twins(names: NDArray[np.str_]) -> tuple[int, int] | None:
    """The first two rows whose names differ only in letter case or a final period."""
    seen: dict[str, int] = {}
    for row in np.sort(np.unique(names, return_index=True)[1]).tolist():
        if (first := seen.setdefault(_class_key(names[row]), row)) != row:
            return first, row
    return None


def labelled_domain(
    parts: Sequence[tuple[ob.Inputs, NDArray[np.str_]]], notes: Sequence[str] = ()
) -> ob.Domain:
    """A domain from the rows and class names of its train split, then of any test split."""
    spellings: dict[str, str] = {}
    for _, names in parts:
        for name in dict.fromkeys(names.tolist()):
            spellings.setdefault(_class_key(name), name)
    classes = sorted(spellings, key=_class_order)
    numbers = {name: number for number, name in enumerate(classes)}
    train, *test = (
        ob.Split(inputs, np.array([numbers[_class_key(name)] for name in names.tolist()], np.int64))
        for inputs, names in parts
    )
    return ob.Domain([spellings[name] for name in classes], train, next(iter(test), None), notes)


def _class_key(name: str) -> str:
    return folded(name).removesuffix(".")


def _class_order(name: str) -> tuple[bool, Decimal | str, str]:
    """Numbers by value, then text."""
    return (False, Decimal(name), name) if _NUMBER.fullmatch(name) else (True, name, name)
