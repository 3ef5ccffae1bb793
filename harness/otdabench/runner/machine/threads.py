"""A worker's part of the machine's threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch


class Threads:
    def __init__(self, workers: int, on_shared_work: Callable[[bool], None]) -> None:
        self._all = torch.get_num_threads()
        self.own = max(1, self._all // workers)
        self._on_shared_work = on_shared_work
        self._is_sharing = False

    @contextmanager
    def shared_work(self) -> Iterator[None]:
        """Work that serves many cells, and so counts against no cell's time limit.

        It has every thread, so that a source model is the same however many workers there are.
        """
        was_sharing = self._is_sharing
        self._share(True)
        try:
            yield
        finally:
            self._share(was_sharing)

    def _share(self, is_sharing: bool) -> None:
        self._is_sharing = is_sharing
        use_threads(self._all if is_sharing else self.own)
        self._on_shared_work(is_sharing)


def use_threads(count: int) -> None:
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)
