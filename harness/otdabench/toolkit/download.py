"""Downloads for datasets: resumed, checked, and installed whole or not at all."""

import gzip
import hashlib
import shlex
import shutil
import ssl
import tarfile
import time
import urllib.request
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from filelock import FileLock

from otdabench.api.dataset import Dataset
from otdabench.errors import InputError
from otdabench.progress import track

_SECONDS_OF_SILENCE = 10
_SECONDS_BEFORE_RETRIES = (0.5, 1.0, 2.0)
_PASSING_REFUSALS = (408, 416, 429)
_MEGABYTE = 10**6
_UNREADABLE = (
    EOFError,
    ValueError,
    gzip.BadGzipFile,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Resource:
    """One file as its publisher ships it."""

    file_name: str
    urls: tuple[str, ...]
    """Tried in order."""

    checksum: str | None = None
    """A `hashlib` algorithm and its digest, as in `sha256:9f86…`."""


def install(
    dataset: Dataset,
    data_dir: Path,
    resources: Sequence[Resource],
    convert: Callable[[Sequence[Path], Path], None],
    archives: Sequence[Path] = (),
) -> None:
    """Make the folder `data_dir/NAME`, or `data_dir/FAMILY` for `FAMILY/NAME`, unless it is there.

    The resources are taken from `archives` if there are any, and downloaded otherwise.
    `convert(files, staged)` gets them checked and in order, and fills the empty folder `staged`,
    which then becomes that folder at once. It may keep scratch files in `staged.parent`. Of
    several processes, one does the work and the others wait for it.
    """
    name = dataset.name.partition("/")[0]
    is_present = partial(dataset.is_present, data_dir)
    install_folder(data_dir / name, name, is_present, resources, convert, archives)


def install_folder(
    folder: Path,
    name: str,
    is_present: Callable[[], bool],
    resources: Sequence[Resource],
    convert: Callable[[Sequence[Path], Path], None],
    archives: Sequence[Path] = (),
) -> None:
    """`install` for any folder. `name` is what follows `otdabench data fetch` to get it."""
    if is_present():
        return
    title = name.split()[0]
    with _workspace(folder) as work:
        if is_present():
            return
        if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
            raise InputError(
                f"{folder} is there, but does not hold all of the data: move it away, and "
                f"run: otdabench data fetch {name}"
            )
        try:
            files = _matched(resources, archives) or [
                _download(each, work, folder.with_name(f".{folder.name}.{each.file_name}.part"))
                for each in resources
            ]
        except InputError as error:
            raise InputError(
                f"dataset {title!r} cannot be fetched: {error}\n{_by_hand(name, resources)}"
            ) from error
        staged = work / "staged"
        staged.mkdir()
        try:
            convert(files, staged)
        except _UNREADABLE as error:
            raise InputError(
                f"dataset {title!r} cannot be read from {', '.join(file.name for file in files)}: "
                f"{error}\n{_by_hand(name, resources)}"
            ) from error
        if folder.is_dir():
            folder.rmdir()
        staged.rename(folder)


def extract(archive: Path, folder: Path, wanted: Callable[[str], bool] = lambda _: True) -> None:
    """Unpack the plain files of a tar or zip archive whose names are `wanted`, inside `folder`."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            names = [name for name in zipped.namelist() if wanted(name)]
            for name in track(names, f"unpacking {archive.name}"):
                zipped.extract(name, folder)  # It drops any part of a name that leads outside.
    elif tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            members = (each for each in tar if each.isfile() and wanted(each.name))
            tar.extractall(folder, members, filter="data")
    else:
        raise ValueError("it is neither a tar nor a zip archive")


def find_in(folder: Path, pattern: str) -> Path:
    """The shallowest match in an unpacked archive, whatever top folder that came with."""
    if found := sorted(folder.rglob(pattern), key=lambda path: (len(path.parts), path)):
        return found[0]
    raise ValueError(f"it holds no {pattern}")


def drive_url(file_id: str, resource_key: str | None = None) -> str:
    """The direct address of a file on Google Drive. Older files need their resource key."""
    url = f"https://drive.usercontent.google.com/download?id={file_id}&export=download&confirm=t"
    return f"{url}&resourcekey={resource_key}" if resource_key else url


@contextmanager
def _workspace(folder: Path) -> Iterator[Path]:
    """An empty folder beside `folder`, held by this process alone."""
    work = folder.with_name(f".{folder.name}.partial")
    lock = FileLock(folder.with_name(f".{folder.name}.lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise InputError(
            f"{folder} is missing and cannot be written ({error.strerror}): "
            "name another folder with --data-dir or OTDABENCH_DATA_DIR"
        ) from error
    try:
        shutil.rmtree(work, ignore_errors=True)  # What a killed process left.
        work.mkdir()
        yield work
    finally:
        shutil.rmtree(work, ignore_errors=True)
        lock.release()


def _by_hand(name: str, resources: Sequence[Resource]) -> str:
    options = "".join(f" --from {shlex.quote(each.file_name)}" for each in resources)
    addresses = "".join(dict.fromkeys(f"\n  {each.urls[0]}" for each in resources if each.urls))
    return f"Download by hand:{addresses}\nthen run: otdabench data fetch {name}{options}"


def _matched(resources: Sequence[Resource], archives: Sequence[Path]) -> list[Path]:
    """The user's files in the order of the resources, told apart by content."""
    if not archives:
        return []
    if absent := [archive for archive in archives if not archive.is_file()]:
        raise InputError(f"{absent[0]} is not a file")
    files = []
    for resource in resources:
        named = [archive for archive in archives if archive.name == resource.file_name]
        candidates = named or (archives if resource.checksum or len(archives) == 1 else [])
        faults = {archive: _fault(archive, resource) for archive in candidates}
        if sound := [archive for archive, fault in faults.items() if not fault]:
            files.append(sound[0])
        elif named or len(archives) == len(resources) == 1:
            raise InputError(f"{candidates[0]}: {faults[candidates[0]]}")
        else:
            raise InputError(f"none of the files given is {resource.file_name}")
    return files


def _fault(file: Path, resource: Resource) -> str | None:
    with file.open("rb") as content:
        if content.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            return f"it is a web page, not {resource.file_name}"
        if resource.checksum is None:
            return None
        algorithm, expected = resource.checksum.split(":")
        content.seek(0)
        state = hashlib.file_digest(content, lambda: hashlib.new(algorithm, usedforsecurity=False))
    if state.hexdigest() != expected.lower():
        return f"its {algorithm} checksum is {state.hexdigest()}, not {expected}"
    return None


def _download(resource: Resource, folder: Path, part: Path) -> Path:
    """`part` outlives a failure or an interruption, if the server can go on from it."""
    file = folder / resource.file_name
    failures = []
    for url in resource.urls:
        transfer = _Transfer(url, part, resource.file_name)
        try:
            transfer.finish(file)
            if (fault := _fault(file, resource)) and transfer.was_resumed:
                transfer.finish(file)  # The first part may have been of an older file.
                fault = _fault(file, resource)
        except (OSError, HTTPException) as error:
            fault = str(getattr(error, "strerror", None) or error)
        if not fault:
            return file
        failures.append(f"{url}: {fault}")
    raise InputError("; ".join(failures) or f"{resource.file_name} has no address")


class _Transfer:
    """One address's content, in as many attempts as it takes while they make headway."""

    def __init__(self, url: str, part: Path, title: str) -> None:
        self._url, self._title = url, title
        self._part = part.with_suffix(f".{hashlib.sha256(url.encode()).hexdigest()[:8]}.part")
        # This holds the ETag or date of the content, and exists if the server takes ranges.
        self._stamp = self._part.with_suffix(".stamp")
        self.was_resumed = False

    def finish(self, file: Path) -> None:
        try:
            self._retry()
            self._stamp.unlink(missing_ok=True)
            self._part.replace(file)
        finally:
            if not self._stamp.exists():
                self._part.unlink(missing_ok=True)

    def _retry(self) -> None:
        pauses, most = iter(_SECONDS_BEFORE_RETRIES), self._size()
        while True:
            try:
                return self._attempt()
            except (OSError, HTTPException) as error:
                status = error.code if isinstance(error, HTTPError) else 500
                if status == 416:  # What is held is not a part of the present file.
                    self._part.unlink(missing_ok=True)
                if self._size() > most:
                    pauses, most = iter(_SECONDS_BEFORE_RETRIES), self._size()
                untrusted = isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError)
                is_final = untrusted or (status < 500 and status not in _PASSING_REFUSALS)
                if is_final or (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)

    def _size(self) -> int:
        return self._part.stat().st_size if self._part.exists() else 0

    def _attempt(self) -> None:
        headers = {"User-Agent": "otdabench"}
        if held := self._size():
            headers["Range"] = f"bytes={held}-"
            with suppress(FileNotFoundError):
                if stamp := self._stamp.read_text(encoding="latin-1"):
                    headers["If-Range"] = stamp
        request = urllib.request.Request(self._url, headers=headers)
        with urllib.request.urlopen(request, timeout=_SECONDS_OF_SILENCE) as response:
            said = response.headers
            if resumed := response.getcode() == 206:
                if not said.get("Content-Range", "").startswith(f"bytes {held}-"):
                    self._part.unlink(missing_ok=True)
                    raise OSError("the server sent another part than was asked for")
                self.was_resumed = True
            if resumed or said.get("Accept-Ranges") == "bytes":
                stamp = said.get("ETag") or said.get("Last-Modified") or ""
                self._stamp.write_text(stamp, encoding="latin-1")
            with self._part.open("ab" if resumed else "wb") as saved:
                rest = getattr(response, "length", None) or 0
                size = saved.tell() + rest
                for _ in track(range(0, rest, _MEGABYTE), f"downloading {self._title} (MB)"):
                    saved.write(response.read(_MEGABYTE))
                shutil.copyfileobj(response, saved)  # All of it, where the server states no size.
                if saved.tell() < size:
                    raise OSError(f"it was cut short at {saved.tell():,} of {size:,} bytes")
