"""Finding the rows and their labels among a file's named arrays."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import otdabench as ob
from otdabench_plugins.datasets.array_files import NamedArrays
from otdabench_plugins.datasets.tables import Selection, Table, find

ROW_KEYS = ("features", "images", "x", "fts", "feats", "fea", "embeddings")

Samples = Literal["rows", "columns"]


def keyed_table(arrays: NamedArrays, selection: Selection, samples: Samples | None) -> Table:
    """With `samples` None, they lie along whichever end axis is as long as the labels."""
    if selection.ignore or selection.text or len(selection.features) > 1:
        raise ob.InputError(
            "it has no named columns: drop `ignore` and `text`, and give `features` one key"
        )
    keys = list(arrays)
    label_key = None if selection.counts_from_the_end else selection.label(keys)
    # The later names count only in a file that has none of the first four.
    usual = ROW_KEYS[:4] if {key.lower() for key in keys} & {*ROW_KEYS[:4]} else ROW_KEYS
    row_key = keys[find(keys, "features", next(iter(selection.features), None), usual)]
    rows = np.atleast_1d(arrays[row_key])
    labels = None if label_key is None else _labels(arrays[keys[label_key]], keys[label_key])
    if samples is None and labels is not None and rows.ndim > 1 and len(labels) == rows.shape[-1]:
        if len(rows) == len(labels) > 1:
            raise ob.InputError(
                f"{row_key!r} is {'×'.join(map(str, rows.shape))}, so either axis could hold the "
                "samples: set `samples: rows` or `samples: columns`"
            )
        samples = "columns"
    if samples == "columns":
        rows = np.moveaxis(rows, -1, 0)
    if not len(rows):
        raise ob.InputError("it has no rows")
    # Pooled feature maps come as N×D×1×1.
    if rows.ndim == 1 or (rows.dtype != np.uint8 and max(rows.shape[1:]) == rows[0].size):
        rows = rows.reshape(len(rows), -1)
    if selection.counts_from_the_end:
        if rows.ndim != 2:
            raise ob.InputError(f"`labels` names a column, but {row_key!r} has shape {rows.shape}")
        column = selection.label([str(number + 1) for number in range(rows.shape[1])])
        assert column is not None
        rows, labels = np.delete(rows, column, axis=1), rows[:, column]
    elif label_key is not None and labels is not None and len(rows) != len(labels):
        raise ob.InputError(
            f"{row_key!r} has {len(rows):,} rows, but {keys[label_key]!r} has {len(labels):,}"
        )
    return Table(rows, labels, key=row_key)


def _labels(stored: NDArray[Any], key: str) -> NDArray[Any]:
    labels = np.atleast_1d(stored.squeeze())
    if labels.ndim != 1 or labels.dtype.kind not in "biufSU":
        raise ob.InputError(
            f"{key!r} must hold one whole number or text a row, not {labels.dtype} of shape "
            f"{labels.shape}"
        )
    return labels
