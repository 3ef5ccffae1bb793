"""Pictures kept in a folder for each class."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import otdabench as ob
from otdabench_plugins.datasets.labels import class_name, labelled_domain, twins

_PICTURES = {
    *(".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png"),
    *(".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"),
}
_SYSTEM_NAMES = {"__macosx", "@eadir", "desktop.ini", "thumbs.db"}
_HELD_OUT = ("test", "val", "valid", "validation")


class ImageFolder(ob.Dataset):
    """Your own pictures, as `path/CLASS/*` or as `path/train/CLASS/*` and `path/test/CLASS/*`."""

    name = "image-folder"
    version = 1

    path: Path
    """The folder that holds the class folders, or `train` and `test`."""

    def files(self, data_dir: Path) -> list[Path]:
        return [file for root in self._roots() for file in _files(root, ())]

    def _roots(self) -> list[Path]:
        """The folder of each split."""
        if not self.path.is_dir():
            raise ob.InputError(f"{self.path} is not a folder: check `path`")
        folders = {entry.name.casefold(): entry for entry in _entries(self.path) if entry.is_dir()}
        held_out = [folders[name] for name in _HELD_OUT if name in folders]
        if "train" not in folders or not held_out:  # `train` may be a class of vehicle.
            return [self.path]
        if others := sorted(set(folders) - {"train", *_HELD_OUT}):
            raise ob.InputError(
                f"{self.path} has {folders[others[0]].name!r} beside 'train' and "
                f"{held_out[0].name!r}, so these may be splits or classes: move one away"
            )
        return [folders["train"], held_out[0]]

    def load(self, data_dir: Path) -> ob.Domain:
        roots = self._roots()
        parts = [class_pictures(root) for root in roots]
        left_out = sum((counts for _, _, counts in parts), Counter[str]())
        domain = labelled_domain(
            [(ob.Pictures(paths), names) for paths, names, _ in parts],
            [f"files left out: {_listed(left_out)}"] if left_out else [],
        )
        if len(domain.classes) == 1:
            raise ob.InputError(
                f"{roots[0]} has one class folder, {domain.classes[0]!r}: set `path` to the folder "
                "that holds a folder for each class"
            )
        return domain


def class_pictures(root: Path) -> tuple[list[Path], NDArray[np.str_], Counter[str]]:
    """The pictures at any depth in each folder of `root`, their classes, and what was left out."""
    paths, names = [], []
    left_out: Counter[str] = Counter()
    for entry in _entries(root):
        for file in _files(entry, (root.resolve(),)):
            is_picture = file.suffix.lower() in _PICTURES
            if file == entry:
                left_out["outside any class folder"] += is_picture
            elif is_picture:
                paths.append(file)
                names.append(class_name(entry.name))
            else:
                left_out[file.suffix.lower() or "without an extension"] += 1
    left_out = +left_out
    if not paths:
        raise ob.InputError(
            f"{root} holds no pictures in class folders, such as {root / 'cat' / '1.jpg'}"
            + (f"; files left out: {_listed(left_out)}" if left_out else "")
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
