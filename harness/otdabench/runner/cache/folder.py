"""The cache folder: files that can be computed again, each checked when it is read."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from otdabench import progress
from otdabench.files import write_atomically
from otdabench.hashing import digest

SECTIONS = {
    "domains": "summaries of datasets",
    "models": "source models",
    "features": "features",
}

_SUFFIX = ".otdabench.safetensors"

Arrays = Mapping[str, NDArray[Any]]
_log = logging.getLogger("otdabench")


@dataclass(frozen=True)
class CacheFile:
    """Arrays, and facts about them that can be read alone. A damaged file counts as absent."""

    path: Path

    def write(self, arrays: Arrays, facts: Mapping[str, Any]) -> None:
        text = json.dumps({**facts, "content": arrays_digest(arrays)})
        write_atomically(self.path, save(dict(arrays), {"facts": text, "check": digest(text)}))

    def facts(self) -> dict[str, Any] | None:
        """What was written, and the arrays' digest as `content`."""
        found = self._read(with_arrays=False)
        return found[1] if found else None

    def read(self) -> tuple[Arrays, dict[str, Any]] | None:
        return self._read(with_arrays=True)

    def _read(self, with_arrays: bool) -> tuple[Arrays, dict[str, Any]] | None:
        try:
            with safe_open(self.path, "numpy") as file:
                header = file.metadata() or {}
                names = file.keys() if with_arrays else []
                arrays = {name: file.get_tensor(name) for name in names}
            if digest(header.get("facts")) == header.get("check"):
                facts = json.loads(header["facts"])
                if not with_arrays or arrays_digest(arrays) == facts["content"]:
                    return arrays, facts
        except FileNotFoundError:
            return None
        except SafetensorError:
            pass
        _log.warning("notice: %s is damaged, and is computed again", self.path)
        self.path.unlink(missing_ok=True)
        return None


@dataclass(frozen=True)
class Cache:
    folder: Path

    def file(self, section: str, name: str) -> CacheFile:
        return CacheFile(self.folder / section / f"{name}{_SUFFIX}")

    def files(self, section: str, group: str = "**") -> list[CacheFile]:
        paths = (self.folder / section).glob(f"{group}/*{_SUFFIX}")
        return [CacheFile(path) for path in sorted(paths)]

    @contextmanager
    def lock(self, section: str, name: str) -> Iterator[None]:
        """Wait for any other process that is computing the same thing."""
        (self.folder / section).mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder / section / f"{name}.lock")
        activity = f"waiting for another process's {SECTIONS[section]}"
        while not lock.is_locked:
            try:
                lock.acquire(timeout=1)
            except Timeout:
                progress.report(activity, 0, 1)
        try:
            progress.report(activity, 1, 1)
            yield
        finally:
            lock.release()

    def clear(self) -> None:
        """Remove what this class wrote, and nothing else that the folder may hold."""
        for section in SECTIONS:
            for file in self.files(section):
                file.path.unlink(missing_ok=True)
            for leftover in (self.folder / section).glob("**/.*.partial"):
                leftover.unlink()


def arrays_digest(arrays: Arrays) -> str:
    return digest(
        *(
            part
            for name, array in sorted(arrays.items())
            for part in (
                [name, str(array.dtype), array.shape],
                array.reshape(-1).view(np.uint8).data,
            )
        )
    )
