"""The families of picture files, on generated archives in their publishers' layouts."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest

import otdabench as ob
from otdabench.api.inputs import row_names
from otdabench_plugins.datasets import domainnet, office, office_home, pacs, ssda, visda

FILES = [f"{name}/{number}.jpg" for name in ("bike", "pen") for number in range(5)]
HOME = [f"OfficeHomeDataset_10072016/{name}" for name in ("Art", "Real World")]


@pytest.fixture
def release(publish, archive, picture):
    def release(dataset, folders, files=FILES, kind="zip"):
        members = {f"{folder}/{file}": picture() for folder in folders for file in files}
        publish(dataset, archive(kind, members))

    return release


@pytest.fixture
def publish_lists(publisher, archive, monkeypatch):
    def publish_lists(benchmark, domain):
        rows = {
            f"labeled_source_images_{domain}": range(9, -1, -1),
            f"labeled_target_images_{domain}_1": [4, 5],
            f"labeled_target_images_{domain}_3": [0, 1, 2, 5, 6, 7],
            f"unlabeled_target_images_{domain}_1": [0, 1, 2, 3, 6, 7, 8, 9],
            f"unlabeled_target_images_{domain}_3": [3, 4, 8, 9],
            f"validation_target_images_{domain}_3": [4, 9],
        }
        members = {
            f"SSDA_MME-1/data/txt/{benchmark}/{name}.txt": "".join(
                f"{domain}/{FILES[row]} {row // 5}\n" for row in chosen
            ).encode()
            for name, chosen in rows.items()
        }
        publisher.files["lists"] = archive("zip", members)
        digest = hashlib.sha256(b"".join(members.values())).hexdigest()
        monkeypatch.setattr(
            ssda, "RESOURCE", replace(ssda.RESOURCE, urls=(publisher.url("lists"),))
        )
        monkeypatch.setitem(ssda.DIGESTS, benchmark, digest)

    return publish_lists


@pytest.mark.parametrize(
    ("dataset", "folders", "kind"),
    [
        (office_home.RealWorld, HOME, "zip"),
        (pacs.ArtPainting, ["kfold/art_painting", "kfold/photo"], "zip"),
        (visda.Synthetic, ["train"], "tar"),
        (visda.Real, ["validation"], "tar"),
    ],
)
@pytest.mark.parametrize("imported", [False, True])
def test_a_domain_is_fetched(release, publisher, tmp_path, dataset, folders, kind, imported):
    release(dataset, folders, kind=kind)
    given = [tmp_path / "download (1)"] if imported else []
    for file in given:
        file.write_bytes(publisher.files.popitem()[1])
    assert not dataset().is_present(tmp_path)
    dataset().fetch(tmp_path, given)
    domain = dataset().load(tmp_path)
    assert (domain.classes, row_names(domain.train.inputs)) == (["bike", "pen"], FILES)


def test_one_visda_archive_is_not_taken_for_the_other(archive, picture, write_files):
    folder = write_files({"train.tar": archive("tar", {"train/bus/1.png": picture()})})
    with pytest.raises(ob.InputError, match=r"holds no validation(?s:.*)--from validation\.tar"):
        visda.Real().fetch(folder, [folder / "train.tar"])


def test_domainnet_is_the_listed_pictures(release, publish_lists, tmp_path):
    release(domainnet.Real, ["real"], [*FILES, "pen/unlisted.jpg", "zebra/0.jpg"])
    publish_lists("multi", "real")
    domainnet.Real().fetch(tmp_path)
    assert row_names(domainnet.Real().load(tmp_path).train.inputs) == FILES
    assert not (tmp_path / "domainnet-126/real/zebra").exists()
    assert not domainnet.Sketch().is_present(tmp_path)


@pytest.fixture
def home(release, publish_lists, tmp_path):
    release(office_home.RealWorld, HOME)
    publish_lists("office_home", "Real")
    office_home.RealWorld().fetch(tmp_path)
    dataset = office_home.RealWorld(split="ssda")
    assert not dataset.is_present(tmp_path)
    return dataset


def test_the_few_shot_lists_are_followed(home, tmp_path):
    home.fetch(tmp_path)
    domain = home.load(tmp_path)
    assert row_names(domain.train.inputs) == FILES
    one, three = domain.shot_lists[1], domain.shot_lists[3]
    assert (one.labelled.tolist(), one.validation.tolist()) == ([4, 5], [9])
    assert (three.test.tolist(), three.validation.tolist()) == ([3, 4, 8, 9], [4, 9])
    assert "in the test list too: 1 at 1 shot, 2 at 3 shots" in domain.notes[0]


def test_other_lists_than_the_published_ones_are_refused(home, tmp_path, monkeypatch):
    monkeypatch.setitem(ssda.DIGESTS, "office_home", "0")
    with pytest.raises(ob.InputError, match=r"(?s)not the published.*--ssda --from SSDA_MME"):
        home.fetch(tmp_path)


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("labeled_source_images_Real", "Real/pen/9.jpg 1", "line 11: there is no picture"),
        ("labeled_source_images_Real", "Real/pen/9.jpg 0", "line 11: .*has the label 0"),
        ("labeled_target_images_Real_1", "Real/pen/1.jpg 0", "line 3: .*is not in labeled_source"),
        ("unlabeled_target_images_Real_3", "Real/pen/1.jpg 1", "line 5: .*labelled already"),
    ],
)
def test_a_bad_line_is_refused_with_its_place(home, tmp_path, name, line, cause):
    home.fetch(tmp_path)
    with (tmp_path / f"ssda-splits/office_home/{name}.txt").open("a") as file:
        file.write(line)
    with pytest.raises(ob.InputError, match=rf"{name}\.txt, {cause}"):
        home.load(tmp_path)


def test_a_family_without_lists_refuses_the_split():
    with pytest.raises(ValueError, match="no published few-shot lists"):
        pacs.Photo(split="ssda")


def test_the_real_office31_lists(real_data):
    if not (dataset := office.Office31Dslr(split="ssda")).is_present(real_data):
        pytest.skip("run `otdabench data fetch office31 --ssda`")
    domain, whole = dataset.load(real_data), office.Office31Dslr().load(real_data)
    assert row_names(domain.train.inputs) == row_names(whole.train.inputs)
    assert [len(each.test) for each in domain.shot_lists.values()] == [467, 405]
    assert np.bincount(domain.train.labels[domain.shot_lists[3].labelled]).tolist() == [3] * 31
