"""Showing progress on standard error: bars in a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich
from rich.console import Console

from otdabench.progress import Listener, listening

_SECONDS_BETWEEN_LINES = 15


@contextmanager
def showing_bars() -> Iterator[None]:
    console = Console(stderr=True)
    if not console.is_terminal:
        with listening(_line_writer()):
            yield
        return
    bars = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeElapsedColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
    )
    shown: dict[str, rich.TaskID] = {}

    def update(activity: str, done: int, total: int) -> None:
        if done < total:
            if activity not in shown:
                shown[activity] = bars.add_task(activity)
            bars.update(shown[activity], completed=done, total=total)
        elif activity in shown:
            bars.remove_task(shown.pop(activity))

    with bars, listening(update):
        yield


def _line_writer() -> Listener:
    under_way: dict[str, str] = {}
    written = time.monotonic()

    def update(activity: str, done: int, total: int) -> None:
        nonlocal written
        under_way[activity] = f"{activity} {done}/{total}"
        if done >= total:
            del under_way[activity]
        if under_way and time.monotonic() - written > _SECONDS_BETWEEN_LINES:
            print("; ".join(under_way.values()), file=sys.stderr, flush=True)
            written = time.monotonic()

    return update
