"""The checks of a dataset, on its real files."""

import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from otdabench.api.checks import checked_domain
from otdabench.api.dataset import Dataset, Domain, Split
from otdabench.api.inputs import ImageFormat
from otdabench.errors import ContractError, InputError, Skip
from otdabench.toolkit.conformance.checks import Checks, seed_everything

_PICTURES_DECODED = 16
_MAX_REPEATED_SHARE = 0.5


class DatasetChecks(Checks[Dataset]):
    def __init__(self, plugin: Dataset, data_dir: Path) -> None:
        super().__init__(plugin, torch.device("cpu"))
        self._data_dir = data_dir
        if not plugin.is_present(data_dir):
            raise InputError(
                f"dataset {plugin.name!r} is not in {data_dir}: run `otdabench data fetch "
                f"{plugin.name}`, or name another folder with --data-dir"
            )

    def checks(self) -> list[Callable[[], None]]:
        # The first load is the one that would write.
        return [self.inputs_unchanged, self.shapes, self.splits, self.determinism, self.files]

    def inputs_unchanged(self) -> None:
        before = self._listing()
        self._load()
        if changed := before ^ self._listing():
            raise ContractError(
                f"`load` wrote {min(changed)[0]}: the data directory may be read-only, so do that "
                "work in `fetch`"
            )

    def shapes(self) -> None:
        domain = checked_domain(self._domain)
        if not all(isinstance(name, str) for name in domain.classes):
            raise ContractError("`classes` must be text: convert them with `str`")
        for split in _splits(domain):
            inputs = split.inputs
            step = max(1, len(inputs) // _PICTURES_DECODED)
            inputs.take(slice(None, None, step)).read(None if inputs.shape else ImageFormat(8))

    def splits(self) -> None:
        if self._domain.test is None:
            raise Skip("it has no test split, so the harness makes one")
        train, test = (split.inputs.digests() for split in _splits(self._domain))
        if (share := np.isin(test, train).mean()) > _MAX_REPEATED_SHARE:
            raise ContractError(
                f"{share:.0%} of the test rows are training rows too: read the right file, or "
                "leave `test` out for the harness to split"
            )

    def determinism(self) -> None:
        first = self._domain
        seed_everything(1)  # The harness seeds nothing before `load`.
        second = self._load()
        same = map(np.array_equal, _contents(first), _contents(second))
        if list(first.classes) != list(second.classes) or not all(same):
            raise ContractError(
                "two loads differ: sort file names and sets, and give any random generator a "
                "fixed seed of its own"
            )

    def files(self) -> None:
        if absent := [path for path in self._files() if not path.exists()]:
            raise ContractError(f"`files` names {absent[0]}, which is absent: name what is read")
        with tempfile.TemporaryDirectory() as name:
            try:
                if self.plugin.is_present(Path(name)):
                    self.plugin.load(Path(name))
            except (InputError, OSError) as error:
                raise ContractError(
                    "`is_present` is true of an empty data directory, where `load` fails: make it "
                    "look for the files, so that a run knows when to `fetch`"
                ) from error

    @cached_property
    def _domain(self) -> Domain:
        return self._load()

    def _load(self) -> Domain:
        return self.plugin.load(self._data_dir)

    def _files(self) -> list[Path]:
        return list(self.plugin.files(self._data_dir) or ())

    def _listing(self) -> set[tuple[Path, int]]:
        """A new file shows in its folder's time, so two levels cover three."""
        paths = [*self._data_dir.glob("*"), *self._data_dir.glob("*/*"), *self._files()]
        return {(path, path.stat().st_mtime_ns) for path in paths if path.exists()}


def _splits(domain: Domain) -> list[Split]:
    return [split for split in (domain.train, domain.test) if split is not None]


def _contents(domain: Domain) -> list[NDArray[np.int64]]:
    return [each for split in _splits(domain) for each in (split.labels, split.inputs.digests())]
