"""Keeping what a dataset is slow to compute, since `load` may not write to the data directory."""

import hashlib
import io
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from otdabench.files import cache_dir, write_atomically


def cached_array(key: object, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """What `compute` gives, kept in the cache. `key` is JSON, and holds all that it depends on."""
    file = cache_dir() / "arrays" / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()}.npz"
    with suppress(Exception), np.load(file, allow_pickle=False) as stored:  # Absent or damaged.
        return np.asarray(stored["array"])
    array, content = compute(), io.BytesIO()
    np.savez(content, array=array)
    with suppress(OSError):  # The cache may be read-only.
        write_atomically(file, content.getvalue())
    return array
