"""`otdabench adapt`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from otdabench.cli.options import DataDir, PluginFiles
from otdabench.cli.output import OutputFile, emit
from otdabench.errors import InputError

_DATA = "A file, a folder, a dataset's name, or '{use: NAME, OPTION: VALUE}'."


def adapt(
    source: Annotated[str, Argument(metavar="SOURCE", help=f"Labelled rows. {_DATA}")],
    target: Annotated[str, Argument(metavar="TARGET", help="Rows with no labels, or a few.")],
    output: OutputFile = None,
    method: Annotated[
        str | None,
        Option(metavar="NAME", help="A baseline, 'GENERATOR + SOLVER', or a suite's form of one."),
    ] = None,
    backbone: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Default: identity for features, a frozen resnet50 for images."
        ),
    ] = None,
    normalise: Annotated[
        list[str] | None, Option(metavar="HOW", help="l2 or standardise. Repeatable.")
    ] = None,
    label_space: Annotated[
        Literal["shared", "partial", "open"], Option(help="Which classes the target may have.")
    ] = "shared",
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the method.")] = 0,
    device: Annotated[str, Option(metavar="D", help="auto, cpu, cuda, cuda:N or mps.")] = "auto",
    data_dir: DataDir = None,
    plugin: PluginFiles = None,
) -> None:
    """Predict the class of each target row, and write them as CSV."""
    from otdabench import files
    from otdabench.adapt.adaptation import DEFAULT_METHOD
    from otdabench.adapt.from_files import label_files
    from otdabench.progress_bars import showing_bars
    from otdabench.registry import Registry

    if output and output.resolve() in (Path(source).resolve(), Path(target).resolve()):
        raise InputError(f"{output} is one of the inputs: name another file for the predictions")
    with redirect_stdout(sys.stderr), showing_bars():
        labelled = label_files(
            source,
            target,
            method or DEFAULT_METHOD,
            backbone,
            normalise or (),
            label_space,
            seed,
            device,
            files.data_dir(data_dir),
            Registry(plugin or ()),
        )
    emit(labelled.table, output)
    print(*labelled.account, sep="\nnote: ", file=sys.stderr)
