"""Tables in Parquet files."""

from pathlib import Path

import numpy as np

import otdabench as ob
from otdabench_plugins.datasets.tables import Selection, Table


def read_parquet(file: Path, selection: Selection) -> Table:
    """A column whose cells are lists, as embeddings are stored, gives that many features."""
    import pandas as pd

    try:
        frame = pd.read_parquet(file)
    except (ValueError, NotImplementedError) as error:
        raise ob.InputError(f"it is not a readable Parquet file ({error})") from error
    if frame.empty:
        raise ob.InputError("it has no rows")
    names = [str(name).strip() for name in frame.columns]
    label, features, text, notes = selection.columns(names)
    blocks, columns = [np.empty((len(frame), 0))], []
    for position in features:
        name, cells = names[position], frame.iloc[:, position]
        try:
            block = np.array(cells.tolist() if cells.dtype.kind not in "biuf" else cells, float)
        except (TypeError, ValueError) as error:
            raise ob.InputError(
                f"column {name!r} holds neither numbers nor lists of one length ({error}): "
                f"set `ignore: [{name!r}]`"
            ) from error
        blocks.append(block.reshape(len(block), -1))
        width = blocks[-1].shape[1]
        columns += [name] if block.ndim == 1 else [f"{name}[{each}]" for each in range(width)]
    labels = None
    if label is not None:
        cells = frame.iloc[:, label]
        gap = np.nan if cells.dtype.kind == "f" else ""
        labels = np.array(cells.astype(object).where(cells.notna(), gap).tolist())
        if labels.ndim != 1:
            raise ob.InputError(f"column {names[label]!r} must hold one label a row")
        labels = labels.astype(str) if labels.dtype == object else labels
    texts = None if text is None else frame.iloc[:, text].fillna("").astype(str).tolist()
    return Table(np.hstack(blocks), labels, columns, texts=texts, notes=notes)
