"""Pictures named in list files, with a line of `path label` for each."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

import numpy as np

import otdabench as ob
from otdabench_plugins.datasets.folders import PICTURE_SUFFIXES, Bits, picture_domain
from otdabench_plugins.datasets.labels import (
    class_name,
    refuse_measurements,
    twins,
)

_SUFFIX = "|".join(map(re.escape, sorted(PICTURE_SUFFIXES)))
_LINE = re.compile(rf'"?(.+?(?:{_SUFFIX}))"?[\s,;]+"?([^\s,;"][^\t,;"]*)"?[\s,;]*', re.IGNORECASE)
_SEVERAL_NUMBERS = re.compile(r"-?\d+( -?\d+)+")


class Entry(NamedTuple):
    path: str
    """With forward slashes."""

    label: str
    file: Path
    line: int

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"

    @property
    def folder(self) -> str:
        return PurePosixPath(self.path).parent.name


def read_list(file: Path) -> list[Entry]:
    """Paths may hold spaces. Blank lines, and lines that begin with `#`, are passed over."""
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeError as error:
        raise ob.InputError(f"{file} is not UTF-8 text: save it as that") from error
    except OSError as error:
        raise ob.InputError(f"{file} cannot be read: {error.strerror}") from error
    entries = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line.strip(",; \t") or line.startswith("#"):
            continue
        match = _LINE.fullmatch(line)
        if not match or _SEVERAL_NUMBERS.fullmatch(label := class_name(match[2])):
            raise ob.InputError(
                f"{file}, line {number}: {line!r} is not a picture's path and one label, such as "
                "`cat/1.jpg 0`: mend it, or put `#` before it"
            )
        entries.append(Entry(match[1].replace("\\", "/"), label, file, number))
    if not entries:
        raise ob.InputError(f"{file} lists no pictures")
    return entries


def located(entries: list[Entry], locate: Callable[[Entry], Path]) -> list[Path]:
    """Each entry's file, which must be there, and be listed once."""
    seen: dict[Path, Entry] = {}
    for entry in ob.track(entries, "finding pictures"):
        if not (path := locate(entry)).is_file():
            # macOS and other systems store accented letters differently.
            forms = (Path(unicodedata.normalize(form, str(path))) for form in ("NFC", "NFD"))
            if (found := next(filter(Path.is_file, forms), None)) is None:
                raise ob.InputError(f"{entry.place}: there is no picture {path}")
            path = found
        if (first := seen.setdefault(path, entry)) is not entry:
            raise ob.InputError(
                f"{entry.place}: {entry.path} is also at {first.place}. List each picture once; "
                "to train and test on the same ones, give `train` alone and `split: none`"
            )
    return list(seen)


def refuse_misfiled(entries: list[Entry]) -> None:
    """Where folders name the classes, each must go with one label, and each label with one."""
    firsts: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        for key in (("label", entry.label), ("folder", entry.folder)):
            first = firsts.setdefault(key, entry)
            if (first.label, first.folder) != (entry.label, entry.folder):
                raise ob.InputError(
                    f"{entry.place}: a picture in {entry.folder!r} has the label {entry.label}, "
                    f"but at {first.place} one in {first.folder!r} has {first.label}"
                )


class ImageList(ob.Dataset):
    """Your own pictures, named in list files with a line of `path label` for each."""

    name = "image-list"
    version = 1

    train: Path
    """The list of training pictures, or of all of them."""

    test: Path | None = None
    """The list of test pictures."""

    root: Path | None = None
    """The folder that the listed paths start from. By default the list's own."""

    class_names: Literal["labels", "folders"] = "labels"
    """`folders` names each class after its pictures' folder, to match a set with named classes."""

    bits: Bits = None
    """The bits in use in 16-bit files. By default the fewest that hold the brightest level."""

    def files(self, data_dir: Path) -> list[Path]:
        entries = [entry for file in self._lists() for entry in read_list(file)]
        return [*self._lists(), *located(entries, self._locate)]

    def load(self, data_dir: Path) -> ob.Domain:
        splits = [read_list(file) for file in self._lists()]
        entries = [entry for split in splits for entry in split]
        paths = dict(zip(entries, located(entries, self._locate), strict=True))
        labels = [entry.label for entry in entries]
        refuse_measurements(labels, lambda row: entries[row].place)
        if rows := twins(np.array(labels)):
            first, second = (f"{labels[row]!r} ({entries[row].place})" for row in rows)
            raise ob.InputError(f"the labels {first} and {second} are nearly the same: rename one")
        if self.class_names == "folders":
            refuse_misfiled([entry for entry in entries if entry.label != "-1"])
        parts = [
            ([paths[entry] for entry in split], np.array([self._class(entry) for entry in split]))
            for split in splits
        ]
        return picture_domain(parts, self.root or self.train.parent, self.bits)

    def _lists(self) -> list[Path]:
        return [self.train, self.test] if self.test else [self.train]

    def _locate(self, entry: Entry) -> Path:
        return (self.root or entry.file.parent) / entry.path

    def _class(self, entry: Entry) -> str:
        by_folder = self.class_names == "folders" and entry.label != "-1"
        return class_name(entry.folder) if by_folder else entry.label
