"""The same rows in each kind of file that researchers pass round."""

import sys

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file
from scipy.sparse import csc_array
from sklearn.datasets import dump_svmlight_file

import otdabench as ob
from otdabench_plugins.datasets.arrays import ArrayFiles

X = np.array([[0.5, 0], [-2.125, 0.25], [0, 4]])
Y = np.array([1, 2, 1])
TENSORS = {"features": torch.tensor(X), "labels": torch.tensor(Y)}
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "label": Y})


def contents(path, **options):
    domain = ArrayFiles(path=path, **options).load(path.parent)
    labels = [domain.classes[label] for label in domain.train.labels]
    return domain.train.inputs.read().tolist(), labels


def save_h5(path):
    with h5py.File(path, "w") as stored:
        stored["features"], stored["labels"] = X, ["1", "2", "1"]


def save_mat_7_3(path, sparse=False):
    with h5py.File(path, "w", userblock_size=512) as stored:
        if sparse:
            matrix, group = csc_array(X), stored.create_group("fts")
            group["data"], group["ir"], group["jc"] = matrix.data, matrix.indices, matrix.indptr
            group.attrs["MATLAB_sparse"] = len(X)
        else:
            stored["fts"] = X.T
        cells = []
        for row, label in enumerate(Y):
            cell = stored.create_dataset(f"#refs#/{row}", data=[[ord(str(label))]], dtype="u2")
            cell.attrs["MATLAB_class"] = np.bytes_("char")
            cells.append(cell.ref)
        labels = stored.create_dataset("labels", data=[cells], dtype=h5py.ref_dtype)
        labels.attrs["MATLAB_class"] = np.bytes_("cell")
    with path.open("r+b") as stored:
        stored.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize(
    ("name", "save", "options"),
    [
        ("a.pt", lambda path: torch.save(TENSORS | {"paths": ["a", ["b"]]}, path), {}),
        ("a.pt", lambda path: torch.save((torch.tensor(X).bfloat16(), Y.tolist()), path), {}),
        ("a.safetensors", lambda path: save_file(TENSORS, path), {}),
        ("a.h5", save_h5, {}),
        ("a.mat", save_mat_7_3, {}),
        ("a.mat", lambda path: save_mat_7_3(path, sparse=True), {}),
        ("a.svmlight", lambda path: dump_svmlight_file(X, Y, str(path)), {}),
        ("a.xlsx", lambda path: FRAME.to_excel(path), {}),
        ("a.xlsx", lambda path: FRAME.to_excel(path, index=False, startrow=2), {}),
        ("a.csv.gz", lambda path: FRAME.to_csv(path), {}),
        ("a.txt", lambda path: path.write_text(FRAME.to_string(index=False)), {}),
        ("a.txt", lambda path: np.savetxt(path, FRAME, header="a b label"), {}),
        ("a.txt", lambda path: np.savetxt(path, FRAME), {"labels": -1}),
        ("a.npy", lambda path: np.save(path, FRAME), {"labels": -1}),
        ("a.npz", lambda path: np.savez(path, X=X[..., None, None], y=Y), {}),
    ],
)
def test_each_format_gives_the_same_rows(tmp_path, name, save, options):
    save(tmp_path / name)
    assert contents(tmp_path / name, **options) == (X.tolist(), ["1", "2", "1"])


@pytest.mark.parametrize(
    ("rows", "labels", "options"),
    [
        ("X.npy", "y.npy", {}),
        ("target_features.npy", "target_labels.npy", {}),
        ("dslr.npy", "dslr-labels.npy", {}),
        ("a.npy", "b.npy", {"labels": "b.npy"}),
    ],
)
def test_a_pair_of_npy_files(tmp_path, rows, labels, options):
    np.save(tmp_path / rows, X)
    np.save(tmp_path / "other_labels.npy", Y[::-1] + 5)
    with pytest.raises(ob.InputError, match="`labels`"):
        contents(tmp_path / rows, **options)
    np.save(tmp_path / labels, Y)
    assert contents(tmp_path / rows, **options) == (X.tolist(), ["1", "2", "1"])
    assert tmp_path / labels in ArrayFiles(path=tmp_path / rows, **options).files(tmp_path)


def test_a_folder_of_npy_pairs(tmp_path):
    for split, shift in (("train", 0), ("test", 1)):
        np.save(tmp_path / f"X_{split}.npy", X + shift)
        np.save(tmp_path / f"y_{split}.npy", Y + shift)
    domain = ArrayFiles(path=tmp_path).load(tmp_path)
    assert domain.test.inputs.read().tolist() == (X + 1).tolist()
    assert [domain.classes[label] for label in domain.test.labels] == ["2", "3", "2"]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def test_no_object_is_unpickled(tmp_path):
    torch.save({"features": Trap()}, tmp_path / "a.pt")
    np.save(tmp_path / "a.npy", np.array([Trap()]))
    for name in ("a.pt", "a.npy"):
        with pytest.raises(ob.InputError, match="pickled"):
            contents(tmp_path / name, labels="none")


def test_svmlight_files_count_their_features_alike(tmp_path):
    (tmp_path / "a.svm").write_text("1 1:5\n2 2:7\n")
    assert contents(tmp_path / "a.svm", dimensions=4)[0] == [[0, 5, 0, 0], [0, 0, 7, 0]]


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "a.xlsx") as book:
        FRAME.to_excel(book, sheet_name="lab")
        FRAME[:2].to_excel(book, sheet_name="field")
    with pytest.raises(ob.InputError, match="lab, field: set `sheet`"):
        contents(file)
    assert contents(file, sheet="field")[0] == X[:2].tolist()


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    save_h5(tmp_path / "a.h5")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ob.InputError, match=r"otdabench\[files\]"):
        contents(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("name", "options", "shape", "classes"),
    [
        ("COIL1_vs_COIL2.mat", {"features": "Xs", "labels": "Ys"}, (720, 1024), 20),
        ("books_train.svmlight", {}, (2000, 5000), 2),
    ],
)
def test_real_feature_files(real_data, name, options, shape, classes):
    if not (file := real_data / "originals" / "features" / name).is_file():
        pytest.skip(f"there is no {file}")
    domain = ArrayFiles(path=file, **options).load(real_data)
    assert (domain.train.inputs.read().shape, len(domain.classes)) == (shape, classes)
