"""A plugin as a suite has chosen it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from otdabench.api.plugin import Plugin
from otdabench.results.records import Spec

P = TypeVar("P", bound=Plugin, covariant=True)


@dataclass(frozen=True)
class Choice(Generic[P]):
    """A plugin with its options set, as a suite presents it."""

    plugin: P
    label: str
    swept: tuple[str, ...] = ()
    as_typed: Mapping[Path, str] = field(default_factory=dict)
    """How the suite spells the paths among the options."""

    @cached_property
    def spec(self) -> Spec:
        """The same on every machine."""
        return spec_of(self.plugin, lambda path: self.as_typed.get(path, path.name))

    @cached_property
    def signature(self) -> str:
        """Equal just for plugins that do the same on this machine."""
        return spec_of(self.plugin, str).model_dump_json()

    @cached_property
    def plugins(self) -> list[Plugin]:
        """The plugin, and those among its options at any depth."""
        return [value for value in _within(self.plugin) if isinstance(value, Plugin)]

    @property
    def paths(self) -> list[Path]:
        """The files and folders that its options name, at any depth."""
        return [value for value in _within(self.plugin) if isinstance(value, Path)]

    @property
    def requires(self) -> list[str]:
        return list(dict.fromkeys(name for plugin in self.plugins for name in plugin.requires))


def spec_of(plugin: Plugin, spell: Callable[[Path], str] = lambda path: path.name) -> Spec:
    options = {name: _as_json(value, spell) for name, value in plugin}
    return Spec(use=plugin.name, options=options)


def defaults_of(plugin_class: type[Plugin]) -> dict[str, Any]:
    """The options that have defaults, as a spec holds them."""
    return {
        name: _as_json(field.get_default(call_default_factory=True), lambda path: path.name)
        for name, field in plugin_class.model_fields.items()
        if not field.is_required()
    }


def _as_json(value: Any, spell: Callable[[Path], str]) -> Any:
    if isinstance(value, Plugin):
        return spec_of(value, spell).model_dump()
    if isinstance(value, Path):
        return spell(value)
    if isinstance(value, tuple | list):
        return [_as_json(item, spell) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)  # A default of `1` and a typed `1.0` are one setting.
    if isinstance(value, set | frozenset):
        return sorted(to_jsonable_python(value))
    return to_jsonable_python(value)


def _within(value: object) -> Iterator[object]:
    """A value, and all that it holds as options or items."""
    yield value
    if isinstance(value, BaseModel | dict):
        value = list(dict(value).values())
    if isinstance(value, tuple | list | set | frozenset):
        for item in value if isinstance(value, tuple | list) else sorted(value, key=str):
            yield from _within(item)
