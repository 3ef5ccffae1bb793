"""Named arrays in the files of NumPy, MATLAB, torch and others. No object is ever unpickled."""

import pickle
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import otdabench as ob
from otdabench_plugins.datasets.extras import library

NamedArrays = Mapping[str, NDArray[Any]]


class _Npz(NamedArrays):
    """Reads an array when it is asked for, so that one that is not needed can be anything."""

    def __init__(self, file: Path) -> None:
        self._file = file
        with self._open() as arrays:
            self._keys = list(arrays)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, key: str) -> NDArray[Any]:
        try:
            with self._open() as arrays:
                return np.asarray(arrays[key])
        except (EOFError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            if "allow_pickle" not in str(error):
                raise ob.InputError(f"{key!r} is damaged ({error})") from error
            raise ob.InputError(
                f"{key!r} holds pickled objects, which are never loaded: save it as numbers or "
                "text, as with `.astype(str)`"
            ) from error

    def _open(self) -> np.lib.npyio.NpzFile:
        if self._file.is_file() and not zipfile.is_zipfile(self._file):
            raise ob.InputError("it is cut short, or was not written by `numpy.savez`")
        arrays: np.lib.npyio.NpzFile = np.load(self._file, allow_pickle=False)
        return arrays


def read_npz(file: Path) -> NamedArrays:
    return _Npz(file)


def read_mat(file: Path) -> NamedArrays:
    """Sparse matrices come back dense, and cell arrays of text as arrays of text."""
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        stored = loadmat(file, appendmat=False)
    except NotImplementedError:  # From version 7.3 on, the files are HDF5.
        return _read_mat_7_3(file)
    except (IndexError, MatReadError, OSError, TypeError, ValueError, zlib.error) as error:
        raise ob.InputError(f"it is not a readable MATLAB file ({error})") from error
    return {key: _plain(value) for key, value in stored.items() if not key.startswith("__")}


def _plain(value: Any) -> NDArray[Any]:
    array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    if array.dtype == object and all(np.size(cell) == 1 for cell in array.flat):
        return np.array([np.asarray(cell).item() for cell in array.flat], str).reshape(array.shape)
    return array


def _read_mat_7_3(file: Path) -> NamedArrays:
    """MATLAB writes its axes in reverse, text as UTF-16 numbers, and cells as references."""
    from scipy.sparse import csc_array

    h5py = library("h5py", "files")

    def array(node: Any) -> NDArray[Any]:
        if "MATLAB_sparse" in node.attrs:
            shape = (int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1)
            return _plain(csc_array((node["data"][()], node["ir"][()], node["jc"][()]), shape))
        if isinstance(node, h5py.Group):
            return np.array(None)
        values: NDArray[Any] = np.asarray(node[()]).T
        if node.attrs.get("MATLAB_class") == b"char" and values.ndim == 2:
            return np.array([line.astype("<u2").tobytes().decode("utf-16-le") for line in values])
        if node.attrs.get("MATLAB_class") == b"cell" and values.dtype == object:
            return _plain(np.frompyfunc(lambda cell: array(node.file[cell]), 1, 1)(values))
        return values

    try:
        with h5py.File(file, "r") as stored:
            return {key: array(node) for key, node in stored.items() if not key.startswith("#")}
    except (KeyError, OSError) as error:
        raise ob.InputError(f"it is not a readable MATLAB file ({error})") from error


def read_h5(file: Path) -> NamedArrays:
    """An array in a group is named as in `train/features`."""
    h5py = library("h5py", "files")
    arrays = {}

    def keep(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset):
            is_text = h5py.check_string_dtype(node.dtype)
            arrays[name] = np.array(node.asstr("utf-8")[()], str) if is_text else np.asarray(node)

    try:
        with h5py.File(file, "r") as stored:
            stored.visititems(keep)
    except (OSError, UnicodeError) as error:
        raise ob.InputError(f"it is not a readable HDF5 file ({error})") from error
    return arrays


def read_npy(file: Path) -> NDArray[Any]:
    try:
        with file.open("rb") as stored:
            return np.lib.format.read_array(stored, allow_pickle=False)
    except (EOFError, ValueError) as error:
        if "allow_pickle" in str(error):
            raise ob.InputError(
                f"{file.name} holds pickled objects, which are never loaded: save numbers or "
                "text, as with `.astype(str)`"
            ) from error
        raise ob.InputError(f"{file.name} is not a readable .npy file ({error})") from error


def read_torch(file: Path) -> NamedArrays:
    """A dict of tensors or lists, a pair of features and labels, or the features alone."""
    import torch
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        if file.suffix.lower() == ".safetensors":
            stored: Any = load_file(file)
        else:
            stored = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise ob.InputError(
            "it holds more than tensors, and is never unpickled: save a dict of tensors"
        ) from error
    except (EOFError, IndexError, KeyError, OSError, RuntimeError, SafetensorError) as error:
        raise ob.InputError(f"it is not a readable file of tensors ({error})") from error
    if isinstance(stored, torch.Tensor):
        stored = {"features": stored}
    elif isinstance(stored, list | tuple) and len(stored) == 2:
        stored = {"features": stored[0], "labels": stored[1]}
    elif not isinstance(stored, dict):
        raise ob.InputError("it must hold a dict of tensors, or a pair of features and labels")

    def array(value: Any) -> NDArray[Any]:
        if isinstance(value, torch.Tensor):
            value = value.detach().to_dense()
            value = (value.float() if value.dtype == torch.bfloat16 else value).numpy()
        try:
            return np.asarray(value)
        except (RuntimeError, TypeError, ValueError):  # It is refused if it is asked for.
            return np.array(None)

    return {str(key): array(value) for key, value in stored.items()}


def read_svmlight(file: Path, dimensions: int | None) -> NamedArrays:
    """Features count from 0 in every file, so that two files never differ by a shift."""
    from sklearn.datasets import load_svmlight_file

    try:
        rows, labels = load_svmlight_file(
            file, n_features=dimensions, dtype=np.float32, zero_based=True
        )
    except (EOFError, OSError, OverflowError, ValueError) as error:
        raise ob.InputError(f"it is not a readable svmlight file ({error})") from error
    return {"features": rows.toarray(), "labels": labels}
