"""The warnings that plugins issue, kept with the result."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from otdabench.errors import Unconverged

_NOT_ABOUT_THE_RESULT = (
    DeprecationWarning,
    FutureWarning,
    ImportWarning,
    PendingDeprecationWarning,
    ResourceWarning,
)


@dataclass
class CaughtWarnings:
    messages: list[str] = field(default_factory=list)
    unconverged: bool = False

    def add(self, other: "CaughtWarnings") -> None:
        self.messages = list(dict.fromkeys(self.messages + other.messages))
        self.unconverged |= other.unconverged


@contextmanager
def catching_warnings() -> Iterator[CaughtWarnings]:
    """What it yields is filled in when the block ends."""
    caught = CaughtWarnings()
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always")
        yield caught
    kept = [each for each in issued if not issubclass(each.category, _NOT_ABOUT_THE_RESULT)]
    unconverged = any(issubclass(each.category, Unconverged) for each in kept)
    caught.add(CaughtWarnings([str(each.message) for each in kept], unconverged))
