"""Office-Caltech10 as 800 SURF counts a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

import otdabench as ob
from otdabench.toolkit.download import Resource, extract, find_in, install
from otdabench.toolkit.normalise import standardised
from otdabench_plugins.datasets.array_files import read_mat

_FAMILY = "office-caltech10"
_STEMS = {
    "amazon": "df32548b994e18d364c99e1f317e1fae100597259f0423a41b90f4f68187bb1f",
    "Caltech10": "4f9334c8ced489d5054de97a5fd51a61f017f3bcd1f38c9a85c6d78cb9d7bda5",
    "dslr": "44d673c68e1d07b837893aa74dba3b986e4a6cc3fd66f0dd357683bdef059216",
    "webcam": "a6a9c78b4b7181dfbb58bcfd351d4ebd737f171c31247b8884948aa156d3f700",
}
"""With the SHA-256 of each file in the release."""

_MIRROR = (
    "https://raw.githubusercontent.com/jindongwang/transferlearning/"
    "73cb050b7e8b969b9d0ebb04a9377aa033043eb2/code/BDA/data"
)
_CLASSES = (
    *("back_pack", "bike", "calculator", "headphones", "keyboard"),
    *("laptop_computer", "monitor", "mouse", "mug", "projector"),
)


def _file_name(stem: str) -> str:
    return f"{stem}_SURF_L10.mat"


class _OfficeCaltech(ob.Dataset):
    # The authors' page has probably gone, so their files come from a public copy.
    resources: ClassVar[tuple[Resource, ...]] = tuple(
        Resource(_file_name(stem), (f"{_MIRROR}/{_file_name(stem)}",), f"sha256:{digest}")
        for stem, digest in _STEMS.items()
    )
    stem: ClassVar[str]
    official_rows: ClassVar[int]

    normalisation: Literal["published", "rows", "none"] = "published"
    """`rows` divides each row by its sum; `published` then standardises the domain's columns."""

    def files(self, data_dir: Path) -> list[Path]:
        places = [data_dir / each / _FAMILY / _file_name(self.stem) for each in ("", "originals")]
        return [next((place for place in places if place.is_file()), places[0])]

    def is_present(self, data_dir: Path) -> bool:
        return self.files(data_dir)[0].is_file()

    def fetch(self, data_dir: Path, archives: Sequence[Path] = ()) -> None:
        resources = self.resources
        if any(archive.suffix.lower() == ".mat" for archive in archives):
            resources = tuple(Resource(each.file_name, each.urls) for each in resources)
        elif archives:
            resources = (Resource("GFK_v1.zip", ()),)
        install(self, data_dir, resources, _collect, archives)

    def load(self, data_dir: Path) -> ob.Domain:
        features, labels = _read(self.files(data_dir)[0])
        if self.normalisation != "none":
            features /= features.sum(axis=1, keepdims=True)
        if self.normalisation == "published":
            features[:] = standardised(features, features)
        notes = []
        if len(labels) != self.official_rows:
            notes.append(f"{len(labels):,} rows in place of {self.official_rows:,}")
        return ob.Domain(_CLASSES, ob.Split(ob.Arrays(features), labels), notes=notes)


def _read(file: Path) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    try:
        arrays = read_mat(file)
        if not {"fts", "labels"} <= set(arrays):
            raise ob.InputError("it must hold `fts` and `labels`")
        features, labels = arrays["fts"], arrays["labels"].ravel()
        if len(features) != len(labels) or not np.isin(labels, range(1, 11)).all():
            raise ob.InputError("it must hold a label from 1 to 10 for each row")
    except ob.InputError as error:
        raise ob.InputError(f"{file}: {error}") from error
    return features.astype(np.float64), labels.astype(np.int64) - 1


def _collect(files: Sequence[Path], staged: Path) -> None:
    """Take the four files from the release's archive, or as they were given."""
    if len(files) == 1:
        extract(files[0], staged.parent, lambda name: name.endswith(".mat"))
        files = [find_in(staged.parent, _file_name(stem)) for stem in _STEMS]
    for stem, file in zip(_STEMS, files, strict=True):
        _read(file)  # Imported files have no checksum, since copies are often saved again.
        (staged / _file_name(stem)).write_bytes(file.read_bytes())


class Amazon(_OfficeCaltech):
    """Office-Caltech10 (Gong, Shi, Sha and Grauman): SURF features of 958 product photos."""

    name = "office-caltech10/amazon"
    version = 1
    stem = "amazon"
    official_rows = 958


class Caltech(_OfficeCaltech):
    """Office-Caltech10 (Gong, Shi, Sha and Grauman): SURF features of 1,123 Caltech-256 photos."""

    name = "office-caltech10/caltech"
    version = 1
    stem = "Caltech10"
    official_rows = 1_123


class Dslr(_OfficeCaltech):
    """Office-Caltech10 (Gong, Shi, Sha and Grauman): SURF features of 157 SLR photos."""

    name = "office-caltech10/dslr"
    version = 1
    stem = "dslr"
    official_rows = 157


class Webcam(_OfficeCaltech):
    """Office-Caltech10 (Gong, Shi, Sha and Grauman): SURF features of 295 webcam photos."""

    name = "office-caltech10/webcam"
    version = 1
    stem = "webcam"
    official_rows = 295
