"""Small photos of animals and vehicles. The two sets share nine classes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from otdabench.toolkit.download import Resource, extract, find_in
from otdabench_plugins.datasets.stored import SPLITS, Labelled, OfficialImages


class Cifar10(OfficialImages):
    """CIFAR-10 (Krizhevsky): 60,000 colour photos of 32 px. `frog` is not in STL-10."""

    name = "cifar10"
    version = 1
    class_names = (
        *("airplane", "automobile", "bird", "cat", "deer"),
        *("dog", "frog", "horse", "ship", "truck"),
    )
    official_rows = (50_000, 10_000)
    official_shape = (3, 32, 32)
    # The binary release, since the other one is a pickle.
    resources = (
        Resource(
            "cifar-10-binary.tar.gz",
            ("https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",),
            "md5:c32a1d4ab5d03f1284b67883e8d87530",
        ),
    )

    def parse(self, files: Sequence[Path], scratch: Path) -> list[Labelled]:
        extract(files[0], scratch, lambda name: name.endswith(".bin"))
        splits = []
        for batches in ([f"data_batch_{number}" for number in range(1, 6)], ["test_batch"]):
            # A record is a label, then three planes of pixels.
            records = np.concatenate([_bytes(scratch, batch) for batch in batches])
            records = records.reshape(-1, 1 + 3 * 32 * 32)
            images = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
            splits.append((images, records[:, 0]))
        return splits


class Stl10(OfficialImages):
    """STL-10 (Coates, Lee and Ng): 13,000 colour photos of 96 px. `monkey` is not in CIFAR-10.

    Its `car` is named `automobile` here, as in CIFAR-10.
    """

    name = "stl10"
    version = 1
    class_names = (
        *("airplane", "bird", "automobile", "cat", "deer"),
        *("dog", "horse", "monkey", "ship", "truck"),
    )
    official_rows = (5_000, 8_000)
    official_shape = (3, 96, 96)
    resources = (
        Resource(
            "stl10_binary.tar.gz",
            ("http://ai.stanford.edu/~acoates/stl10/stl10_binary.tar.gz",),
            "md5:91f7769df0f17e558f3565bffb0c7dfb",
        ),
    )

    def parse(self, files: Sequence[Path], scratch: Path) -> list[Labelled]:
        extract(files[0], scratch, lambda name: "unlabeled" not in name)
        # Planes are stored column by column, and labels run from 1.
        return [
            (
                _bytes(scratch, f"{split}_X").reshape(-1, 3, 96, 96).transpose(0, 3, 2, 1),
                _bytes(scratch, f"{split}_y") - 1,
            )
            for split in SPLITS
        ]


def _bytes(folder: Path, stem: str) -> NDArray[np.uint8]:
    return np.fromfile(find_in(folder, f"{stem}.bin"), np.uint8)
