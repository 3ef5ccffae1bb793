"""The few-shot lists of Saito, Kim, Sclaroff, Darrell and Saenko (2019), for `split: ssda`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import otdabench as ob
from otdabench.toolkit.download import Resource, extract, find_in, install_folder
from otdabench_plugins.datasets.lists import Entry, located, read_list, refuse_misfiled

# GitHub may pack a commit anew, so the lists are checked and the archive is not.
RESOURCE = Resource(
    "SSDA_MME.zip", ("https://github.com/VisionLearningGroup/SSDA_MME/archive/ee04ddd.zip",)
)
DIGESTS = {
    "office": "a167c002e4fcbd0eb4c3d1921e5b3588c7ad5a51732d5ba88cc64e92a7bab36d",
    "office_home": "21f44eede3499141039f5191bf3724c80fac2c252606f559edadf8486b0e1e4a",
    "multi": "3047078ba596cb3bee905921af28d1644405d980def296435bc6e3aff06ea330",
}
"""The SHA-256 of each benchmark's lists, joined in the order of their names."""

_FOLDER = "ssda-splits"
_SHOTS = (1, 3)


def is_archive(file: Path) -> bool:
    return "ssda" in file.name.lower()


@dataclass(frozen=True)
class Lists:
    """One domain's lists, in the authors' names for the benchmark and the domain."""

    data_dir: Path
    benchmark: str
    domain: str

    @property
    def folder(self) -> Path:
        return self.data_dir / _FOLDER / self.benchmark

    def fetch(self, name: str, archives: Sequence[Path]) -> None:
        def convert(files: Sequence[Path], staged: Path) -> None:
            unpacked = staged.parent / "unpacked"
            extract(files[0], unpacked, lambda name: f"txt/{self.benchmark}/" in name)
            first = find_in(unpacked, "labeled_source_images_*.txt")
            lists = sorted(first.parent.glob("*labeled_*_images_*.txt"))
            lists += sorted(first.parent.glob("validation_target_images_*.txt"))
            content = b"".join(file.read_bytes() for file in lists)
            if hashlib.sha256(content).hexdigest() != DIGESTS[self.benchmark]:
                raise ValueError("its lists are not the published ones")
            for file in lists:
                file.rename(staged / file.name)

        is_present = self.folder.is_dir
        install_folder(self.folder, f"{name} --ssda", is_present, [RESOURCE], convert, archives)

    def entries(self) -> list[Entry]:
        """Every picture of the domain, by class and file name."""
        return sorted(self._read("labeled_source", ""), key=_key)

    def pictures(self, root: Path) -> tuple[list[Entry], list[Path]]:
        """`entries` and their files, where `root` holds the class folders."""
        refuse_misfiled(entries := self.entries())
        return entries, located(entries, lambda entry: root.joinpath(*_key(entry)))

    def shot_lists(self, entries: list[Entry]) -> tuple[dict[int, ob.ShotList], list[str]]:
        """The lists as positions in `entries`, and notes on them."""
        positions = {(entry.path, entry.label): row for row, entry in enumerate(entries)}

        def rows(kind: str, shots: int, taken: Sequence[int] = ()) -> list[int]:
            found: list[int] = []
            seen = set(taken)
            for entry in self._read(kind, f"_{shots}"):
                if (row := positions.get((entry.path, entry.label))) is None:
                    raise ob.InputError(
                        f"{entry.place}: {entry.path} with the label {entry.label} is not in "
                        f"{entries[0].file.name}"
                    )
                if row in seen:
                    raise ob.InputError(
                        f"{entry.place}: {entry.path} is listed or labelled already"
                    )
                seen.add(row)
                found.append(row)
            return found

        lists, notes = {}, []
        published = rows("validation_target", 3)  # The papers use it with 1 shot too.
        for shots in _SHOTS:
            labelled = rows("labeled_target", shots)
            test = rows("unlabeled_target", shots, labelled)
            validation = sorted(set(published) - set(labelled))
            lists[shots] = ob.ShotList(
                *(np.array(each, np.int64) for each in (labelled, test, validation))
            )
            if tested := len(set(validation) & set(test)):
                notes.append(f"{tested} at {shots} shot{'s' * (shots > 1)}")
        note = "as published, validation pictures are in the test list too: " + ", ".join(notes)
        return lists, [note] if notes else []

    def _read(self, kind: str, ending: str) -> list[Entry]:
        return read_list(self.folder / f"{kind}_images_{self.domain}{ending}.txt")


def _key(entry: Entry) -> list[str]:
    """The class folder and the file's name."""
    return entry.path.split("/")[-2:]
