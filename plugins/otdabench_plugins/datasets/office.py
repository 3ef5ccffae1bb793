"""Photos of 31 kinds of office object, in several domains."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from PIL import Image

import otdabench as ob
from otdabench.toolkit.download import Resource, drive_url, extract, find_in, install
from otdabench_plugins.datasets.folders import class_pictures
from otdabench_plugins.datasets.labels import labelled_domain


class _Office(ob.Dataset):
    """Kept as `FAMILY/DOMAIN/[images/]CLASS/*`. One archive holds a whole family."""

    resources: ClassVar[tuple[Resource, ...]]
    official_rows: ClassVar[int]
    official_side: ClassVar[int] = 300
    """The release has pictures at least this large."""

    def files(self, data_dir: Path) -> list[Path]:
        folder = data_dir / self.name
        return [folder / "images" if (folder / "images").is_dir() else folder]

    def is_present(self, data_dir: Path) -> bool:
        return (data_dir / self.name).is_dir()

    def fetch(self, data_dir: Path, archives: Sequence[Path] = ()) -> None:
        install(self, data_dir, self.resources, _unpack, archives)

    def load(self, data_dir: Path) -> ob.Domain:
        paths, labels, _ = class_pictures(self.files(data_dir)[0])
        notes = []
        if len(paths) != self.official_rows:
            notes.append(f"{len(paths):,} pictures in place of {self.official_rows:,}")
        one_a_class = dict(zip(labels, paths, strict=True)).values()
        if 0 < (side := max(map(_longer_side, one_a_class))) < self.official_side:
            notes.append(f"pictures reduced to {side} px")
        return labelled_domain([(ob.Pictures(paths), labels)], notes)


def _unpack(files: Sequence[Path], staged: Path) -> None:
    unpacked = staged.parent / "unpacked"
    extract(files[0], unpacked, lambda name: "__MACOSX" not in name)
    for domain in find_in(unpacked, "webcam").parent.iterdir():
        domain.rename(staged / domain.name)


def _longer_side(path: Path) -> int:
    try:
        with Image.open(path) as picture:
            return max(picture.size)
    except OSError:
        return 0  # It is refused by name when it is read.


class _Office31(_Office):
    resources = (
        Resource(
            "domain_adaptation_images.tar.gz",
            (drive_url("0B4IapRTv9pJ1WGZVd1VDMmhwdlE", "0-gNMHVtZfRAyO_t2_WrOunA"),),
            "md5:1b536d114869a5a8aa4580b89e9758fb",
        ),
    )


class Office31Amazon(_Office31):
    """Office-31 (Saenko, Kulis, Fritz and Darrell): 2,817 product photos from a web shop."""

    name = "office31/amazon"
    version = 1
    official_rows = 2_817


class Office31Dslr(_Office31):
    """Office-31 (Saenko, Kulis, Fritz and Darrell): 498 photos from an SLR camera."""

    name = "office31/dslr"
    version = 1
    official_rows = 498
    official_side = 1_000


class Office31Webcam(_Office31):
    """Office-31 (Saenko, Kulis, Fritz and Darrell): 795 photos from a webcam."""

    name = "office31/webcam"
    version = 1
    official_rows = 795


class _ModernOffice31(_Office):
    resources = (
        Resource(
            "Modern-Office-31.zip",
            (drive_url("1p7ecv9kP3YbmdiY49vSjTaG0Aw51n26x"),),
            "sha256:da02da26ec456def6af39d32c794070cb51a3b5696489172f70f69f2da2f1a63",
        ),
    )


class ModernAmazon(_ModernOffice31):
    """Modern Office-31 (Ringwald and Stiefelhagen): Office-31's product photos, 834 replaced."""

    name = "modern-office31/amazon"
    version = 1
    official_rows = 2_817


class ModernDslr(_ModernOffice31):
    """Modern Office-31 (Ringwald and Stiefelhagen): Office-31's 498 SLR photos."""

    name = "modern-office31/dslr"
    version = 1
    official_rows = 498
    official_side = 1_000


class ModernSynthetic(_ModernOffice31):
    """Modern Office-31 (Ringwald and Stiefelhagen): 3,100 rendered pictures."""

    name = "modern-office31/synthetic"
    version = 1
    official_rows = 3_100
    official_side = 0  # Not known.


class ModernWebcam(_ModernOffice31):
    """Modern Office-31 (Ringwald and Stiefelhagen): Office-31's 795 webcam photos."""

    name = "modern-office31/webcam"
    version = 1
    official_rows = 795
