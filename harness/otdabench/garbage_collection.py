"""Sparing the garbage collector its searches of objects that last."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_collections() -> Iterator[None]:
    """Importing torch makes a million lasting objects, and a large suite as many again.

    Searching them for cycles again and again takes up to a third of a run that computes little.
    """
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
