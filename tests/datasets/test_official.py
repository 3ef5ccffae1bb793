"""Each set's parser, on small files in its publisher's layout, and on real files where present."""

import bz2
import gzip
import io
import struct

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import otdabench as ob
from otdabench.toolkit.download import Resource
from otdabench_plugins.datasets import digits, embedded, objects, office, office_caltech

RANDOM = np.random.default_rng(0)


def noise(*shape):
    return RANDOM.integers(0, 256, shape, dtype=np.uint8)


def images_of(split):
    return split.inputs.read().permute(0, 2, 3, 1).numpy()


def names_of(domain, split):
    return [domain.classes[label] for label in split.labels]


def mat(**arrays):
    content = io.BytesIO()
    savemat(content, arrays)
    return content.getvalue()


def fetched(dataset, data_dir):
    assert not dataset.is_present(data_dir)
    dataset.fetch(data_dir)
    assert dataset.is_present(data_dir)
    assert all(file.exists() for file in dataset.files(data_dir))
    return dataset.load(data_dir)


def originals(real_data, name):
    if not (folder := real_data / "originals" / name).is_dir():
        pytest.skip(f"the publisher's files are not in {folder}")
    return folder


def test_the_embedded_sets_are_their_libraries(tmp_path):
    from sklearn.datasets import load_digits

    uci, theirs = embedded.UciDigits().load(tmp_path), load_digits()
    framed = images_of(uci.train)[..., 0]
    assert framed.shape == (1797, 28, 28)
    assert framed.sum() == framed[:, 4:24, 4:24].sum()
    shrunk = framed[:, 4:24, 4:24].repeat(2, 1).repeat(2, 2).reshape(-1, 8, 5, 8, 5).mean((2, 4))
    assert np.corrcoef(shrunk.ravel(), theirs.images.ravel())[0, 1] > 0.97
    assert names_of(uci, uci.train) == [str(digit) for digit in theirs.target]
    mnist = embedded.Mnist5k().load(tmp_path)
    assert mnist.train.inputs.shape == (1, 28, 28)
    assert np.bincount(mnist.train.labels).tolist() == [500] * 10
    # MNIST's first 0 begins with this stroke.
    assert images_of(mnist.train)[0, 4, 14:21, 0].tolist() == [0, 51, 159, 253, 159, 50, 0]


def test_addresses_and_checksums_are_torchvisions():
    from torchvision import datasets

    def ours(dataset):
        resources = getattr(dataset, "libsvm_resources", dataset.resources)
        return [(each.urls[0], each.checksum.removeprefix("md5:")) for each in resources]

    mnist, stl = datasets.MNIST, datasets.STL10
    assert ours(digits.Mnist) == [(mnist.mirrors[0] + name, md5) for name, md5 in mnist.resources]
    assert ours(objects.Stl10) == [(stl.url, stl.tgz_md5)]
    for dataset, theirs in [(digits.Usps, datasets.USPS), (digits.Svhn, datasets.SVHN)]:
        listed = [theirs.split_list[split] for split in ("train", "test")]
        assert ours(dataset) == [(url, md5) for url, _, md5 in listed]


def test_mnist(publish, tmp_path):
    images = noise(3, 28, 28)
    pixels = gzip.compress(struct.pack(">4i", 2051, 3, 28, 28) + images.tobytes())
    train, test = (gzip.compress(struct.pack(">2i3B", 2049, 3, first, 0, 9)) for first in (5, 7))
    domain = fetched(publish(digits.Mnist, pixels, train, pixels, test), tmp_path)
    assert (images_of(domain.test)[..., 0] == images).all()
    assert names_of(domain, domain.train) + names_of(domain, domain.test) == list("509709")
    assert domain.notes == ["3 train rows in place of 60,000", "3 test rows in place of 10,000"]


def test_usps(publish, tmp_path):
    content = gzip.compress(b"6.0000 -1.0000 0.3070" + b" 1.0000" * 254 + b" \n")
    domain = fetched(publish(digits.Usps, content, content), tmp_path)
    assert images_of(domain.test)[0, 0, :3, 0].tolist() == [0, 167, 255]
    assert names_of(domain, domain.test) == ["6"]


def test_usps_imported_from_libsvm_equals_torchvisions(monkeypatch, tmp_path):
    from torchvision.datasets import USPS

    lines = [
        f"{label} " + " ".join(f"{at}:{level:.6f}" for at, level in enumerate(levels, 1)) + " \n"
        for label, levels in zip((1, 10, 4), RANDOM.uniform(-1, 1, (3, 256)), strict=True)
    ]
    content = bz2.compress("".join(lines).encode())
    (tmp_path / "usps.bz2").write_bytes(content)
    monkeypatch.setattr(digits.Usps, "libsvm_resources", (Resource("usps.bz2", ()),) * 2)
    digits.Usps().fetch(tmp_path, [tmp_path / "usps.bz2"])
    domain = digits.Usps().load(tmp_path)
    assert (images_of(domain.train)[..., 0] == USPS(tmp_path).data).all()
    assert names_of(domain, domain.train) == list("093")


def test_svhn_writes_0_as_10(publish, tmp_path):
    images = noise(32, 32, 3, 4)
    content = mat(X=images, y=np.array([[10], [1], [9], [10]], np.uint8))
    domain = fetched(publish(digits.Svhn, content, content), tmp_path)
    assert (images_of(domain.train)[2] == images[..., 2]).all()
    assert names_of(domain, domain.train) == list("0190")


def test_mnist_m(publish, archive, picture, tmp_path):
    members = {}
    for split in ("train", "test"):
        members[f"mnist_m/mnist_m_{split}_labels.txt"] = b"1.png 7\n0.png 2\n"
        members[f"mnist_m/mnist_m_{split}/0.png"] = picture("red", (32, 32))
        members[f"mnist_m/mnist_m_{split}/1.png"] = picture("blue", (32, 32))
    domain = fetched(publish(digits.MnistM, archive("tar", members)), tmp_path)
    assert images_of(domain.test)[:, 0, 0].tolist() == [[0, 0, 255], [255, 0, 0]]
    assert names_of(domain, domain.test) == ["7", "2"]


def test_cifar10_is_read_from_its_binary_release(publish, archive, tmp_path):
    image = noise(32, 32, 3)
    planes = b"".join(image[..., channel].tobytes() for channel in range(3))
    batches = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
    members = {
        f"cifar-10-batches-bin/{batch}.bin": bytes([label]) + planes
        for label, batch in enumerate(batches)
    }
    domain = fetched(publish(objects.Cifar10, archive("tar", members)), tmp_path)
    assert (images_of(domain.train) == image).all()
    assert names_of(domain, domain.train) == ["airplane", "automobile", "bird", "cat", "deer"]
    assert names_of(domain, domain.test) == ["dog"]


@pytest.mark.parametrize("fault", ["pickled release", "cut short", "no archive"])
def test_a_wrong_cifar10_archive_is_refused(publish, archive, tmp_path, fault):
    content = {
        "pickled release": archive("tar", {"cifar-10-batches-py/data_batch_1": b"pickle"}),
        "cut short": archive("tar", {"data_batch_1.bin": noise(30730).tobytes()})[:20000],
        "no archive": b"Not found",
    }[fault]
    dataset = publish(objects.Cifar10, content)
    with pytest.raises(ob.InputError, match=r"--from cifar-10-binary\.tar\.gz"):
        dataset.fetch(tmp_path)
    assert not (tmp_path / "cifar10").exists()


def test_stl10_is_stored_by_columns(publish, archive, tmp_path):
    image = noise(96, 96, 3)
    planes = b"".join(image[..., channel].tobytes(order="F") for channel in range(3))
    members = {}
    for split in ("train", "test"):
        members[f"stl10_binary/{split}_X.bin"] = planes * 3
        members[f"stl10_binary/{split}_y.bin"] = bytes([1, 3, 10])
    domain = fetched(publish(objects.Stl10, archive("tar", members)), tmp_path)
    assert (images_of(domain.test) == image).all()
    assert names_of(domain, domain.test) == ["airplane", "automobile", "truck"]


def test_cifar10_and_stl10_share_nine_classes():
    assert set(objects.Cifar10.class_names) ^ set(objects.Stl10.class_names) == {"frog", "monkey"}


@pytest.mark.parametrize(
    ("dataset", "kind", "layout"),
    [
        (office.Office31Dslr, "tar", "{}/images/{}"),
        (office.Office31Dslr, "tar", "top/{}/images/{}"),
        (office.ModernDslr, "zip", "Modern-Office-31/{}/{}"),
    ],
)
def test_one_archive_holds_an_office_family(
    publish, archive, picture, tmp_path, dataset, kind, layout
):
    members = {
        layout.format(domain, file): picture(size=(20, 10))
        for domain in ("amazon", "dslr", "webcam")
        for file in ("pen/b.jpg", "pen/a.jpg", "back_pack/a.jpg", "pen/._a.jpg")
    }
    domain = fetched(publish(dataset, archive(kind, members)), tmp_path)
    assert names_of(domain, domain.train) == ["back_pack", "pen", "pen"]
    assert domain.notes == ["3 pictures in place of 498", "pictures reduced to 20 px"]
    assert ((tmp_path / dataset.name).parent / "amazon").is_dir()


def test_a_whole_office_domain_has_no_notes(write_files, picture):
    content = picture(size=(1000, 1000), mode="1", colour=0)
    folder = write_files({f"office31/dslr/images/{at % 2}/{at}.jpg": content for at in range(498)})
    assert office.Office31Dslr().load(folder).notes == []


@pytest.fixture
def surf_files():
    content = mat(fts=np.array([[1, 3, 0], [4, 4, 0], [3, 1, 0]]), labels=[[1], [10], [2]])
    return {f"{stem}_SURF_L10.mat": content for stem in ("amazon", "Caltech10", "dslr", "webcam")}


@pytest.mark.parametrize(
    ("normalisation", "first_row"),
    [("none", [1, 3, 0]), ("rows", [0.25, 0.75, 0]), ("published", [-1, 1, 0])],
)
def test_office_caltech10(archive, surf_files, tmp_path, normalisation, first_row):
    members = {f"ToRelease_GFK/data/{name}": content for name, content in surf_files.items()}
    (tmp_path / "GFK_v1.zip").write_bytes(archive("zip", members))
    office_caltech.Dslr().fetch(tmp_path, [tmp_path / "GFK_v1.zip"])
    domain = office_caltech.Caltech(normalisation=normalisation).load(tmp_path)
    assert domain.train.inputs.read()[0].tolist() == first_row
    assert names_of(domain, domain.train) == ["back_pack", "projector", "bike"]


def test_office_caltech10_imports_its_four_files(write_files, surf_files, tmp_path):
    given = list(write_files(surf_files).iterdir())
    office_caltech.Webcam().fetch(tmp_path / "data", given)
    assert office_caltech.Amazon().load(tmp_path / "data").notes == ["3 rows in place of 958"]


def test_a_run_fetches_what_it_lacks(publish, publisher, surf_files, tmp_path):
    publish(office_caltech._OfficeCaltech, *surf_files.values())
    suite = tmp_path / "suite.yaml"
    suite.write_text(
        "name: surf\ndatasets:\n  dslr: {use: office-caltech10/dslr, split: none}\n"
        "tasks: [dslr -> dslr]\nbackbones: [identity]\nshots: [0]\nseeds: 1\n"
        "methods:\n  - baseline: {use: nearest-neighbour, fit_on: source}\n"
    )
    options = {"output": tmp_path / "out", "data_dir": tmp_path / "data", "jobs": 0}
    release = publisher.files.pop("dslr_SURF_L10.mat")
    with pytest.raises(ob.InputError, match=r"(?s)404.*data fetch office-caltech10 --from amazon"):
        ob.run(suite, **options)
    publisher.files["dslr_SURF_L10.mat"] = release
    assert ob.run(suite, **options)["accuracy"].tolist() == [100]


def write_copy(folder, rows=(2, 2), shape=(16, 16), label=0):
    folder.mkdir()
    for split, count in zip(("train", "test"), rows, strict=True):
        images = np.zeros((count, *shape), np.uint8)
        np.savez(folder / split, images=images, labels=np.full(count, label))


def test_a_copy_says_how_it_differs_and_only_then(tmp_path):
    write_copy(tmp_path / "usps", rows=(7291, 2007))
    write_copy(tmp_path / "stl10", rows=(5000, 2), shape=(4, 4))
    write_copy(tmp_path / "svhn-gray")
    assert digits.Usps().load(tmp_path).notes == []
    assert objects.Stl10().load(tmp_path).notes == [
        "2 test rows in place of 8,000",
        "4×4 px grey in place of 96×96 px colour",
    ]
    assert "not SVHN" in digits.SvhnGray().load(tmp_path).notes[0]
    assert not digits.Svhn().is_present(tmp_path)


def test_svhn_gray_has_no_download(tmp_path):
    with pytest.raises(ob.InputError, match="no official release"):
        digits.SvhnGray().fetch(tmp_path)


def test_a_damaged_copy_is_refused(tmp_path):
    write_copy(tmp_path / "usps", label=10)
    with pytest.raises(ob.InputError, match="from 0 to 9"):
        digits.Usps().load(tmp_path)
    file = tmp_path / "usps/train.npz"
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(ob.InputError, match=r"train\.npz: it is cut short.*data fetch usps"):
        digits.Usps().load(tmp_path)


def test_the_real_mnist_archives_give_the_real_copy(real_data, publish, tmp_path):
    folder = originals(real_data, "MNIST/raw")
    contents = [(folder / each.file_name).read_bytes() for each in digits.Mnist.resources]
    domain = fetched(publish(digits.Mnist, *contents, official=True), tmp_path)
    assert domain.notes == []
    assert names_of(domain, domain.test)[:5] == list("72104")
    assert images_of(domain.train).mean() / 255 == pytest.approx(0.1307, abs=1e-4)


def test_the_real_surf_files_have_our_checksums(real_data, publish, tmp_path):
    folder = originals(real_data, "office-caltech10")
    contents = [(folder / each.file_name).read_bytes() for each in office_caltech.Dslr.resources]
    assert fetched(publish(office_caltech.Dslr, *contents, official=True), tmp_path).notes == []


def test_the_real_mnist_m_release(real_data, publish, archive, tmp_path):
    folder = originals(real_data, "mnist_m")
    files = (file for file in folder.rglob("*") if file.is_file())
    members = {str(file.relative_to(folder.parent)): file.read_bytes() for file in files}
    domain = fetched(publish(digits.MnistM, archive("tar", members)), tmp_path)
    assert names_of(domain, domain.train)[:5] == list("50419")
    assert (images_of(domain.test)[3] == Image.open(folder / "mnist_m_test/00000003.png")).all()


PUBLISHED_NEAREST_NEIGHBOUR = {
    "caltech": {"amazon": 23.70, "webcam": 25.76, "dslr": 25.48},
    "amazon": {"caltech": 26.00, "webcam": 29.83, "dslr": 25.48},
    "webcam": {"caltech": 19.86, "amazon": 22.96, "dslr": 59.24},
    "dslr": {"caltech": 26.27, "amazon": 28.50, "webcam": 63.39},
}


def test_a_suite_gives_the_published_office_caltech10_scores(real_data, tmp_path, monkeypatch):
    if not office_caltech.Amazon().is_present(real_data):
        pytest.skip("run `otdabench data fetch office-caltech10`")
    monkeypatch.setenv("OTDABENCH_DATA_DIR", str(real_data))
    published = {
        (source, target): score
        for source, scores in PUBLISHED_NEAREST_NEIGHBOUR.items()
        for target, score in scores.items()
    }
    datasets = "".join(
        f"  {name}: {{use: office-caltech10/{name}, split: none}}\n"
        for name in PUBLISHED_NEAREST_NEIGHBOUR
    )
    suite = tmp_path / "surf.yaml"
    suite.write_text(
        f"name: surf\ndatasets:\n{datasets}"
        f"tasks: [{', '.join(map(' -> '.join, published))}]\n"
        "backbones: [identity]\nshots: [0]\nseeds: 1\n"
        "methods:\n  - baseline: {use: nearest-neighbour, fit_on: source}\n"
    )
    frame = ob.run(suite, output=tmp_path / "out", jobs=0)
    measured = frame.set_index(["source", "target"])["accuracy"].to_dict()
    assert measured == pytest.approx(published, abs=0.005)
