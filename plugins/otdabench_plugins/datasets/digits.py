"""The digit sets of the domain adaptation literature."""

import bz2
import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np
from PIL import Image

import otdabench as ob
from otdabench.toolkit.download import Resource, drive_url, extract, find_in, install
from otdabench_plugins.datasets.array_files import read_mat
from otdabench_plugins.datasets.labels import DIGITS
from otdabench_plugins.datasets.stored import SPLITS, Labelled, OfficialImages, StoredImages


def _resources(folders: Sequence[str], md5_by_name: dict[str, str]) -> tuple[Resource, ...]:
    return tuple(
        Resource(name, tuple(f"{folder}/{name}" for folder in folders), f"md5:{md5}")
        for name, md5 in md5_by_name.items()
    )


class Mnist(OfficialImages):
    """MNIST (LeCun, Cortes and Burges): 70,000 handwritten digits of 28 px."""

    name = "mnist"
    version = 1
    class_names = DIGITS
    official_rows = (60_000, 10_000)
    official_shape = (1, 28, 28)
    resources = _resources(
        ["https://ossci-datasets.s3.amazonaws.com/mnist"],
        {
            "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
            "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
            "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
        },
    )

    def parse(self, files: Sequence[Path], scratch: Path) -> list[Labelled]:
        contents = [np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8) for file in files]
        # The headers of IDX files take 16 bytes before images and 8 before labels.
        return [
            (images[16:].reshape(-1, 28, 28), labels[8:])
            for images, labels in (contents[:2], contents[2:])
        ]


class Usps(OfficialImages):
    """USPS (Hull): 9,298 handwritten digits of 16 px from envelopes, in unequal classes."""

    name = "usps"
    version = 1
    class_names = DIGITS
    official_rows = (7_291, 2_007)
    official_shape = (1, 16, 16)
    # AT&T's release. The certificate of LIBSVM's site fails the TLS checks of Python 3.13.
    resources = tuple(
        Resource(
            name,
            (
                f"https://hastie.su.domains/ElemStatLearn/datasets/{name}",
                f"https://web.stanford.edu/~hastie/ElemStatLearn/datasets/{name}",
            ),
            f"sha256:{digest}",
        )
        for name, digest in {
            "zip.train.gz": "66ebf231ab51f2cf6ac1a892d0f98ccffee1079d7a5db638c1f11f366046ca16",
            "zip.test.gz": "8dacc3c6e136af6c3488de9e5113a7daf140c8c2f1f0b61c54ee02f03f1a962f",
        }.items()
    )
    libsvm_resources: ClassVar[tuple[Resource, ...]] = _resources(
        ["https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass"],
        {
            "usps.bz2": "ec16c51db3855ca6c91edd34d0e9b197",
            "usps.t.bz2": "8ea070ee2aca1ac39742fdd1ef5ed118",
        },
    )
    """The files that torchvision reads, which can be imported."""

    def fetch(self, data_dir: Path, archives: Sequence[Path] = ()) -> None:
        is_libsvm = any(archive.suffix.lower() == ".bz2" for archive in archives)
        resources = self.libsvm_resources if is_libsvm else self.resources
        install(self, data_dir, resources, self._convert, archives)

    def parse(self, files: Sequence[Path], scratch: Path) -> list[Labelled]:
        return [
            (_libsvm_usps if file.suffix.lower() == ".bz2" else _att_usps)(file) for file in files
        ]


def _att_usps(file: Path) -> Labelled:
    """A line is a digit, then levels from -1 to 1."""
    with gzip.open(file, "rt") as text:
        table = np.loadtxt(text, ndmin=2)
    return np.rint((table[:, 1:] + 1) / 2 * 255).astype(np.uint8).reshape(-1, 16, 16), table[:, 0]


def _libsvm_usps(file: Path) -> Labelled:
    """Levels from -1 to 1 are rounded down, as torchvision does. Labels run from 1."""
    from sklearn.datasets import load_svmlight_file

    with bz2.open(file) as text:
        pixels, labels = load_svmlight_file(
            text, n_features=256, dtype=np.float32, zero_based=False
        )
    return ((pixels.toarray() + 1) / 2 * 255).astype(np.uint8).reshape(-1, 16, 16), labels - 1


class Svhn(OfficialImages):
    """SVHN (Netzer et al.): 99,289 colour house-number digits of 32 px. Non-commercial use only."""

    name = "svhn"
    version = 1
    class_names = DIGITS
    official_rows = (73_257, 26_032)
    official_shape = (3, 32, 32)
    resources = _resources(
        ["http://ufldl.stanford.edu/housenumbers"],
        {
            "train_32x32.mat": "e26dedcc434d2e4c54c9b2d4a06d8373",
            "test_32x32.mat": "eb5a983be6a315427106f1b164d9cef3",
        },
    )

    def parse(self, files: Sequence[Path], scratch: Path) -> list[Labelled]:
        # Rows are the last axis, and the digit 0 is written as 10.
        return [
            (np.moveaxis(arrays["X"], -1, 0), arrays["y"].ravel() % 10)
            for arrays in map(read_mat, files)
        ]


class SvhnGray(StoredImages):
    """Grey digits cut from SVHN's test photos. It is not SVHN, and exists only as a local copy."""

    name = "svhn-gray"
    version = 1
    class_names = DIGITS

    def notes(self, train: ob.Split, test: ob.Split) -> list[str]:
        return ["not SVHN: grey crops cut from its test photos"]

    def fetch(self, data_dir: Path, archives: Sequence[Path] = ()) -> None:
        if not self.is_present(data_dir):
            raise ob.InputError(
                f"dataset {self.name!r} has no official release: put train.npz and test.npz in "
                f"{data_dir / self.name}, or use 'svhn'"
            )


class MnistM(OfficialImages):
    """MNIST-M (Ganin and Lempitsky): 68,002 MNIST digits of 32 px, blended with colour photos."""

    name = "mnist-m"
    version = 1
    class_names = DIGITS
    official_rows = (59_001, 9_001)
    official_shape = (3, 32, 32)
    resources = (
        Resource(
            "mnist_m.tar.gz",
            (drive_url("0B_tExHiYS-0veklUZHFYT19KYjg", "0-DE7ivVVSn8PwP9fdHvSUfA"),),
            "sha256:022d6584383f38fce6f53ca1387dcac9a51986cee5e4d231544546ec103501a6",
        ),
    )

    def parse(self, files: Sequence[Path], scratch: Path) -> list[Labelled]:
        extract(files[0], scratch)
        splits = []
        for split in SPLITS:
            listing = find_in(scratch, f"mnist_m_{split}_labels.txt")
            names, labels = np.loadtxt(listing, dtype=str, unpack=True)
            images = np.empty((len(names), 32, 32, 3), np.uint8)
            for row in ob.track(range(len(names)), f"reading {split} pictures"):
                with Image.open(listing.with_name(f"mnist_m_{split}") / names[row]) as picture:
                    images[row] = np.asarray(picture.convert("RGB"))
            splits.append((images, labels.astype(np.int64)))
        return splits
