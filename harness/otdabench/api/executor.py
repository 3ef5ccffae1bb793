"""Executors: running cells on other machines."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from otdabench.api.plugin import Plugin

Batch = Callable[[], None]
"""Runs the cells of one source model and stores them. It can be pickled, and called again."""


class Executor(Plugin):
    """Sends batches of cells to machines that share this one's folders."""

    kind = "executor"

    @property
    def device(self) -> str:
        """What the device `auto` means on those machines."""
        return "cpu"

    @abstractmethod
    def run(self, batches: Sequence[Batch], output: Path) -> Iterator[tuple[int, str]]:
        """Have each batch called. As one ends, yield its position and where its log is.

        Cells that it did not reach are then `failed`. Logs may go below `output`.
        """
