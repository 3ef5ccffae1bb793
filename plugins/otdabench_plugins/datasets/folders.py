"""Pictures kept in a folder for each class."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

import otdabench as ob
from otdabench_plugins.datasets.labels import class_name, labelled_domain, twins

PICTURE_SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png"),
    *(".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"),
}
_SYSTEM_NAMES = {"__macosx", "@eadir", "desktop.ini", "thumbs.db"}
_OUTSIDE = "outside any class folder"
_TRAIN = ("train", "training", "trn")
_HELD_OUT = (
    "test",
    "testing",
    "tst",
    "val",
    "valid",
    "validation",
    "eval",
    "evaluation",
    "dev",
    "holdout",
)
_SPLIT = re.compile(rf"(.*[ _.-]|)({'|'.join(_TRAIN + _HELD_OUT)})([ _.-].*|set|data|images|\d+|)")
"""A split's word, and what stands before and after it, as in `seg_train` or `Test Set`."""

Bits = Annotated[int, Field(ge=8, le=16)] | None


class ImageFolder(ob.Dataset):
    """Your own pictures, as `path/CLASS/*` or as `path/train/CLASS/*` and `path/test/CLASS/*`."""

    name = "image-folder"
    version = 1

    path: Path
    """The folder that holds the class folders, or `train` and `test`."""

    labels: Literal["folders", "none"] = "folders"
    """`none` takes every picture under `path` as unlabelled."""

    bits: Bits = None
    """The bits in use in 16-bit files. By default the fewest that hold the brightest level."""

    def files(self, data_dir: Path) -> list[Path]:
        return [file for root in self._roots() for file in _files(root, ())]

    def _roots(self) -> list[Path]:
        """The folder of each split."""
        if not self.path.is_dir():
            raise ob.InputError(f"{self.path} is not a folder: check `path`")
        if self.labels == "none":
            return [self.path]
        folders = [entry for entry in _entries(self.path) if entry.is_dir()]
        splits = {
            each: match
            for each in folders
            if (match := _SPLIT.fullmatch(each.name.lower()))
            and (match[0] == match[2] or any(map(Path.is_dir, _entries(each))))
        }
        for train in (each for each, match in splits.items() if match[2] in _TRAIN):
            # `train` alone may be a class, and so may `bullet_train` beside `test_tube`.
            alike = {
                match[2]: each
                for each, match in splits.items()
                if match.group(1, 3) == splits[train].group(1, 3)
                or (_holds_only_folders(each) and _holds_only_folders(train))
            }
            if held_out := [alike[word] for word in _HELD_OUT if word in alike]:
                if others := [each for each in folders if each not in (train, *held_out)]:
                    raise ob.InputError(
                        f"{self.path} has {others[0].name!r} beside {train.name!r} and "
                        f"{held_out[0].name!r}, so these may be splits or classes: move one away"
                    )
                return [train, held_out[0]]
        if len(splits) == len(folders) > 1 and all(map(_holds_only_folders, folders)):
            raise ob.InputError(
                f"{self.path} seems to hold splits, but no pair like `train` and `test`: rename "
                "two of them, or set `path` to one"
            )
        return [self.path]

    def load(self, data_dir: Path) -> ob.Domain:
        roots = self._roots()
        if self.labels == "none":
            paths = [
                file for file in _files(self.path, ()) if file.suffix.lower() in PICTURE_SUFFIXES
            ]
            if not paths:
                raise ob.InputError(f"{self.path} holds no pictures")
            return picture_domain(
                [(paths, np.full(len(paths), ob.UNLABELLED))], self.path, self.bits
            )
        parts = [class_pictures(root) for root in roots]
        left_out = sum((counts for _, _, counts in parts), Counter[str]())
        notes = [f"files left out: {_listed(left_out)}"] if left_out else []
        if len(roots) > 1:
            unused = [
                each.name for each in _entries(self.path) if each.is_dir() and each not in roots
            ]
            notes += [f"the folder {name!r} is not used" for name in unused]
        domain = picture_domain([part[:2] for part in parts], self.path, self.bits, notes)
        if len(domain.classes) == 1 and domain.classes[0] not in ("-1", ob.UNLABELLED):
            raise ob.InputError(
                f"{roots[0]} has one class folder, {domain.classes[0]!r}: set `path` to the folder "
                "that holds a folder for each class"
            )
        return domain


def picture_domain(
    parts: Sequence[tuple[Sequence[Path], NDArray[np.str_]]],
    root: Path,
    bits: int | None,
    notes: Sequence[str] = (),
) -> ob.Domain:
    """A domain from each split's files and class names. The splits share one bit depth."""
    pictures = ob.Pictures((path for paths, _ in parts for path in paths), bits)
    if bits is None and pictures.bits < 16:
        notes = [*notes, f"16-bit pictures are read as {pictures.bits}-bit; `bits` sets that"]
    cuts = (slice(len(parts[0][0])), slice(len(parts[0][0]), None))
    domain = labelled_domain(
        [(pictures.take(cut), names) for cut, (_, names) in zip(cuts, parts, strict=False)], notes
    )
    train, *test = (
        replace(split, names=[_name_under(root, path) for path in paths])
        for split, (paths, _) in zip((domain.train, domain.test), parts, strict=False)
        if split
    )
    return replace(domain, train=train, test=next(iter(test), None))


def _name_under(root: Path, path: Path) -> str:
    return path.as_posix().removeprefix(f"{root.as_posix()}/")


def class_pictures(root: Path) -> tuple[list[Path], NDArray[np.str_], Counter[str]]:
    """The pictures at any depth in each folder of `root`, their classes, and what was left out."""
    paths, names = [], []
    left_out: Counter[str] = Counter()
    for entry in _entries(root):
        for file in _files(entry, (root.resolve(),)):
            is_picture = file.suffix.lower() in PICTURE_SUFFIXES
            if file == entry:
                left_out[_OUTSIDE] += is_picture
            elif is_picture:
                paths.append(file)
                names.append(_folder_class(entry.name))
            else:
                left_out[file.suffix.lower() or "without an extension"] += 1
    left_out = +left_out
    if not paths:
        raise (ob.MissingLabelsError if _OUTSIDE in left_out else ob.InputError)(
            f"{root} holds no pictures in class folders, such as {root / 'cat' / '1.jpg'}"
            + (f"; files left out: {_listed(left_out)}" if left_out else "")
            + (". Set `labels: none` if they have no labels" if _OUTSIDE in left_out else "")
        )
    if rows := twins(np.array(names)):
        raise ob.InputError(
            f"{root}: the classes {names[rows[0]]!r} and {names[rows[1]]!r} are nearly the "
            "same: merge their folders, or rename one"
        )
    return paths, np.array(names), left_out


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.most_common())


def _entries(folder: Path) -> list[Path]:
    """What a file manager shows, in an order that is the same on every system."""
    shown = (
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".") and entry.name.casefold() not in _SYSTEM_NAMES
    )
    return sorted(shown, key=lambda entry: (unicodedata.normalize("NFC", entry.name), entry.name))


def _files(entry: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, unless they lead back to a folder `above`."""
    if not entry.is_dir():
        yield entry
    elif (real := entry.resolve()) not in above:
        for inner in _entries(entry):
            yield from _files(inner, (*above, real))


def _folder_class(name: str) -> str:
    return ob.UNLABELLED if name.lower() in ("unlabelled", "unlabeled") else class_name(name)


def _holds_only_folders(folder: Path) -> bool:
    return all(entry.is_dir() for entry in _entries(folder))
