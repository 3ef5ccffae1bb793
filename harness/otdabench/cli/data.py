"""`otdabench data`: getting datasets before a run needs them."""

from pathlib import Path
from typing import Annotated

import typer

from otdabench.cli.options import DataDir
from otdabench.errors import InputError

app = typer.Typer(help="Download or import datasets.", no_args_is_help=True)


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(help="A dataset, or a family such as office31.")],
    archives: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="FILE", help="A file that you downloaded. May be repeated."),
    ] = None,
    ssda: Annotated[
        bool, typer.Option("--ssda", help="Also get the published lists for `split: ssda`.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Download a dataset from its publisher, or import the publisher's files."""
    from pydantic import ValidationError

    from otdabench import files
    from otdabench.api.dataset import Dataset
    from otdabench.progress_bars import showing_bars
    from otdabench.registry import Registry

    registry, folder = Registry(), files.data_dir(data_dir)
    called: dict[str, list[type[Dataset]]] = {}
    for registered in registry.all("dataset"):
        for each in dict.fromkeys([registered.name, registered.name.partition("/")[0]]):
            called.setdefault(each.casefold(), []).append(registered.value)
    if name.casefold() not in called:
        raise InputError(registry.refusal("dataset", name, called))
    for dataset_class in called[name.casefold()]:
        if any(field.is_required() for field in dataset_class.model_fields.values()):
            raise InputError(f"{dataset_class.name!r} reads your own files: name them in a suite")
    try:
        datasets = [each(split="ssda") if ssda else each() for each in called[name.casefold()]]
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from error
    present = [dataset.is_present(folder) for dataset in datasets]
    for dataset, was_present in zip(datasets, present, strict=True):
        with showing_bars():
            if not dataset.is_present(folder):
                dataset.fetch(folder, [archive.expanduser() for archive in archives or ()])
        domain = dataset.load(folder)
        rows = sum(len(split.labels) for split in (domain.train, domain.test) if split)
        print(
            f"{dataset.name}: {rows:,} rows in {len(domain.classes)} classes,",
            "already there" if was_present else f"fetched to {folder}",
            *(f"({note})" for note in domain.notes),
        )
