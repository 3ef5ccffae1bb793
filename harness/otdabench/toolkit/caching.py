"""Keeping what a dataset is slow to compute, since `load` may not write to the data directory."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from otdabench.files import cache_dir
from otdabench.hashing import digest
from otdabench.runner.cache import Cache


def cached_array(key: object, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """What `compute` gives, kept in the cache. `key` is JSON, and holds all that it depends on."""
    file = Cache(cache_dir()).file("arrays", digest(key))
    if found := file.read():
        return found[0]["array"]
    file.write({"array": (array := compute().copy(order="C"))}, {})
    return array
