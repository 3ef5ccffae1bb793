"""Published sets of picture files, kept in the data directory as `FAMILY/DOMAIN/CLASS/*`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from PIL import Image
from pydantic import model_validator

import otdabench as ob
from otdabench.toolkit.download import Resource, extract, find_in, install_folder
from otdabench_plugins.datasets import ssda
from otdabench_plugins.datasets.folders import class_pictures
from otdabench_plugins.datasets.labels import class_name, labelled_domain


class FamilyDomain(ob.Dataset):
    """One domain of a family, whose one archive holds all its domains unless `own_archive`."""

    resources: ClassVar[tuple[Resource, ...]]
    own_archive: ClassVar[bool] = False
    official_rows: ClassVar[int]
    official_side: ClassVar[int] = 0
    """The release has pictures at least this large, if that is known."""

    official_suffix: ClassVar[tuple[str, ...]] = ()
    """The release's file types, if a copy in another is likely."""

    folder: ClassVar[str] = ""
    """The publisher's name for the domain's folder, if it is not the dataset's."""

    benchmark: ClassVar[str] = ""
    """The family's folder among the few-shot lists, if it has any."""

    listed_as: ClassVar[str] = ""
    """Those lists' name for the domain, if it is not its folder's."""

    listed_only: ClassVar[bool] = False
    """Whether the set is just the pictures in those lists, whatever the split."""

    @model_validator(mode="after")
    def _has_its_split(self) -> Self:
        if self.split == "ssda" and not self.benchmark:
            raise ValueError(f"{self.name} has no published few-shot lists: use `split: none`")
        return self

    def files(self, data_dir: Path) -> list[Path]:
        lists = self._lists(data_dir)
        return [self._root(data_dir), *([lists.folder] if lists else [])]

    def is_present(self, data_dir: Path) -> bool:
        return all(folder.is_dir() for folder in self.files(data_dir))

    def fetch(self, data_dir: Path, archives: Sequence[Path] = ()) -> None:
        family = self.name.partition("/")[0]
        if lists := self._lists(data_dir):
            lists.fetch(family, list(filter(ssda.is_archive, archives)))
        name = self.name if self.own_archive else family
        install_folder(
            data_dir / name,
            name,
            lambda: self._root(data_dir).is_dir(),
            self.resources,
            lambda files, staged: self._unpack(files[0], staged, lists),
            [archive for archive in archives if not ssda.is_archive(archive)],
        )

    def load(self, data_dir: Path) -> ob.Domain:
        shot_lists: dict[int, ob.ShotList] = {}
        notes: list[str] = []
        if lists := self._lists(data_dir):
            entries, paths = lists.pictures(self._root(data_dir))
            labels = np.array([class_name(entry.folder) for entry in entries])
            if self.split == "ssda":
                shot_lists, notes = lists.shot_lists(entries)
        else:
            paths, labels, _ = class_pictures(self._root(data_dir))
        if len(paths) != self.official_rows:
            notes.append(f"{len(paths):,} pictures in place of {self.official_rows:,}")
        one_a_class = dict(zip(labels, paths, strict=True)).values()
        if 0 < (side := max(map(_longer_side, one_a_class))) < self.official_side:
            notes.append(f"pictures reduced to {side} px")
        if self.official_suffix and (suffix := paths[0].suffix) not in self.official_suffix:
            notes.append(f"pictures converted to {suffix}")
        domain = labelled_domain([(ob.Pictures(paths, bits=16), labels)], notes)
        return replace(domain, shot_lists=shot_lists)

    def _folder_name(self) -> str:
        return self.folder or self.name.partition("/")[2]

    def _root(self, data_dir: Path) -> Path:
        """The folder of the class folders, under the dataset's, publisher's or lists' name."""
        own = data_dir / self.name
        named = (own.with_name(name) for name in (own.name, self.folder, self.listed_as) if name)
        folder = next(filter(Path.is_dir, named), own)
        return folder / "images" if (folder / "images").is_dir() else folder

    def _lists(self, data_dir: Path) -> ssda.Lists | None:
        if self.split != "ssda" and not self.listed_only:
            return None
        return ssda.Lists(data_dir, self.benchmark, self.listed_as or self._folder_name())

    def _unpack(self, archive: Path, staged: Path, lists: ssda.Lists | None) -> None:
        kept = {entry.folder for entry in lists.entries()} if lists and self.listed_only else None

        def wanted(name: str) -> bool:
            return "__MACOSX" not in name and (kept is None or Path(name).parent.name in kept)

        unpacked = staged.parent / "unpacked"
        extract(archive, unpacked, wanted)
        domain = find_in(unpacked, self._folder_name())
        for entry in (domain if self.own_archive else domain.parent).iterdir():
            entry.rename(staged / entry.name)


def _longer_side(path: Path) -> int:
    try:
        with Image.open(path) as picture:
            return max(picture.size)
    except OSError:
        return 0  # It is refused by name when it is read.
