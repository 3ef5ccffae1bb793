"""A run's files: a manifest, and a JSON file and predictions for each cell."""

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from pydantic import ValidationError

from otdabench.errors import InputError
from otdabench.files import write_atomically
from otdabench.results.records import FORMAT, Manifest, Record, SuiteRun

MANIFEST = "manifest.json"
RECORD = "cells/{}.json"
PREDICTIONS = "cells/{}.npy"
SCENE = "cells/{}.scene.npz"

Suites = dict[str, SuiteRun]
Versioned = TypeVar("Versioned", Manifest, Record)


class Reader(ABC):
    """Reads a run's files, wherever they lie. One that is absent or damaged gives None."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @abstractmethod
    def content(self, name: str) -> bytes:
        """Empty if there is no such file."""

    def manifest(self) -> Manifest | None:
        return self._parse(Manifest, MANIFEST)

    def record(self, key: str) -> Record | None:
        return self._parse(Record, RECORD.format(key))

    def predictions(self, key: str) -> NDArray[np.unsignedinteger[Any]] | None:
        """2×N: predicted and true classes, in one order for all cells of a task and evaluation."""
        try:
            return np.asarray(np.load(io.BytesIO(self.content(PREDICTIONS.format(key)))))
        except (EOFError, ValueError):
            return None

    def scene(self, key: str) -> dict[str, NDArray[Any]] | None:
        """A cell's transport in two dimensions, if the run was asked to draw it.

        `rows` (some of those scored), `mapped` and `anchors` are points, as is `origins` for a
        fiction. `row_labels` and `anchor_labels` are positions in `classes`.
        """
        try:
            return dict(np.load(io.BytesIO(self.content(SCENE.format(key)))))
        except (EOFError, ValueError, BadZipFile):
            return None

    def _parse(self, model: type[Versioned], name: str) -> Versioned | None:
        content = self.content(name)
        try:
            stored = model.model_validate_json(content)
        except ValidationError:
            stored = None
        if stored is None or stored.format > FORMAT:
            refuse_if_newer(content, FORMAT, self.folder / name)
        return stored


class PackedRun(Reader):
    """A folder of a pack, held in memory."""

    def __init__(self, folder: Path, files: Mapping[str, bytes]) -> None:
        super().__init__(folder)
        self._files = files

    def content(self, name: str) -> bytes:
        return self._files.get(name, b"")


class Store(Reader):
    """A folder on disk. Any number of processes may read and write it at once."""

    def content(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return b""

    def update_manifest(
        self, digests: Mapping[str, str], change: Callable[[Suites], Suites] = lambda suites: suites
    ) -> None:
        """Note digests that were taken just now, and change the suites' lists of cells."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".manifest.lock"):
            before, now = self.manifest() or Manifest(), datetime.now(UTC).isoformat()
            manifest = Manifest(
                suites=change(before.suites),
                fingerprint={**before.fingerprint, **digests},
                seen=before.seen | dict.fromkeys(digests, now),
                updated=now,
            )
            write_atomically(self.folder / MANIFEST, manifest.model_dump_json().encode())

    def write(self, record: Record, predictions: NDArray[np.int64] | None = None) -> None:
        """Store a cell. The record goes last, so one that exists has its predictions."""
        key = record.identity.key
        if predictions is not None:
            buffer = io.BytesIO()
            np.save(buffer, predictions.astype(np.min_scalar_type(predictions.max())))
            write_atomically(self.folder / PREDICTIONS.format(key), buffer.getvalue())
        content = record.model_dump_json(indent=1).encode()
        write_atomically(self.folder / RECORD.format(key), content)

    def write_scene(self, key: str, scene: Mapping[str, NDArray[Any]]) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **scene)
        write_atomically(self.folder / SCENE.format(key), buffer.getvalue())


def refuse_if_newer(content: bytes, known: int, path: Path) -> None:
    """JSON that declares a later format must not be taken for damaged."""
    try:
        declared = int(json.loads(content)["format"])
    except (ValueError, KeyError, TypeError):
        return
    if declared > known:
        raise InputError(f"{path} is in format {declared}, which needs a newer otdabench")
