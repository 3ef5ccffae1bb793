"""The conformance kit: tries a plugin of any kind on small problems that are known to be hard.

In pytest: `assert_conforms(MySolver(steps=5))`. On the command line: `otdabench plugin check`.
"""

from pathlib import Path
from typing import Any

import torch

from otdabench import files
from otdabench.api.backbone import Backbone
from otdabench.api.baseline import Baseline
from otdabench.api.dataset import Dataset
from otdabench.api.generator import Generator
from otdabench.api.plugin import Plugin
from otdabench.api.solver import Solver
from otdabench.errors import InputError
from otdabench.toolkit.conformance.backbone import BackboneChecks
from otdabench.toolkit.conformance.checks import Checks
from otdabench.toolkit.conformance.checks import Finding as Finding
from otdabench.toolkit.conformance.dataset import DatasetChecks
from otdabench.toolkit.conformance.methods import BaselineChecks, GeneratorChecks
from otdabench.toolkit.conformance.solver import SolverChecks


def check(plugin: Plugin, device: str = "cpu", data_dir: str | Path | None = None) -> list[Finding]:
    """Run every check of the plugin's kind, with the options that it has.

    Raises `InputError` if nothing can be checked, as when a dataset has not been fetched.
    """
    checks: Checks[Any]
    match plugin:
        case Solver():
            checks = SolverChecks(plugin, torch.device(device))
        case Generator():
            checks = GeneratorChecks(plugin, torch.device(device))
        case Baseline():
            checks = BaselineChecks(plugin, torch.device(device))
        case Backbone():
            checks = BackboneChecks(plugin, torch.device(device))
        case Dataset():
            checks = DatasetChecks(plugin, files.data_dir(data_dir))
        case _:
            raise InputError(f"{plugin!r} is not a plugin: pass an instance, as in `MySolver()`")
    findings = checks.run()
    if all(finding.status == "skipped" for finding in findings):
        raise InputError(f"{plugin.name!r} cannot be checked: {findings[0].detail}")
    return findings


def assert_conforms(
    plugin: Plugin, device: str = "cpu", data_dir: str | Path | None = None
) -> None:
    """Raise `AssertionError` with every failed check and how to mend it."""
    __tracebackhide__ = True
    findings = check(plugin, device, data_dir)
    if failed := [f"{each.check}: {each.detail}" for each in findings if each.status == "failed"]:
        raise AssertionError("\n- ".join([f"{plugin.name} does not conform", *failed]))
