import pytest

import otdabench as ob
from otdabench_plugins.datasets.lists import ImageList

CLEAN = "cat/a b.png 0\ndog/1.png 1\n"


@pytest.fixture
def load(write_files, picture):
    def load(train, test=None, **options):
        files = dict.fromkeys(["p/cat/a b.png", "p/cat/2.png", "p/dog/1.png"], picture())
        folder = write_files(
            files | {"train.txt": train.encode(), "test.txt": (test or "").encode()}
        )
        lists = {"train": folder / "train.txt", "test": test and folder / "test.txt"}
        return ImageList(root=folder / "p", **lists, **options).load(folder)

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n").replace("/", "\\"),
        "# mine\n" + CLEAN.replace("g ", "g\t").strip(),
        '"./cat/a b.png","0"\n"dog/1.png",1.0\n',
    ],
)
def test_a_list_as_people_save_it(load, text):
    domain = load(text, "cat/2.png 0")
    assert (domain.classes, domain.train.labels.tolist()) == (["0", "1"], [0, 1])
    assert (domain.train.names, domain.test.names) == (["cat/a b.png", "dog/1.png"], ["cat/2.png"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cat/2.png", "not a picture's path and one label"),
        ("cat/2.png 0 1", "not a picture's path and one label"),
        ("cat/2.png,0,1", "not a picture's path and one label"),
        ("cat/3.png 0", "there is no picture"),
        ("cat/2.png 0.5", "whole numbers"),
        ("dog/1.png 0", "also at .*line 2"),
    ],
)
def test_a_bad_line_is_refused_with_its_place(load, line, cause):
    with pytest.raises(ob.InputError, match=rf"train\.txt, line 3.*{cause}"):
        load(CLEAN + line)


def test_no_picture_is_on_both_sides(load):
    with pytest.raises(ob.InputError, match=r"test\.txt, line 1.*train\.txt, line 2"):
        load(CLEAN, "dog/1.png 1")


def test_folders_can_name_the_classes(load):
    assert load(CLEAN + "cat/2.png -1", class_names="folders").classes == ["-1", "cat", "dog"]
    with pytest.raises(ob.InputError, match=r"line 3.*'cat' has the label 1"):
        load(CLEAN + "cat/2.png 1", class_names="folders")
