"""The user's own features or images, in a file or in a folder of two."""

import codecs
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, field_validator

import otdabench as ob
from otdabench_plugins.datasets.array_files import NamedArrays, read_mat, read_npz
from otdabench_plugins.datasets.csv_files import TextFormat, read_csv
from otdabench_plugins.datasets.labels import class_names, folded, labelled_domain, twins
from otdabench_plugins.datasets.tables import LABEL_NAMES, Selection, Table, find, read_parquet

Name = Annotated[str, Field(coerce_numbers_to_str=True, min_length=1)]

_SUFFIXES = (".csv", ".mat", ".npz", ".parquet", ".tsv")
_ROW_KEYS = ("features", "images", "x", "fts")


class ArrayFiles(ob.Dataset):
    """Your own features or images, in .npz, .mat, .csv, .tsv or .parquet files."""

    name = "arrays"
    version = 1

    path: Path
    """One file, or a folder with a `train` and a `test` file."""

    labels: Name | None = None
    """The labels' key or column. By default `labels`, `label`, `class`, `target` or the key `y`."""

    features: Name | tuple[Name, ...] = ()
    """The rows' key (by default `features`, `images`, `X` or `fts`), or a table's feature columns
    (by default all others), where `*` stands for any text."""

    ignore: Name | tuple[Name, ...] = ()
    """Columns to leave out, where `*` stands for any text."""

    merge_labels: bool = False
    """Take labels that differ only in letter case or a final period for one class."""

    delimiter: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    """What separates a text file's cells. By default a comma, semicolon or tab, by line one."""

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

    def files(self, data_dir: Path) -> list[Path]:
        if self.path.is_dir():
            return [self._split_file("train"), self._split_file("test")]
        if not self.path.exists():
            raise ob.InputError(f"{self.path} does not exist: check `path`")
        return [self.path]

    def load(self, data_dir: Path) -> ob.Domain:
        parts: list[tuple[ob.Inputs, NDArray[np.str_]]] = []
        tables: list[Table] = []
        for file in self.files(data_dir):
            try:
                table = _aligned(self._table(file), next(iter(tables), None))
                parts.append((_inputs(table), self._class_names(table)))
            except ob.InputError as error:
                raise ob.InputError(f"{file}: {error}") from error
            tables.append(table)
        return replace(labelled_domain(parts), columns=tables[0].columns)

    def _split_file(self, split: str) -> Path:
        names = [split + suffix for suffix in _SUFFIXES]
        found = sorted(file for file in self.path.iterdir() if file.name.lower() in names)
        if not found:
            raise ob.InputError(
                f"{self.path} has none of {', '.join(names)}: add one, or set `path` to one file"
            )
        if len(found) > 1:
            raise ob.InputError(f"{self.path} has {found[0].name} and {found[1].name}: keep one")
        return found[0]

    def _table(self, file: Path) -> Table:
        selection = Selection(self.labels, _several(self.features), _several(self.ignore))
        match file.suffix.lower():
            case ".npz":
                return _keyed_table(read_npz(file), selection)
            case ".mat":
                return _keyed_table(read_mat(file), selection, rows_may_be_last=True)
            case ".parquet":
                return read_parquet(file, selection)
            case ".csv" | ".tsv":
                text_format = TextFormat(
                    self.delimiter, self.decimal, self.encoding, self.header, self.skip_lines
                )
                return read_csv(file, selection, text_format)
            case _:
                raise ob.InputError(f"its format cannot be read: save it as {', '.join(_SUFFIXES)}")

    def _class_names(self, table: Table) -> NDArray[np.str_]:
        names = class_names(table.labels, table.place)
        if not self.merge_labels and (rows := twins(names)):
            first, second = (f"{str(names[row])!r} ({table.place(row)})" for row in rows)
            raise ob.InputError(
                f"the labels {first} and {second} are nearly the same: set "
                "`merge_labels: true` if they are one class, or rename one"
            )
        return names


def _several(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names


def _keyed_table(
    arrays: NamedArrays, selection: Selection, *, rows_may_be_last: bool = False
) -> Table:
    if selection.ignore or len(selection.features) > 1:
        raise ob.InputError("it has no named columns: drop `ignore`, and give `features` one key")
    keys = list(arrays)
    label_key = keys[find(keys, "labels", selection.labels, (*LABEL_NAMES, "y"))]
    row_key = keys[find(keys, "features", next(iter(selection.features), None), _ROW_KEYS)]
    rows, labels = np.atleast_1d(arrays[row_key]), np.atleast_1d(arrays[label_key].squeeze())
    if labels.ndim != 1 or labels.dtype.kind not in "biufSU":
        raise ob.InputError(
            f"{label_key!r} must hold one whole number or text a row, not {labels.dtype} of shape "
            f"{labels.shape}"
        )
    if rows_may_be_last and len(rows) != len(labels) == rows.shape[-1]:
        rows = np.moveaxis(rows, -1, 0)
    if len(rows) != len(labels):
        raise ob.InputError(
            f"{row_key!r} has {len(rows):,} rows, but {label_key!r} has {len(labels):,}"
        )
    if not len(rows):
        raise ob.InputError("it has no rows")
    return Table(rows[:, None] if rows.ndim == 1 else rows, labels)


def _aligned(table: Table, train: Table | None) -> Table:
    """A test table with its columns in the train table's order."""
    if train is None:
        return table
    ours, wanted = ([folded(name) for name in each.columns] for each in (table, train))
    if ours and wanted and ours != wanted:
        if odd := set(ours) ^ set(wanted):
            raise ob.InputError(f"column {min(odd)!r} is in only one of the train and test files")
        if not len(ours) == len(wanted) == len(set(ours)):
            raise ob.InputError("its columns repeat a name, and differ from the train file's")
        positions = {name: position for position, name in enumerate(ours)}
        order = [positions[name] for name in wanted]
        table = replace(table, rows=table.rows[:, order], columns=train.columns)
    if table.rows.shape[1:] != train.rows.shape[1:]:
        raise ob.InputError(
            f"its rows have the shape {table.rows.shape[1:]}, but the train file's have "
            f"{train.rows.shape[1:]}"
        )
    return table


def _inputs(table: Table) -> ob.Arrays:
    if table.rows.ndim == 2 and table.rows.dtype.kind == "f":
        usable = np.abs(table.rows) <= np.finfo(np.float32).max
        if not usable.all():
            row, column = divmod(int(usable.argmin()), usable.shape[1])
            name = repr(table.columns[column]) if table.columns else column + 1
            raise ob.InputError(
                f"{table.place(row)}, feature {name}: {table.rows[row, column]} is NaN, infinite "
                "or beyond float32: fill it in, or remove that row"
            )
    return ob.Arrays(table.rows)
