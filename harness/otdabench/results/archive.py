"""A pack's container: a `.tar.xz` with a folder for each run. Every later release must read it."""

import io
import lzma
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from otdabench.errors import InputError
from otdabench.files import write_atomically
from otdabench.results.store import refuse_if_newer

PACK_NAME = "results.tar.xz"
"""A folder that has this file is read together with it."""

_FORMAT = 1
_INDEX = "pack.json"
_MAX_BYTES = 2**30
_XZ_START = b"\xfd7zXZ\0"
_LFS_START = b"version https://git-lfs"
_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 6 | lzma.PRESET_EXTREME, "pb": 0}]

Files = Mapping[str, bytes]
"""A folder's files, by their paths within it."""


class _Index(BaseModel):
    format: int = _FORMAT
    folders: list[str] = Field(min_length=1)


def write_archive(path: Path, runs: Sequence[Files]) -> None:
    """The same files give the same bytes: no owner or date is stored."""
    folders = {f"run-{number}": files for number, files in enumerate(runs, 1)}
    members = {_INDEX: _Index(folders=list(folders)).model_dump_json().encode()}
    for folder, files in folders.items():
        members |= {f"{folder}/{name}": content for name, content in files.items()}
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    if buffer.tell() > _MAX_BYTES:
        raise InputError(f"these results exceed a pack's {_limit()}; pack fewer suites at once")
    write_atomically(path, lzma.compress(buffer.getbuffer(), filters=_FILTERS))


def read_archive(path: Path) -> dict[str, Files]:
    """Each run's files, by its folder's name. Nothing is written to disk."""
    content = _decompress(path)
    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as tar:
            members = {m.name: content[m.offset_data : m.offset_data + m.size] for m in tar}
        refuse_if_newer(members[_INDEX], _FORMAT, path)
        folders = _Index.model_validate_json(members[_INDEX]).folders
    except (tarfile.TarError, KeyError, ValidationError) as error:
        raise _not_a_pack(path) from error
    runs: dict[str, dict[str, bytes]] = {folder: {} for folder in folders}
    for name, member in members.items():
        folder, _, within = name.partition("/")
        if folder in runs:
            runs[folder][within] = member
    return dict(runs)


def _decompress(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(len(_LFS_START))
        if start == _LFS_START:
            raise InputError(f"{path} is only a Git LFS pointer; run `git lfs pull`")
        if not _XZ_START.startswith(start[: len(_XZ_START)]):
            raise _not_a_pack(path)
        packed = start + file.read(min(path.stat().st_size, _MAX_BYTES))
    cure = "fetch it or pack its results again"
    decompressor = lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=2**30)
    try:
        content = decompressor.decompress(packed, _MAX_BYTES + 1)
    except lzma.LZMAError as error:
        raise InputError(f"{path} is damaged; {cure}") from error
    if len(content) > _MAX_BYTES:
        raise InputError(f"{path} unpacks to more than a pack's {_limit()}")
    if not decompressor.eof:
        raise InputError(f"{path} is cut short or damaged; {cure}")
    return content


def _not_a_pack(path: Path) -> InputError:
    return InputError(
        f"{path} is not a file that `otdabench pack` wrote. Name such a file, or a folder that "
        "`otdabench run` wrote"
    )


def _limit() -> str:
    return f"limit of {_MAX_BYTES / 2**30:g} GiB"
