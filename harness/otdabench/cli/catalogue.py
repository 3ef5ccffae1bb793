"""Plugins and suites described in words, from their own docstrings and fields."""

import inspect
import re
import types
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo
from tabulate import tabulate

from otdabench.api.plugin import Plugin
from otdabench.errors import InputError
from otdabench.registry import KINDS, SUITE, Registered, Registry
from otdabench.suite.document import read_document
from otdabench.suite.labels import in_words

_TYPE_WORDS = {bool: "true or false", int: "integer", float: "number", str: "text", Path: "path"}
_BOUND_SIGNS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def summary(kind: str, registered: Registered) -> str:
    """One line on a plugin or suite."""
    if kind != SUITE:
        return " ".join(_docstring(registered.value).split("\n\n")[0].split())
    try:
        keys = read_document(Path(registered.value)).mapping(SUITE)
        return keys["description"].text("description") if "description" in keys else ""
    except InputError as error:
        return f"cannot be read: {error}"


def manual(plugin: type[Plugin]) -> str:
    """A plugin's help, as Markdown."""
    parts = [_docstring(plugin)]
    if plugin.requires:
        parts.append(f"Needs `pip install {' '.join(plugin.requires)}`.")
    return "\n\n".join([*parts, _options_table(plugin.model_fields)]).strip()


def reference(registry: Registry) -> str:
    """The help of every plugin, as one Markdown page."""
    parts = ["# Options", "Generated from the plugins by `otdabench list --reference`."]
    for kind in KINDS:
        parts.append(f"## {kind.title()}s")
        names_by_text: dict[str, list[str]] = {}
        for registered in registry.all(kind):
            names_by_text.setdefault(manual(registered.value), []).append(f"`{registered.name}`")
        for text, names in names_by_text.items():
            parts += [f"### {', '.join(names)}", text]
    # The tables' padding is for a terminal, and would make each edit a large diff.
    return re.sub(r"-{4,}", "---", re.sub(r" +\|", " |", "\n\n".join(parts))) + "\n"


def _docstring(plugin: type[Plugin]) -> str:
    return inspect.getdoc(plugin) or ""


def _options_table(fields: dict[str, FieldInfo]) -> str:
    rows = [
        [
            f"`{name}`",
            _type_words(field.annotation, field.metadata),
            "required" if field.is_required() else f"`{_default(field)}`",
            " ".join((field.description or "").split()).replace("|", "\\|"),
        ]
        for name, field in fields.items()
    ]
    headers = ["Option", "Takes", "Default", "Meaning"]
    return tabulate(rows, headers, "github", disable_numparse=True) if rows else ""


def _default(field: FieldInfo) -> str:
    default = field.get_default(call_default_factory=True)
    return default.name if isinstance(default, Plugin) else in_words(default)


def _type_words(annotation: Any, constraints: Any = ()) -> str:
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        nested = [each for member in members[1:] for each in getattr(member, "metadata", [member])]
        return _type_words(members[0], nested)
    if origin in (Union, types.UnionType):
        return ", ".join(_type_words(member, constraints) for member in members)
    if origin is Literal:
        return ", ".join(f"`{in_words(member)}`" for member in members)
    if origin in (tuple, list, dict):
        return "mapping" if origin is dict else "list"
    if annotation is type(None):
        return "`null`"
    if isinstance(annotation, type) and issubclass(annotation, Plugin):
        return f"a {annotation.kind}"
    bounds = [
        f"{sign} {getattr(constraint, bound)}"
        for constraint in constraints
        for bound, sign in _BOUND_SIGNS.items()
        if getattr(constraint, bound, None) is not None
    ]
    name = _TYPE_WORDS.get(annotation, getattr(annotation, "__name__", "any"))
    return f"{name} {' and '.join(bounds)}".strip()
