"""`otdabench pack`: stored results as one small file."""

from pathlib import Path
from typing import Annotated

import typer

from otdabench.cli.output import ResultPaths


def pack(
    paths: ResultPaths,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A .xz file, or a folder to put results.tar.xz in.",
        ),
    ],
) -> None:
    """Pack results into one file, which `report` and `compare` read."""
    from otdabench.errors import InputError
    from otdabench.report.text import counted
    from otdabench.results.archive import PACK_NAME
    from otdabench.results.local_paths import paths_in_options
    from otdabench.results.packing import pack_results
    from otdabench.results.store import MANIFEST

    file = output if output.suffix == ".xz" else output / PACK_NAME
    if output.is_file() and file != output:
        raise InputError(f"{output} is a file, and a pack's name must end in .xz")
    is_packed = any(path.resolve() == output.resolve() for path in paths)
    if (output / MANIFEST).exists() and not is_packed:
        raise InputError(f"{output} holds other results, which would be read with the pack")
    cells = pack_results(paths, file).cells
    unscored = sum(not cell.has_score for cell in cells)
    counts = counted(len(cells), "cell") + (f", {unscored:,} without a score" if unscored else "")
    typer.echo(f"wrote {file}: {counts}, {file.stat().st_size / 1000:,.0f} kB", err=True)
    for path in paths_in_options(cell.entry for cell in cells):
        typer.echo(
            f"warning: the pack shows the local path {path}, which an option names; to keep it "
            "out, spell it relative to the suite's file and run again",
            err=True,
        )
