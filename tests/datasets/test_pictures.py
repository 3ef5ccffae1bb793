import hashlib
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import otdabench as ob
from otdabench.api.inputs import row_names

SQUARE = ob.ImageFormat(6)


def save_colour_png(levels, path):
    """Pillow cannot write 16-bit colour."""

    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = struct.pack(">IIBBBBB", 6, 6, 16, 2, 0, 0, 0)
    lines = b"".join(b"\0" + line.astype(">u2").tobytes() for line in levels)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(lines), b"IEND")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))


def save_colour_tiff(levels, path):
    tags = {256: 6, 257: 6, 258: 16, 259: 1, 262: 2, 273: 122, 277: 3, 278: 6, 279: 216}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    header = b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)
    path.write_bytes(header + levels.astype("<u2").tobytes())


def save_grey(levels, path):
    Image.fromarray(levels[..., 0]).save(path)


def bright_and_dark(folder, bits, save=save_grey, suffix="png"):
    """Two pictures' 8-bit levels, and their files at `bits`."""
    levels = np.random.default_rng(0).integers(256, size=(2, 6, 6, 3))
    levels[1] //= 20
    paths = [folder / f"{name}.{suffix}" for name in ("bright", "dark")]
    for each, path in zip(levels, paths, strict=True):
        save(np.round(each / 255 * (2**bits - 1)).astype(np.uint16), path)
    return (levels[..., [0, 0, 0]] if save is save_grey else levels).transpose(0, 3, 1, 2), paths


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize(
    ("save", "suffix"),
    [
        *((save_grey, suffix) for suffix in ("png", "tif", "pgm")),
        (save_colour_png, "png"),
        (save_colour_tiff, "tif"),
    ],
)
def test_deep_pictures_read_as_their_8_bit_copies(tmp_path, bits, save, suffix):
    levels, paths = bright_and_dark(tmp_path, bits, save, suffix)
    assert np.array_equal(ob.Pictures(paths).read(SQUARE), levels)
    dark = ob.Pictures(paths).take(slice(1, 2))
    assert np.array_equal(dark.read(SQUARE), levels[1:])
    assert np.array_equal(ob.Pictures(paths[1:], bits).read(SQUARE), levels[1:])


def test_joined_sets_keep_their_own_depths(tmp_path):
    levels, twelve = bright_and_dark(tmp_path, 12)
    _, sixteen = bright_and_dark(tmp_path, 16, suffix="tif")
    both = ob.Pictures(twelve).joined(ob.Pictures(sixteen))
    assert np.array_equal(both.read(SQUARE), np.concatenate([levels, levels]))


def test_a_digest_is_the_files_own_unless_its_levels_are_rescaled(tmp_path):
    _, paths = bright_and_dark(tmp_path, 12)
    Image.new("L", (3, 3)).save(tmp_path / "plain.png")
    paths.append(tmp_path / "plain.png")
    own = [struct.unpack("<q", hashlib.sha256(path.read_bytes()).digest()[:8])[0] for path in paths]
    assert ob.Pictures(paths, 16).digests().tolist() == own
    assert (ob.Pictures(paths).digests() == own).tolist() == [False, False, True]


def test_rows_are_named_from_their_common_folder(tmp_path):
    pictures = ob.Pictures([tmp_path / "cat" / "1.png", tmp_path / "cattle" / "1.png"])
    assert row_names(pictures) == ["cat/1.png", "cattle/1.png"]
    assert row_names(pictures.take(slice(1))) == ["1.png"]
    assert row_names(pictures.take(slice(0))) == []
    assert row_names(ob.Arrays(np.zeros((2, 2)))) is None
