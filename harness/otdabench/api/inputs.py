"""Rows as a dataset holds them: feature vectors, image arrays or picture files."""

import hashlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageFile, ImageOps
from torch import Tensor
from torch.nn import functional as F

from otdabench.errors import InputError
from otdabench.progress import track

Index = NDArray[np.int64] | Tensor | slice

RowShape = tuple[int, ...] | None
"""`(dimensions,)` for features, `(channels, height, width)` for images, None for picture files."""

_PICTURES_AT_ONCE = 32
_LUMA = (0.299, 0.587, 0.114)
_DEEP_FORMATS = ("PNG", "TIFF", "PPM", "JPEG2000")  # Other formats hold 8 bits.
_DEEP_COLOUR = re.compile(r"RGBA?;16[BLN]")


@dataclass(frozen=True)
class ImageFormat:
    """The square images that a network takes."""

    size: int
    channels: int = 3
    interpolation: Literal["bilinear", "bicubic"] = "bilinear"
    crop: float = 1.0
    """Images are resized to `size / crop`, and the square at their centre is kept."""

    keep_aspect: bool = False
    """Resize by the shorter side, in place of squeezing the whole image into a square."""


class Inputs(ABC):
    """Rows that are read in batches."""

    @property
    @abstractmethod
    def shape(self) -> RowShape:
        """The shape of one row as stored."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, index: Index) -> "Inputs":
        """Some of the rows. Nothing is decoded."""

    @abstractmethod
    def read(self, image_format: ImageFormat | None = None) -> Tensor:
        """All rows, on the CPU: float32 N×D features, or uint8 N×C×H×W images."""

    @abstractmethod
    def joined(self, other: "Inputs") -> "Inputs":
        """These rows followed by those of `other`, which must be of the same sort."""

    @abstractmethod
    def digests(self) -> NDArray[np.int64]:
        """A digest of each row's content."""


class Arrays(Inputs):
    """N×D features, or uint8 images as N×H×W or N×H×W×3."""

    def __init__(self, array: ArrayLike) -> None:
        rows = np.asarray(array)
        if rows.ndim == 2 and rows.shape[1] and rows.dtype.kind in "biuf":
            with np.errstate(over="ignore"):
                rows = rows.astype(np.float32, copy=False)
            if len(broken := np.argwhere(~np.isfinite(rows))):
                row, column = broken[0] + 1
                raise InputError(f"feature {column} of row {row} is NaN or infinite")
        elif rows.dtype == np.uint8 and rows.ndim == 3:
            rows = rows[..., None]
        elif not (rows.dtype == np.uint8 and rows.ndim == 4 and rows.shape[3] in (1, 3)):
            raise InputError(
                "rows must be numbers as N×D, or uint8 images as N×H×W or N×H×W×3, "
                f"not {rows.dtype} of shape {rows.shape}"
            )
        self._rows: NDArray[Any] = np.ascontiguousarray(rows)

    @property
    def shape(self) -> RowShape:
        *sides, last = self._rows.shape[1:]
        return (last, *sides)

    def __len__(self) -> int:
        return len(self._rows)

    def take(self, index: Index) -> "Arrays":
        taken = Arrays.__new__(Arrays)  # The rows have been checked already.
        taken._rows = self._rows[positions(index, len(self))]
        return taken

    def read(self, image_format: ImageFormat | None = None) -> Tensor:
        rows = torch.from_numpy(self._rows.copy())
        if rows.ndim == 4:
            images = rows.permute(0, 3, 1, 2)
            return _convert(images, image_format) if image_format else images
        if image_format:
            raise InputError("this backbone needs images, but the rows are feature vectors")
        return rows

    def joined(self, other: Inputs) -> "Arrays":
        if not isinstance(other, Arrays) or other.shape != self.shape:
            raise InputError(f"rows of shapes {self.shape} and {other.shape} cannot be joined")
        return Arrays(np.concatenate([self._rows, other._rows]))

    def digests(self) -> NDArray[np.int64]:
        shape = str(self.shape).encode()
        return _digests(shape + row.tobytes() for row in self._rows)


class Pictures(Inputs):
    """Picture files of any size and colour mode, decoded when they are read.

    Cameras often keep 10, 12 or 14 bits in 16-bit files. `bits` says how many. By default it is
    the fewest that hold the brightest level in all of these files, so a dark one stays dark.
    """

    def __init__(self, paths: Iterable[Path], bits: int | None = None) -> None:
        paths = list(paths)
        depth = _Depth(paths, bits)
        self._files = [(path, depth) for path in paths]

    @property
    def shape(self) -> RowShape:
        return None

    @property
    def bits(self) -> int:
        """How many bits of the 16-bit files are in use. It is 16 if there are no such files."""
        return min((depth.bits() for _, depth in self._files), default=16)

    def __len__(self) -> int:
        return len(self._files)

    def take(self, index: Index) -> "Pictures":
        taken = Pictures(())
        taken._files = [self._files[position] for position in positions(index, len(self))]
        return taken

    def read(self, image_format: ImageFormat | None = None) -> Tensor:
        if image_format is None:
            raise InputError("picture files have no one size: set the backbone's `image_size`")
        side = image_format.size
        images = torch.empty(len(self), image_format.channels, side, side, dtype=torch.uint8)

        def decode(file: tuple[Path, _Depth]) -> Tensor:
            return _decode(file[0], side, file[1]).permute(2, 0, 1)[None]

        # Pillow decodes outside Python's lock. A GPU meanwhile works on the batch before.
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            for start in range(0, len(self), _PICTURES_AT_ONCE):
                files = self._files[start : start + _PICTURES_AT_ONCE]
                for position, picture in enumerate(list(pool.map(decode, files)), start):
                    images[position] = _convert(picture, image_format)[0]
        return images

    def joined(self, other: Inputs) -> "Pictures":
        if not isinstance(other, Pictures):
            raise InputError("picture files and arrays cannot be joined")
        both = Pictures(())
        both._files = self._files + other._files
        return both

    def digests(self) -> NDArray[np.int64]:
        def content(path: Path, depth: _Depth) -> bytes:
            rescaled = depth.bits() < 16 and _is_deep(path)
            return path.read_bytes() + (bytes([depth.bits()]) if rescaled else b"")

        return _digests(content(*file) for file in track(self._files, "indexing pictures"))


class _Depth:
    """The bits in use in one set's 16-bit files. Any part of the set shares it."""

    def __init__(self, paths: list[Path], bits: int | None) -> None:
        self._paths = paths
        self._bits = bits

    def bits(self) -> int:
        if self._bits is None:
            brightest = 0
            for path in filter(_is_deep, track(self._paths, "checking bit depths")):
                brightest = max(brightest, int(_deep_levels(path)[..., :3].max()))
                if brightest >= 2**14:
                    break
            self._bits = next((bits for bits in (8, 10, 12, 14) if 0 < brightest < 2**bits), 16)
        return self._bits


def row_names(inputs: Inputs) -> list[str] | None:
    """Picture files' paths from the folder that they share, or None for arrays.

    It is for the harness alone, since a path often tells the class.
    """
    if not isinstance(inputs, Pictures):
        return None
    paths = [path.absolute().parts for path, _ in inputs._files]
    shared = len(os.path.commonprefix([parts[:-1] for parts in paths]))  # noqa: RUF071
    return ["/".join(parts[shared:]) for parts in paths]


def positions(index: Index, length: int) -> NDArray[np.int64]:
    """The row numbers that a slice, a mask or a list of numbers picks out."""
    if isinstance(index, Tensor):
        index = index.cpu().numpy()
    return np.arange(length)[index]


def _digests(contents: Iterable[bytes]) -> NDArray[np.int64]:
    joined = b"".join(hashlib.sha256(content).digest()[:8] for content in contents)
    return np.frombuffer(joined, dtype="<i8").copy()


@contextmanager
def _opened(path: Path, formats: tuple[str, ...] | None = None) -> Iterator[ImageFile.ImageFile]:
    try:
        with Image.open(path, formats=formats) as stored:
            yield stored
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is not a readable picture: {error}") from error


def _decode(path: Path, side: int, depth: _Depth) -> Tensor:
    """One picture as a viewer shows it: upright, on white, as uint8 H×W×3."""
    with _opened(path) as stored:
        stored.draft(None, (2 * side, 2 * side))  # A large JPEG decodes far faster reduced.
        if _has_deep_header(stored) and (stored.mode.startswith("I") or depth.bits() < 16):
            levels = np.minimum(_deep_levels(path) >> (depth.bits() - 8), 255).astype(np.uint8)
            picture = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
        elif stored.mode in ("I", "F"):
            raise ValueError("its 32-bit levels have no fixed range; save it with 8 or 16 bits")
        else:
            picture = ImageOps.exif_transpose(stored)
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return torch.from_numpy(np.array(picture.convert("RGB")))


def _is_deep(path: Path) -> bool:
    """Whether a picture has 16 bits a level. Only its header is read."""
    # A broken picture is refused when it is decoded.
    with suppress(InputError), _opened(path, _DEEP_FORMATS) as stored:
        return _has_deep_header(stored)
    return False


def _has_deep_header(stored: ImageFile.ImageFile) -> bool:
    if stored.format not in _DEEP_FORMATS:
        return False
    grey = stored.mode.startswith("I;16") or (stored.mode, stored.format) == ("I", "PPM")
    return grey or any(_DEEP_COLOUR.search(str(tile.args)) for tile in stored.tile)


def _deep_levels(path: Path) -> NDArray[np.uint16]:
    """A 16-bit picture's levels, upright, as H×W×C."""
    with _opened(path) as stored:
        levels = np.asarray(ImageOps.exif_transpose(stored)).astype(np.uint16)
    if levels.ndim == 2:
        return levels[..., None]
    # Pillow keeps a colour level's high byte. Told the other byte order, it keeps the low one.
    with _opened(path) as stored:
        stored.tile = [tile._replace(args=_other_byte_order(tile.args)) for tile in stored.tile]
        return np.asarray(levels << 8 | np.asarray(ImageOps.exif_transpose(stored)), np.uint16)


def _other_byte_order(layout: Any) -> Any:
    if isinstance(layout, tuple):
        return (_other_byte_order(layout[0]), *layout[1:])
    return layout[:-1] + ("L" if layout.endswith("B") else "B")


def _convert(images: Tensor, image_format: ImageFormat) -> Tensor:
    if images.shape[1] == 3 and image_format.channels == 1:
        grey = torch.einsum("nchw,c->nhw", images.float(), torch.tensor(_LUMA))
        images = grey.round().to(torch.uint8)[:, None]
    side, stored = image_format.size, images.shape[2:]
    shorter = int(side / image_format.crop)
    size = [
        shorter * each // min(stored) if image_format.keep_aspect else shorter for each in stored
    ]
    if list(stored) != size:
        images = F.interpolate(images, size, mode=image_format.interpolation, antialias=True)
    top, left = (round((each - side) / 2) for each in size)
    images = images[:, :, top : top + side, left : left + side]
    return images.expand(-1, image_format.channels, -1, -1).contiguous()
