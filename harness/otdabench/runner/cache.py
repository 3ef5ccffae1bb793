"""The cache folder: files that can be computed again, each checked when it is read."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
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
    "arrays": "encoded text",
}

_SUFFIX = ".otdabench.safetensors"

Arrays = Mapping[str, NDArray[Any]]
_log = logging.getLogger("otdabench")


@dataclass(frozen=True)
class CacheFile:
    """Arrays, and facts about them that can be read alone. A damaged file counts as absent."""

    path: Path | None

    def write(self, arrays: Arrays, facts: Mapping[str, Any]) -> None:
        if self.path:
            text = json.dumps({**facts, "content": arrays_digest(arrays)})
            with _if_writable():
                content = save(dict(arrays), {"facts": text, "check": digest(text)})
                write_atomically(self.path, content)

    def facts(self) -> dict[str, Any] | None:
        """What was written, and the arrays' digest as `content`."""
        found = self._read(with_arrays=False)
        return found[1] if found else None

    def read(self) -> tuple[Arrays, dict[str, Any]] | None:
        return self._read(with_arrays=True)

    def _read(self, with_arrays: bool) -> tuple[Arrays, dict[str, Any]] | None:
        if self.path is None:
            return None
        try:
            with safe_open(self.path, "numpy") as file:
                header = file.metadata() or {}
                names = file.keys() if with_arrays else []
                arrays = {name: file.get_tensor(name) for name in names}
            if digest(header.get("facts")) == header.get("check"):
                facts = json.loads(header["facts"])
                if not with_arrays or arrays_digest(arrays) == facts["content"]:
                    return arrays, facts
        except OSError:
            return None
        except SafetensorError:
            pass
        _log.warning("notice: %s is damaged, and is computed again", self.path)
        with _if_writable():
            self.path.unlink(missing_ok=True)
        return None


@dataclass(frozen=True)
class Cache:
    folder: Path | None
    """With None, nothing is kept."""

    def file(self, section: str, name: str) -> CacheFile:
        return CacheFile(self.folder and self.folder / section / f"{name}{_SUFFIX}")

    def paths(self, section: str, group: str = "**") -> list[Path]:
        return sorted((self.folder / section).glob(f"{group}/*{_SUFFIX}")) if self.folder else []

    @contextmanager
    def lock(self, section: str, name: str) -> Iterator[None]:
        """Wait for any other process that is computing the same thing."""
        if self.folder is None:
            yield
            return
        lock = FileLock(self.folder / section / f"{name}.lock")
        activity = f"waiting for another process's {SECTIONS[section]}"
        with _if_writable():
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
        for section in SECTIONS if self.folder else ():
            leftovers = Path(self.folder or "", section).glob("**/.*.partial")
            for path in [*self.paths(section), *leftovers]:
                path.unlink(missing_ok=True)


@contextmanager
def _if_writable() -> Iterator[None]:
    """A cache that is read-only or full costs time, and no result."""
    try:
        yield
    except OSError as error:
        _notice(error.strerror)


@cache
def _notice(cause: str | None) -> None:
    _log.warning("notice: the cache cannot be written (%s), so this run adds nothing to it", cause)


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
