"""The user's own features or images, in a file or in a folder of two files."""

import codecs
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, field_validator

import otdabench as ob
from otdabench_plugins.datasets import array_files, npy_pairs
from otdabench_plugins.datasets.csv_files import TextFormat, read_csv, read_xlsx
from otdabench_plugins.datasets.keyed import Samples, keyed_table
from otdabench_plugins.datasets.labels import (
    class_names,
    folded,
    labelled_domain,
    twins,
)
from otdabench_plugins.datasets.leaks import leaks
from otdabench_plugins.datasets.parquet_files import read_parquet
from otdabench_plugins.datasets.tables import Selection, Table
from otdabench_plugins.datasets.texts import TextDataset

Name = Annotated[str, Field(coerce_numbers_to_str=True, min_length=1)]

_TEXT = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
_SVMLIGHT = (".svmlight", ".libsvm", ".svm")
_NAMED_ARRAYS = {
    ".npz": array_files.read_npz,
    ".mat": array_files.read_mat,
    **dict.fromkeys((".h5", ".hdf5"), array_files.read_h5),
    **dict.fromkeys((".pt", ".pth", ".safetensors"), array_files.read_torch),
}
_SUFFIXES = (*_TEXT, ".xlsx", ".parquet", ".npy", *_NAMED_ARRAYS, *_SVMLIGHT)


class ArrayFiles(TextDataset):
    """Your own features, images or text, in a table or in NumPy, MATLAB, torch or HDF5 files."""

    name = "arrays"
    version = 1

    path: Path
    """One file, or a folder with a `train` and a `test` file."""

    labels: Name | None = None
    """The labels' key, column or .npy file; -1 for the last column; or `none`. By default
    `labels`, `label`, `class`, `target` or `y`."""

    features: Name | tuple[Name, ...] = ()
    """The rows' key (by default `features`, `images`, `X` or `fts`), or a table's feature columns
    (by default all others), where `*` stands for any text."""

    ignore: Name | tuple[Name, ...] = ()
    """Columns to leave out, where `*` stands for any text."""

    text: Name | None = None
    """A column of text to make the features from. By default the column `text`, if there is one.
    Other columns then count only if `features` names them."""

    match_columns: Literal["name", "position"] = "name"
    """How this table's columns are matched with another's."""

    samples: Samples | None = None
    """Which axis of an array holds the samples. By default the rows, or in a .mat file whichever
    is as long as the labels."""

    sheet: Name | None = None
    """The sheet of an .xlsx file that has several."""

    merge_labels: bool = False
    """Take labels that differ only in letter case or a final period for one class."""

    delimiter: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    """What separates a text file's cells. By default a comma, semicolon or tab, by line one,
    or in a .txt file spaces."""

    decimal: Literal[".", ","] = "."
    """A text file's decimal mark."""

    encoding: str = "utf-8-sig"
    """A text file's encoding. The default is UTF-8, with or without a byte-order mark."""

    header: bool = True
    """Whether a text file's first line names the columns. If not, they are named 1, 2, 3…"""

    skip_lines: NonNegativeInt = 0
    """Lines to pass over at the top of a text file."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            codecs.lookup(encoding)
        except LookupError as error:
            raise ValueError(str(error)) from error
        return encoding

    @property
    def _selection(self) -> Selection:
        return Selection(self.labels, _several(self.features), _several(self.ignore), self.text)

    def files(self, data_dir: Path) -> list[Path]:
        files = self._split_files()
        return [*files, *filter(None, map(self._labels_file, files)), *self.encoder_files()]

    def load(self, data_dir: Path) -> ob.Domain:
        files = self._split_files()
        parts: list[tuple[ob.Inputs, NDArray[np.str_]]] = []
        tables: list[Table] = []
        for file in files:
            try:
                table = self._table(file)
                if self.match_columns == "name" and tables:
                    table = _in_order_of(tables[0], table)
                names = self._class_names(table)
                inputs = self._inputs(table, names)
                if parts and inputs.shape != parts[0][0].shape:
                    raise ob.InputError(
                        f"its rows have the shape {inputs.shape}, but the train file's have "
                        f"{parts[0][0].shape}"
                        + (": set `dimensions`" if file.suffix.lower() in _SVMLIGHT else "")
                    )
            except ob.InputError as error:
                raise ob.InputError(f"{file}: {error}") from error
            parts.append((inputs, names))
            tables.append(table)
        first = tables[0]
        named = self.match_columns == "name" and first.texts is None
        return replace(labelled_domain(parts, first.notes), columns=first.columns if named else ())

    def _split_files(self) -> list[Path]:
        if not self.path.exists():
            raise ob.InputError(f"{self.path} does not exist: check `path`")
        if not self.path.is_dir():
            return [self.path]
        lone = [file for file in self.path.iterdir() if npy_pairs.is_rows_file(file)]
        return lone if len(lone) == 1 else [self._split_file("train"), self._split_file("test")]

    def _split_file(self, split: str) -> Path:
        names = [split + suffix for suffix in _SUFFIXES]
        found = sorted(
            file
            for file in self.path.iterdir()
            if file.name.lower() in names or npy_pairs.is_rows_file(file, split)
        )
        # A .txt file beside a table is more likely a list or a note than a second table.
        found = [file for file in found if file.suffix.lower() != ".txt"] or found
        if not found:
            raise ob.InputError(
                f"{self.path} has none of {split}.csv, {split}.npz and the like: add one, or set "
                "`path` to one file"
            )
        if len(found) > 1:
            raise ob.InputError(f"{self.path} has {found[0].name} and {found[1].name}: keep one")
        return found[0]

    def _labels_file(self, file: Path) -> Path | None:
        selection = self._selection
        if (
            file.suffix.lower() != ".npy"
            or selection.is_unlabelled
            or selection.counts_from_the_end
        ):
            return None
        return npy_pairs.labels_file(file, self.labels)

    def _table(self, file: Path) -> Table:
        selection = self._selection
        suffix = next((each for each in _SUFFIXES if file.name.lower().endswith(each)), None)
        text_format = TextFormat(
            self.delimiter, self.decimal, self.encoding, self.header, self.skip_lines
        )
        if suffix in _TEXT:
            return read_csv(file, selection, text_format)
        if suffix == ".xlsx":
            return read_xlsx(file, selection, text_format, self.sheet)
        if suffix == ".parquet":
            return read_parquet(file, selection)
        arrays: array_files.NamedArrays
        if suffix == ".npy":
            arrays = {"features": array_files.read_npy(file)}
            if labels := self._labels_file(file):
                arrays = {**arrays, "labels": array_files.read_npy(labels)}
                selection = replace(selection, labels=None)
        elif suffix in _SVMLIGHT:
            arrays = array_files.read_svmlight(file, self.dimensions)
        elif suffix in _NAMED_ARRAYS:
            arrays = _NAMED_ARRAYS[suffix](file)
        else:
            raise ob.InputError(f"its format cannot be read: save it as {', '.join(_SUFFIXES)}")
        return keyed_table(
            arrays, selection, self.samples or (None if suffix == ".mat" else "rows")
        )

    def _class_names(self, table: Table) -> NDArray[np.str_]:
        if table.labels is None:
            return np.full(len(table.rows), ob.UNLABELLED)
        names = class_names(table.labels, table.place)
        if not self.merge_labels and (rows := twins(names)):
            first, second = (f"{str(names[row])!r} ({table.place(row)})" for row in rows)
            raise ob.InputError(
                f"the labels {first} and {second} are nearly the same: set "
                "`merge_labels: true` if they are one class, or rename one"
            )
        return names

    def _inputs(self, table: Table, names: NDArray[np.str_]) -> ob.Arrays:
        rows = table.rows
        if rows.ndim == 2 and rows.dtype.kind in "biuf":
            _refuse_non_finite(table)
            if not self.features:
                _refuse_leaks(table, names)
        if table.texts is not None:
            for row, text in enumerate(table.texts):
                if not text.strip():
                    raise ob.InputError(f"{table.place(row)} has no text: remove that row")
            rows = np.hstack([self.encoded(table.texts), rows.astype(np.float32)])
        return ob.Arrays(rows)


def _several(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def _in_order_of(train: Table, test: Table) -> Table:
    ours, wanted = ([folded(name) for name in each.columns] for each in (test, train))
    if not ours or not wanted or ours == wanted:
        return test
    if odd := set(ours) ^ set(wanted):
        raise ob.InputError(
            f"column {min(odd)!r} is in only one of the train and test files: rename it, or set "
            "`match_columns: position`"
        )
    if not len(ours) == len(wanted) == len(set(ours)):
        raise ob.InputError("its columns repeat a name, and differ from the train file's")
    positions = {name: position for position, name in enumerate(ours)}
    order = [positions[name] for name in wanted]
    return replace(test, rows=test.rows[:, order], columns=train.columns)


def _refuse_non_finite(table: Table) -> None:
    if table.rows.dtype.kind != "f":
        return
    usable = np.abs(table.rows) <= np.finfo(np.float32).max
    if not usable.all():
        row, column = divmod(int(usable.argmin()), usable.shape[1])
        name = repr(table.columns[column]) if table.columns else column + 1
        raise ob.InputError(
            f"{table.place(row)}, feature {name}: {table.rows[row, column]} is NaN, infinite "
            "or beyond float32: fill it in, or remove that row"
        )


def _refuse_leaks(table: Table, labels: NDArray[np.str_]) -> None:
    found = leaks(table.rows, labels, table.columns)
    if table.key is None and found:
        names = [(table.columns or table.numbers)[column] for column in found[0].columns]
        raise ob.InputError(
            f"column {names[0]!r} {found[0].cause}: set `ignore: {names}`, or "
            '`features: "*"` if it is a feature'
        )
    # In an array, one column may have been left in by mistake. Most columns are there on purpose.
    found = [leak for leak in found if leak.tells_labels]
    if 0 < 2 * sum(len(leak.columns) for leak in found) < table.rows.shape[1]:
        raise ob.InputError(
            f"column {found[0].columns[0] + 1} of {table.key!r} {found[0].cause}: remove it, or "
            f"set `features: {table.key}` if it is a feature"
        )
