"""`otdabench plugin check`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from otdabench.cli.options import DataDir, PluginFiles
from otdabench.errors import InputError

if TYPE_CHECKING:
    from otdabench.api.plugin import Plugin
    from otdabench.registry import Registry
    from otdabench.suite.choice import Choice


def check(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A plugin, or KIND:NAME.")],
    plugin: PluginFiles = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="OPTION=VALUE", help="Check it with this. Repeatable."),
    ] = None,
    device: Annotated[
        str, typer.Option(metavar="D", help="auto, cpu, cuda, cuda:N or mps.")
    ] = "cpu",
    data_dir: DataDir = None,
) -> None:
    """Run the conformance kit. Exits with 1 if a check fails."""
    from otdabench.progress_bars import showing_bars
    from otdabench.registry import Registry
    from otdabench.runner.machine import absence, is_available, not_installed, resolve_device
    from otdabench.toolkit import conformance

    if not is_available(device := resolve_device(device)):
        raise InputError(absence(device))
    failed = False
    for choice in _choices(name, settings or [], Registry(plugin or ())):
        if missing := not_installed(choice.requires):
            raise InputError(f"{choice.plugin.name!r} needs: pip install {' '.join(missing)}")
        with showing_bars():
            findings = conformance.check(choice.plugin, device, data_dir)
        print(choice.plugin.kind, choice.label)
        for finding in findings:
            status = "FAILED" if finding.status == "failed" else finding.status
            print(f"  {status:<12} {finding.check}" + (finding.detail and f": {finding.detail}"))
        failed |= any(finding.status == "failed" for finding in findings)
    if failed:
        raise typer.Exit(1)


def _choices(name: str, settings: list[str], registry: "Registry") -> "list[Choice[Plugin]]":
    """The plugins of that name, with options that are read just as a suite's are."""
    from otdabench.registry import KINDS
    from otdabench.suite.document import parse_document
    from otdabench.suite.grids import read_choices

    kind, _, rest = name.partition(":")
    kinds, name = ([kind], rest) if kind in KINDS and rest else (list(KINDS), name)
    if not (found := [registry.plugin(each, name) for each in kinds if registry.has(each, name)]):
        names = [registered.name for each in kinds for registered in registry.all(each)]
        raise InputError(registry.refusal("plugin", name, names))
    if bare := [setting for setting in settings if "=" not in setting]:
        raise InputError(f"--set takes OPTION=VALUE, not {bare[0]!r}")
    lines = [*(setting.replace("=", ": ", 1) for setting in settings), f"use: {json.dumps(name)}"]
    node = parse_document("\n".join(lines).encode(), Path("--set"))
    return [choice for each in found for choice in read_choices(node, each, registry)]
