"""`otdabench list`."""

from typing import Annotated

from typer import Argument, Option

from otdabench.cli.options import PluginFiles
from otdabench.errors import InputError, unknown


def list_plugins(
    kind: Annotated[
        str | None,
        Argument(metavar="[KIND]", help="Such as solvers, datasets, metrics or suites."),
    ] = None,
    plugin: PluginFiles = None,
    reference: Annotated[
        bool, Option("--reference", help="Print every plugin's options, as Markdown.")
    ] = False,
) -> None:
    """List the plugins and suites, and any plugin that failed to load."""
    from otdabench.cli import catalogue
    from otdabench.registry import ALL_KINDS, Registry

    kinds = [each for each in ALL_KINDS if not kind or kind.lower() in (each, f"{each}s")]
    if not kinds:
        raise InputError(unknown("kind", str(kind), (f"{each}s" for each in ALL_KINDS)))
    registry = Registry(plugin or ())
    if reference:
        print(catalogue.reference(registry), end="")
        return
    sections = []
    for each in kinds:
        width = max((len(registered.name) for registered in registry.all(each)), default=0)
        lines = [
            f"  {registered.name:{width}}  {catalogue.summary(each, registered)}".rstrip()
            for registered in registry.all(each)
        ]
        sections.append("\n".join([f"{each}s", *lines]))
    if clashes := [f"  {clash}" for clash in registry.clashes.values()]:
        sections.append("\n".join(["names taken twice", *clashes]))
    if failures := [f"  {origin}: {error}" for origin, error in registry.broken.items()]:
        sections.append("\n".join(["failed to load", *failures]))
    print("\n\n".join(sections))
