"""The hooks. They only register; behaviour lives in the classes that they return."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from otdabench.api.backbone import Backbone
    from otdabench.api.baseline import Baseline
    from otdabench.api.dataset import Dataset
    from otdabench.api.executor import Executor
    from otdabench.api.generator import Generator
    from otdabench.api.selector import Selector
    from otdabench.api.solver import Solver
    from otdabench.report.api import Figure, Format, Metric, Section

hookspec = pluggy.HookspecMarker("otdabench")
hookimpl = pluggy.HookimplMarker("otdabench")


@hookspec
def otdabench_datasets() -> Iterable[type[Dataset]] | None:
    """Return dataset classes."""


@hookspec
def otdabench_backbones() -> Iterable[type[Backbone]] | None:
    """Return backbone classes."""


@hookspec
def otdabench_generators() -> Iterable[type[Generator]] | None:
    """Return fiction generator classes."""


@hookspec
def otdabench_solvers() -> Iterable[type[Solver]] | None:
    """Return OT solver classes."""


@hookspec
def otdabench_baselines() -> Iterable[type[Baseline]] | None:
    """Return baseline classes."""


@hookspec
def otdabench_suites() -> Iterable[Path] | None:
    """Return YAML files. Each is registered under its name without the suffix."""


@hookspec
def otdabench_selectors() -> Iterable[type[Selector]] | None:
    """Return classes that rate the points of a grid."""


@hookspec
def otdabench_executors() -> Iterable[type[Executor]] | None:
    """Return executor classes."""


@hookspec
def otdabench_metrics() -> Iterable[type[Metric]] | None:
    """Return metric classes."""


@hookspec
def otdabench_sections() -> Iterable[type[Section]] | None:
    """Return classes that add tables to reports."""


@hookspec
def otdabench_figures() -> Iterable[type[Figure]] | None:
    """Return classes that draw figures."""


@hookspec
def otdabench_formats() -> Iterable[type[Format]] | None:
    """Return classes that write reports."""
