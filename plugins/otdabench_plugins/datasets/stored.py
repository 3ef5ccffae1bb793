"""Sets of small images, kept in the data directory as `NAME/{train,test}.npz`."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

import otdabench as ob
from otdabench.toolkit.download import Resource, install
from otdabench_plugins.datasets.array_files import read_npz

SPLITS = ("train", "test")
Labelled = tuple[NDArray[np.uint8], NDArray[Any]]
"""Images as N×H×W or N×H×W×3, and their class numbers."""


class StoredImages(ob.Dataset):
    """Each file holds `images` and `labels`, which number `class_names` from 0."""

    class_names: ClassVar[tuple[str, ...]]

    def files(self, data_dir: Path) -> list[Path]:
        return [data_dir / self.name / f"{split}.npz" for split in SPLITS]

    def is_present(self, data_dir: Path) -> bool:
        return all(file.is_file() for file in self.files(data_dir))

    def load(self, data_dir: Path) -> ob.Domain:
        train, test = (self._split(file) for file in self.files(data_dir))
        if train.inputs.shape != test.inputs.shape:
            raise ob.InputError(f"{data_dir / self.name}: train and test images differ in size")
        return ob.Domain(self.class_names, train, test, self.notes(train, test))

    @abstractmethod
    def notes(self, train: ob.Split, test: ob.Split) -> list[str]:
        """How this copy differs from the official set."""

    def _split(self, file: Path) -> ob.Split:
        cure = f"delete {file.parent} and run: otdabench data fetch {self.name}"
        try:
            arrays = read_npz(file)
            if not {"images", "labels"} <= set(arrays):
                raise ob.InputError("it must hold `images` and `labels`")
            inputs, labels = ob.Arrays(arrays["images"]), arrays["labels"]
            if arrays["images"].ndim < 3 or labels.shape != (len(inputs),):
                raise ob.InputError("it must hold N images and N labels")
            if not np.isin(labels, range(len(self.class_names))).all():
                raise ob.InputError(f"labels must run from 0 to {len(self.class_names) - 1}")
        except (ob.InputError, OSError) as error:
            raise ob.InputError(f"{file}: {error}. Mend it, or {cure}") from error
        return ob.Split(inputs, labels.astype(np.int64))


class OfficialImages(StoredImages):
    """A set that is made from its publisher's files."""

    resources: ClassVar[tuple[Resource, ...]]
    official_rows: ClassVar[tuple[int, int]]
    official_shape: ClassVar[tuple[int, int, int]]

    @abstractmethod
    def parse(self, files: Sequence[Path], scratch: Path) -> Sequence[Labelled]:
        """The train and test splits in the publisher's `files`."""

    def fetch(self, data_dir: Path, archives: Sequence[Path] = ()) -> None:
        install(self, data_dir, self.resources, self._convert, archives)

    def notes(self, train: ob.Split, test: ob.Split) -> list[str]:
        notes = [
            f"{len(split.labels):,} {name} rows in place of {official:,}"
            for name, split, official in zip(SPLITS, (train, test), self.official_rows, strict=True)
            if len(split.labels) != official
        ]
        if (shape := train.inputs.shape) and shape != self.official_shape:
            notes.append(f"{_size(shape)} in place of {_size(self.official_shape)}")
        return notes

    def _convert(self, files: Sequence[Path], staged: Path) -> None:
        for split, (images, labels) in zip(SPLITS, self.parse(files, staged.parent), strict=True):
            file = staged / f"{split}.npz"
            np.savez(file, images=np.ascontiguousarray(images), labels=labels.astype(np.int64))


def _size(shape: tuple[int, ...]) -> str:
    channels, height, width = shape
    return f"{width}×{height} px {'grey' if channels == 1 else 'colour'}"
