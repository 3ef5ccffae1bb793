"""`otdabench show`."""

from typing import Annotated

from typer import Argument

from otdabench.cli.options import PluginFiles
from otdabench.errors import InputError


def show(
    name: Annotated[str, Argument(metavar="NAME", help="A plugin or a suite.")],
    plugin: PluginFiles = None,
) -> None:
    """Show a plugin's help and options, or a suite's YAML."""
    from otdabench.cli.catalogue import manual
    from otdabench.registry import ALL_KINDS, SUITE, Registry

    registry = Registry(plugin or ())
    plugins = [
        registry.plugin(kind, name)
        for kind in ALL_KINDS
        if kind != SUITE and registry.has(kind, name)
    ]
    pages = [f"# {each.name} ({each.kind})\n\n{manual(each)}" for each in plugins]
    if registry.has(SUITE, name):
        pages.append(registry.suite(name).read_text(encoding="utf-8-sig").rstrip())
    if not pages:
        names = [each.name for kind in ALL_KINDS for each in registry.all(kind)]
        raise InputError(registry.refusal("name", name, names))
    print("\n\n".join(pages))
