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
from pydantic_core import to_json

from otdabench.errors import InputError
from otdabench.files import write_atomically
from otdabench.hashing import digest
from otdabench.results.defaults import first_seen
from otdabench.results.predictions import Predictions
from otdabench.results.records import FORMAT, Defaults, Manifest, Record, SuiteRun

MANIFEST = "manifest.json"
RECORD = "cells/{}.json"
FAILED_RERUN = "cells/{}.rerun.json"
PREDICTIONS = "cells/{}.npy"
CONFIDENCE = "cells/{}.confidence.npy"
SCENE = "cells/{}.scene.npz"
ROW_NAMES = "rows/{}.json"

_LEVELS = 255

Suites = dict[str, SuiteRun]
Versioned = TypeVar("Versioned", Manifest, Record)


class Reader(ABC):
    """Reads a run's files, wherever they lie. One that is absent or damaged gives None."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._names: dict[str | None, dict[str, Any]] = {}

    @abstractmethod
    def content(self, name: str) -> bytes:
        """Empty if there is no such file."""

    def manifest(self) -> Manifest | None:
        return self._parse(Manifest, MANIFEST)

    def record(self, key: str) -> Record | None:
        return self._parse(Record, RECORD.format(key))

    def failed_rerun(self, key: str) -> Record | None:
        """A later attempt at a scored cell, which gave no score."""
        return self._parse(Record, FAILED_RERUN.format(key))

    def predictions(self, key: str) -> NDArray[np.unsignedinteger[Any]] | None:
        """2×N: predicted and true classes, in one order for all cells that score these rows."""
        return self._array(PREDICTIONS.format(key))

    def answers(self, key: str, record: Record) -> Predictions | None:
        """The predictions with all else that is stored of the scored rows."""
        if (pair := self.predictions(key)) is None:
            return None
        predicted, true = pair.astype(np.int64)
        levels = self._array(CONFIDENCE.format(key))
        if record.row_names not in self._names:
            content = self.content(ROW_NAMES.format(record.row_names))
            is_whole = digest(content) == record.row_names
            self._names[record.row_names] = json.loads(content) if is_whole else {}
        confidence = None if levels is None else levels / _LEVELS
        return Predictions(predicted, true, confidence, **self._names[record.row_names])

    def scene(self, key: str) -> dict[str, NDArray[Any]] | None:
        """A cell's transport in two dimensions, if the run was asked to draw it.

        `rows` (some of those scored), `mapped` and `anchors` are points, as is `origins` for a
        fiction. `row_labels` and `anchor_labels` are positions in `classes`.
        """
        try:
            return dict(np.load(io.BytesIO(self.content(SCENE.format(key)))))
        except (EOFError, ValueError, BadZipFile):
            return None

    def _array(self, name: str) -> NDArray[Any] | None:
        try:
            return np.asarray(np.load(io.BytesIO(self.content(name))))
        except (EOFError, ValueError):
            return None

    def _parse(self, model: type[Versioned], name: str) -> Versioned | None:
        if not (content := self.content(name)):
            return None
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

    def update_manifest(self, defaults: Defaults, change: Callable[[Suites], Suites]) -> None:
        """Note the defaults of options that are new here, and change the suites' lists of cells."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".manifest.lock"):
            before = self.manifest() or Manifest()
            manifest = Manifest(
                suites=change(before.suites),
                defaults=first_seen([before.defaults, defaults]),
                fingerprint=before.fingerprint,
                updated=datetime.now(UTC).isoformat(),
            )
            write_atomically(self.folder / MANIFEST, manifest.model_dump_json().encode())

    def write(
        self, record: Record, predictions: Predictions | None = None, key: str | None = None
    ) -> Record:
        """Store a cell, and return its record. One without a score never replaces a score."""
        key = key or record.identity.key
        name = RECORD.format(key)
        if record.has_score:
            record = self._write_predictions(key, record, predictions) if predictions else record
            (self.folder / FAILED_RERUN.format(key)).unlink(missing_ok=True)
        elif (earlier := self.record(key)) and earlier.has_score:
            if (
                record.status == "timeout"
                and record.fingerprint.items() <= earlier.fingerprint.items()
            ):
                return record  # The same work has been seen to finish.
            name = FAILED_RERUN.format(key)
        write_atomically(self.folder / name, record.model_dump_json(indent=1).encode())
        return record

    def _write_predictions(self, key: str, record: Record, predictions: Predictions) -> Record:
        pair = np.stack([predictions.predicted, predictions.true])
        self._write_array(PREDICTIONS.format(key), pair.astype(np.min_scalar_type(pair.max())))
        if predictions.confidence is None:
            (self.folder / CONFIDENCE.format(key)).unlink(missing_ok=True)
        else:
            levels = np.round(predictions.confidence * _LEVELS).astype(np.uint8)
            self._write_array(CONFIDENCE.format(key), levels)
        names = {name: getattr(predictions, name) for name in ("unknown", "classes", "rows")}
        content = to_json(names)
        if self.content(name := ROW_NAMES.format(digest(content))) != content:
            write_atomically(self.folder / name, content)
        return record.model_copy(update={"row_names": digest(content)})

    def _write_array(self, name: str, array: NDArray[Any]) -> None:
        buffer = io.BytesIO()
        np.save(buffer, array)
        write_atomically(self.folder / name, buffer.getvalue())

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
