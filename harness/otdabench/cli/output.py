"""What `report`, `compare` and `pack` share: reading results, and writing a document."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from otdabench.errors import InputError

if TYPE_CHECKING:
    from otdabench.registry import Registry
    from otdabench.report.api import Format
    from otdabench.results.loading import Results

ResultPaths = Annotated[
    list[Path],
    typer.Argument(metavar="DIR...", help="Folders that `run` wrote, or packs, to merge."),
]
OutputFile = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
]
MetricName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Such as balanced_accuracy. By default, the suite's."),
]


def load(paths: list[Path]) -> "Results":
    """Results live until the command ends, so the garbage collector is spared scanning them."""
    from otdabench.results.loading import load_results

    gc.disable()
    try:
        return load_results(paths)
    finally:
        gc.freeze()
        gc.enable()


def chosen_format(format: str | None, output: Path | None, registry: "Registry") -> "Format":
    """The one asked for, or else the one that the file's name implies."""
    if not format:
        suffix = output.suffix.lower() if output else ""
        names = {end: each.name for each in registry.all("format") for end in each.value.suffixes}
        if suffix not in names:
            known = ", ".join(sorted(filter(None, names)))
            raise InputError(f"there is no {suffix} format: use {known}, or give --format")
        format = names[suffix]
    return cast("Format", registry.plugin("format", format)())


def emit(text: str, output: Path | None) -> None:
    """Write UTF-8 with line feeds, so that the bytes are the same on every system."""
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(text.encode())
    else:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
