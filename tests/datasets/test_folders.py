import io

import numpy as np
import pytest
from PIL import Image

import otdabench as ob
from otdabench_plugins.datasets.folders import ImageFolder


def load(folder):
    return ImageFolder(path=folder).load(folder)


def names_of(domain, split):
    return [domain.classes[label] for label in split.labels]


def saved(picture, kind, **options):
    content = io.BytesIO()
    picture.save(content, kind, **options)
    return content.getvalue()


ORANGE = Image.new("RGB", (30, 20), (204, 102, 0))


@pytest.mark.parametrize(
    ("name", "content", "colour"),
    [
        ("a.JPG", saved(ORANGE, "JPEG"), (204, 102, 0)),
        ("cmyk.jpeg", saved(ORANGE.convert("CMYK"), "JPEG"), (204, 102, 0)),
        ("cmyk.tif", saved(ORANGE.convert("CMYK"), "TIFF"), (204, 102, 0)),
        ("palette.png", saved(ORANGE.convert("P"), "PNG"), (204, 102, 0)),
        ("palette.gif", saved(ORANGE.convert("P"), "GIF"), (204, 102, 0)),
        ("a.webp", saved(ORANGE, "WEBP", lossless=True), (204, 102, 0)),
        ("png-named.jpg", saved(ORANGE.resize((1, 300)), "PNG"), (204, 102, 0)),
        ("grey.bmp", saved(Image.new("L", (5, 5), 77), "BMP"), (77, 77, 77)),
        ("bits.png", saved(Image.new("1", (5, 5), 1), "PNG"), (255, 255, 255)),
        ("half.png", saved(Image.new("RGBA", (9, 9), (0, 0, 0, 128)), "PNG"), (127, 127, 127)),
        ("clear.png", saved(Image.new("LA", (9, 9), (0, 0)), "PNG"), (255, 255, 255)),
        ("16-bit.png", saved(Image.new("I;16", (9, 9), 0x4000), "PNG"), (64, 64, 64)),
        ("16-bit.tiff", saved(Image.new("I;16", (9, 9), 0x4000), "TIFF"), (64, 64, 64)),
        ("16-bit.pgm", b"P5 1 1 65535 \x40\x00", (64, 64, 64)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_picture_is_read_as_a_viewer_shows_it(write_files, picture, name, content, colour):
    domain = load(write_files({f"a/{name}": content, "b/b.png": picture()}))
    image = domain.train.inputs.read(ob.ImageFormat(4))[0].permute(1, 2, 0).numpy()
    assert image.shape == (4, 4, 3)
    assert np.abs(image.astype(int) - colour).max() <= 2


def test_a_turned_photo_is_upright(write_files, picture):
    exif = Image.Exif()
    exif[0x0112] = 6  # The stored left edge is the top.
    stored = Image.fromarray(np.array([[255, 0], [255, 0]], np.uint8))
    domain = load(write_files({"a/a.png": saved(stored, "PNG", exif=exif), "b/b.png": picture()}))
    assert domain.train.inputs.read(ob.ImageFormat(2, 1))[0, 0].tolist() == [[255, 255], [0, 0]]


@pytest.mark.parametrize("size", [0, 60, 700])
def test_a_broken_picture_is_named(write_files, picture, size):
    whole = saved(Image.effect_noise((64, 64), 50), "JPEG")
    domain = load(write_files({"a/broken.jpg": whole[:size], "b/b.png": picture()}))
    with pytest.raises(ob.InputError, match=r"broken\.jpg is not a readable picture"):
        domain.train.inputs.read(ob.ImageFormat(4))


def test_levels_of_no_fixed_range_are_refused(write_files, picture):
    content = saved(Image.new("F", (9, 9), 0.25), "TIFF")
    domain = load(write_files({"a/float.tiff": content, "b/b.png": picture()}))
    with pytest.raises(ob.InputError, match=r"float\.tiff"):
        domain.train.inputs.read(ob.ImageFormat(4))


def test_hidden_files_are_passed_over_and_others_are_counted(write_files, picture):
    pictures = ["猫/写真.png", "cafe\u0301/day 1/a.png", "train/a.png", "cover.png"]
    hidden = [".git/a.png", "猫/._写真.png", "猫/Thumbs.db", "__MACOSX/a.png", "README.md"]
    folder = write_files(dict.fromkeys([*pictures, *hidden, "猫/a.HEIC"], picture()))
    (folder / "empty").mkdir()
    (folder / "train/loop").symlink_to(folder)
    domain = load(folder)
    assert (names_of(domain, domain.train), domain.test) == (["café", "train", "猫"], None)
    assert len(ImageFolder(path=folder).files(folder)) == len(pictures) + 2
    assert domain.notes == ["files left out: 1 outside any class folder, 1 .heic"]


def test_rows_are_in_file_name_order(write_files, picture):
    files = {f"a/{grey}.png": picture(grey, mode="L") for grey in (30, 10, 20)}
    domain = load(write_files(files | {"b/0.png": picture(0, mode="L")}))
    assert domain.train.inputs.read(ob.ImageFormat(1, 1)).flatten().tolist() == [10, 20, 30, 0]


@pytest.mark.parametrize("held_out", ["test", "val"])
def test_train_and_test_folders(write_files, picture, held_out):
    files = ["Train/01/a.png", "Train/Cat/a.png", f"{held_out}/cat/a.png", f"{held_out}/1/a.png"]
    domain = load(write_files(dict.fromkeys(files, picture())))
    assert names_of(domain, domain.train) == names_of(domain, domain.test) == ["1", "Cat"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["a.png", "b.png"], "no pictures in class folders.*2 outside"),
        (["images/a/a.png", "images/b/a.png"], "one class folder, 'images'"),
        (["train/a/a.png", "test/a/a.png", "extra/a.png"], "'extra' beside"),
        (["Ａ/a.png", "a/a.png"], "nearly the same"),
    ],
)
def test_a_doubtful_layout_is_refused(write_files, picture, files, message):
    with pytest.raises(ob.InputError, match=message):
        load(write_files(dict.fromkeys(files, picture())))


@pytest.mark.parametrize(
    "splits",
    [
        ("training", "testing"),
        ("Train Set", "Test Set"),
        ("seg_train", "seg_test"),
        ("train2017", "val2017"),
        ("training_set", "test"),
        ("train", "eval"),
    ],
)
def test_splits_as_people_name_them(write_files, picture, splits):
    files = [f"{split}/{name}/a.png" for split in splits for name in ("cat", "dog")]
    domain = load(write_files(dict.fromkeys(files, picture())))
    assert (domain.classes, domain.test.names) == (["cat", "dog"], files[2:])


def test_classes_that_sound_like_splits_are_classes(write_files, picture):
    names = ["bullet_train", "cat", "test_tube"]
    assert load(write_files({f"{name}/a.png": picture() for name in names})).classes == names


def test_splits_without_a_training_one_are_refused(write_files, picture):
    with pytest.raises(ob.InputError, match="seems to hold splits"):
        load(write_files(dict.fromkeys(["test/cat/a.png", "val/cat/a.png"], picture())))


def test_pictures_without_labels(write_files, picture):
    folder = write_files(dict.fromkeys(["a.png", "day 2/a.png"], picture()))
    domain = ImageFolder(path=folder, labels="none").load(folder)
    assert (domain.classes, domain.train.names) == ([ob.UNLABELLED], ["a.png", "day 2/a.png"])


def test_a_dark_split_has_the_depth_of_its_set(write_files):
    levels = {"train/a": 4095, "train/b": 0, "test/a": 160}
    files = {
        f"{at}/1.png": saved(Image.new("I;16", (2, 2), each), "PNG") for at, each in levels.items()
    }
    domain = load(write_files(files))
    assert domain.test.inputs.read(ob.ImageFormat(1, 1)).item() == 10
    assert "read as 12-bit" in domain.notes[0]
