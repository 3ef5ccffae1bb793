"""Finding plugins: installed ones by entry point, and those named for one run."""

import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import pluggy

from otdabench import hookspecs
from otdabench.api.plugin import Plugin
from otdabench.errors import InputError, unknown
from otdabench.hashing import digest

KINDS = ("dataset", "backbone", "generator", "solver", "baseline")
"""The kinds of plugin that a cell is made of."""

REPORT_KINDS = ("metric", "section", "figure", "format")
SUITE = "suite"
ALL_KINDS = (*KINDS, "selector", "executor", *REPORT_KINDS, SUITE)

_GROUP = "otdabench"
_REPORT_GROUP = "otdabench.reports"

PluginSource = str | Path | type[Plugin]
"""A Python file with hooks, or a plugin class."""

_importing: list[Path] = []


@dataclass(frozen=True)
class Registered:
    name: str
    value: Any
    """A plugin class, or a suite's path."""

    origin: str


class Registry:
    """Every plugin and suite, by kind and name. Names match in any letter case.

    With `reports_only`, the installed plugins that may import torch are left out.
    """

    def __init__(self, extra: Iterable[PluginSource] = (), reports_only: bool = False) -> None:
        if _importing:
            raise InputError(
                "a plugin file starts a run when it is imported: put that call under "
                '`if __name__ == "__main__":`, or pass the classes as `plugins`'
            )
        self.broken: dict[str, str] = {}
        """The error of each installed plugin module that could not be loaded."""

        self.clashes: dict[tuple[str, str], str] = {}
        """By kind and name, what is wrong with each name that two plugins have."""

        self._kinds: dict[str, dict[str, Registered]] = {kind: {} for kind in ALL_KINDS}
        for point in _installed([_REPORT_GROUP] if reports_only else [_GROUP, _REPORT_GROUP]):
            if error := self._add_module(point.load, point.value):
                self.broken[point.value] = error
        for source in extra:
            if isinstance(source, type):
                try:
                    self._add(source.kind, _name_of(source.kind, source), source, source.__module__)
                except TypeError as fault:
                    raise InputError(str(fault)) from None
            elif error := self._add_module(partial(import_file, Path(source)), str(source)):
                raise InputError(f"plugin file {source} cannot be loaded: {error}")

    def all(self, kind: str) -> list[Registered]:
        return sorted(self._kinds[kind].values(), key=lambda registered: registered.name)

    def has(self, kind: str, name: str) -> bool:
        return name.casefold() in self._kinds[kind]

    def plugin(self, kind: str, name: str) -> type[Plugin]:
        plugin: type[Plugin] = self._find(kind, name).value
        return plugin

    def suite(self, name: str) -> Path:
        return Path(self._find(SUITE, name).value)

    def refusal(self, what: str, name: str, valid: Iterable[str]) -> str:
        """Word the refusal of a name, which a plugin that failed to load may have held."""
        failures = (f"\n{origin} failed to load: {error}" for origin, error in self.broken.items())
        return unknown(what, name, valid) + "".join(failures)

    def _find(self, kind: str, name: str) -> Registered:
        if not self.has(kind, name):
            raise InputError(self.refusal(kind, name, (each.name for each in self.all(kind))))
        if clash := self.clashes.get((kind, name.casefold())):
            raise InputError(clash)
        return self._kinds[kind][name.casefold()]

    def _add_module(self, load: Callable[[], object], origin: str) -> str | None:
        """Add all that a module's hooks offer, or nothing and return the error."""
        try:
            offered = _call_hooks(load())
        except (Exception, SystemExit) as error:
            return f"{type(error).__name__}: {error}"
        for kind, name, value in offered:
            self._add(kind, name, value, origin)
        return None

    def _add(self, kind: str, name: str, value: object, origin: str) -> None:
        first = self._kinds[kind].setdefault(name.casefold(), Registered(name, value, origin))
        if first.value != value:
            theirs = origin if first.origin.startswith("otdabench_") else first.origin
            self.clashes[kind, name.casefold()] = (
                f"duplicate {kind} name {name!r}, in {first.origin} and in {origin}: rename one, "
                f"or block a module, as with OTDABENCH_BLOCK={theirs}"
            )


def _installed(groups: Iterable[str]) -> list[EntryPoint]:
    """The entry points whose module or distribution `OTDABENCH_BLOCK` does not name."""
    blocked = set(os.environ.get("OTDABENCH_BLOCK", "").replace(",", " ").split())
    everything = entry_points()
    points = [point for group in groups for point in everything.select(group=group)]
    return [
        point
        for point in sorted(points, key=lambda point: point.value)
        if point.value not in blocked and not (point.dist and point.dist.name in blocked)
    ]


def import_file(path: Path, source: bytes | None = None) -> object:
    """Import a plugin file, or an earlier `source` of it. It may import the modules beside it."""
    path = path.resolve()
    source = source or path.read_bytes()
    name = f"otdabench_file_{digest(str(path), source)}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        if spec is None:
            raise ImportError("it is not a .py file")
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        _importing.append(path)
        try:
            exec(compile(source, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            _importing.pop()
    return sys.modules[name]


def _call_hooks(module: object) -> list[tuple[str, str, object]]:
    manager = pluggy.PluginManager("otdabench")
    manager.add_hookspecs(hookspecs)
    manager.register(module)
    manager.check_pending()
    if not manager.get_hookcallers(module):
        raise LookupError("it has no function marked with @otdabench.hookimpl")
    return [
        (kind, _name_of(kind, value), value)
        for kind in ALL_KINDS
        for values in getattr(manager.hook, f"otdabench_{kind}s")()
        for value in values
    ]


def _name_of(kind: str, value: Any) -> str:
    if kind == SUITE:
        return Path(value).stem
    if not (isinstance(value, type) and issubclass(value, Plugin) and value.kind == kind):
        raise TypeError(f"{value!r} is not a subclass of otdabench.{kind.title()}")
    if not getattr(value, "name", None):
        raise TypeError(f'{value.__name__} needs a line such as: name = "my-{kind}"')
    if inspect.isabstract(value):
        raise TypeError(f"{value.__name__} must define {', '.join(value.__abstractmethods__)}")
    if inspect.isroutine(getattr(value, "uses_labels", None)):
        raise TypeError(f"{value.__name__}.uses_labels must be a property: put @property above it")
    return value.name
