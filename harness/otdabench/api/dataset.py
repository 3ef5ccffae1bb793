"""Datasets: one domain's rows, labels and class names."""

import inspect
import unicodedata
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeFloat, PositiveInt

from otdabench.api.inputs import Inputs
from otdabench.api.plugin import Plugin
from otdabench.errors import InputError

UNLABELLED = "(unlabelled)"
"""The class name for rows that have no label."""


class MissingLabelsError(InputError):
    """Raised by `load` for files without labels, which its option `labels: none` would read."""


@dataclass(frozen=True)
class Split:
    inputs: Inputs
    labels: NDArray[np.int64]
    """Each row's position in the domain's `classes`."""

    names: Sequence[str] | None = None
    """What exported predictions call each row. By default: its file's name, or its number from 1.
    No method sees them."""


@dataclass(frozen=True)
class ShotList:
    """A published choice of target rows, as positions in the domain's `train`."""

    labelled: NDArray[np.int64]
    test: NDArray[np.int64]
    validation: NDArray[np.int64]
    """May be empty."""


@dataclass(frozen=True)
class Domain:
    classes: Sequence[str]
    """Class names. Two domains are matched by them, whatever their order or letter case."""

    train: Split
    test: Split | None = None
    """If None, the first 70% of each class in `train` stays there and the rest is tested on."""

    notes: Sequence[str] = ()
    """How this copy differs from the official set. Results and reports repeat these."""

    columns: Sequence[str] = ()
    """The features' names, if they have any. Two domains' columns are then matched by them."""

    shot_lists: Mapping[int, ShotList] = field(default_factory=dict)
    """Under `split: ssda`, by the number of shots. `train` then holds every row."""


class Dataset(Plugin):
    """A domain. The harness applies the options below to what `load` returns."""

    kind = "dataset"

    split: Literal["own", "none", "ssda"] = "own"
    """`none` trains on every row of a source, and scores every row of a target but the drawn
    ones. `ssda` follows the published few-shot lists."""

    classes: tuple[str | int, ...] | None = None
    """Keep only the rows of these classes."""

    label_offset: int = 0
    """Add this to whole-number labels, as −1 does to turn 1 to 10 into 0 to 9."""

    shares: tuple[NonNegativeFloat, ...] | dict[str, NonNegativeFloat] | None = None
    """Drop rows to reach these relative class shares: a list in class order, or by class name,
    where a class that is not named has 1."""

    subsample: PositiveInt | None = None
    """Keep at most this many rows of each split, with the class shares kept."""

    @abstractmethod
    def load(self, data_dir: Path) -> Domain:
        """Read the domain, without writing to `data_dir`."""

    def files(self, data_dir: Path) -> Sequence[Path] | None:
        """The files and folders that `load` reads.

        While these are untouched, stored results are reused without loading anything. If None,
        every run loads the data to see whether it has changed.
        """
        return None

    def is_present(self, data_dir: Path) -> bool:
        """Whether `load` can go ahead without `fetch`."""
        return True

    def fetch(self, data_dir: Path, archives: Sequence[Path] = ()) -> None:
        """Put the data in `data_dir`, whole or not at all, from `archives` or by download."""
        raise InputError(f"dataset {self.name!r} has nothing to download or import")


def name_key(name: str) -> str:
    """What two domains' classes and columns are matched by."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def common_option(dataset: Dataset, name: str) -> Any:
    """An option that `Dataset` declares; None if a subclass uses the name for something else."""
    owner = next(base for base in type(dataset).__mro__ if name in inspect.get_annotations(base))
    return getattr(dataset, name) if owner is Dataset else None
