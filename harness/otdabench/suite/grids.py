"""From `{use: NAME, OPTION: VALUE}` to plugins. A list of values is a grid."""

import math
import os
from collections.abc import Iterator, Sequence
from itertools import cycle, product
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from otdabench.api.plugin import Plugin
from otdabench.errors import InputError, unknown
from otdabench.registry import Registry
from otdabench.suite.cells import MAX_CELLS
from otdabench.suite.choice import Choice
from otdabench.suite.document import Node
from otdabench.suite.labels import describe, own_label

P = TypeVar("P", bound=Plugin)


def read_choices(node: Node, base: type[P], registry: Registry) -> list[Choice[P]]:
    """Every plugin that a name, a mapping or a list of these stands for."""
    choices: list[Choice[P]] = []
    for item in node.items(base.kind):
        choices += _read_grid(item, base, registry)
        check_count(item, len(choices))
    return choices


def check_count(node: Node, count: int) -> None:
    if count > MAX_CELLS:
        raise node.error(f"this makes {count:,} cells or more; the limit is {MAX_CELLS:,}")


def nested_kind(annotation: Any) -> type[Plugin] | None:
    """The base class that an option takes one plugin of, if it does."""
    kinds = (m for m in _alternatives(annotation) if isinstance(m, type) and issubclass(m, Plugin))
    return next(kinds, None)


def listed_kinds(annotation: Any) -> list[type[Plugin]]:
    """For an option that takes a tuple or list of plugins: the one base class, or each place's."""
    for member in _alternatives(annotation):
        if get_origin(member) in (tuple, list, Sequence):
            kinds = [nested_kind(item) for item in get_args(member) if item is not ...]
            return [kind for kind in kinds if kind] if all(kinds) else []
    return []


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def option_type(field: FieldInfo) -> Any:
    """An option's type with its constraints."""
    return cast(Any, Annotated)[field.annotation, *field.metadata, None]


def _read_grid(node: Node, base: type[P], registry: Registry) -> list[Choice[P]]:
    options = node.mapping(base.kind) if isinstance(node.content, dict) else {"use": node}
    if "use" not in options:
        raise node.error(f"say which {base.kind} this is, with `use: NAME`")
    names = options.pop("use").items("use")
    label = options.pop("label").text("label") if "label" in options else None
    if label and len(names) > 1:
        raise node.error(f"the label {label!r} cannot name several plugins")
    as_typed = dict(_spellings(node))
    choices = []
    for name in names:
        plugin_class = cast(type[P], _find(name, base.kind, registry))
        grid = {key: _values(plugin_class, key, value, registry) for key, value in options.items()}
        check_count(node, math.prod(map(len, grid.values())))
        swept = tuple(option for option, values in grid.items() if len(values) > 1)
        for values in product(*grid.values()):
            plugin = _configure(plugin_class, dict(zip(grid, values, strict=True)), node, options)
            own = describe(plugin, swept, label) if label else own_label(plugin, swept)
            choices.append(Choice(plugin, own, swept, as_typed))
    return choices


def _find(name: Node, kind: str, registry: Registry) -> type[Plugin]:
    text = name.text(f"a {kind}'s name")
    try:
        return registry.plugin(kind, text)
    except InputError as error:
        raise name.error(str(error)) from None


def _values(plugin_class: type[Plugin], option: str, node: Node, registry: Registry) -> list[Any]:
    """The checked values of one option: several if it is swept."""
    fields = plugin_class.model_fields
    if option not in fields:
        raise node.error(unknown(f"{plugin_class.name} option", option, [*fields, "label"]))
    field = fields[option]
    if (kinds := listed_kinds(field.annotation)) and node.value is not None:
        items = node.content if isinstance(node.content, list) else [node]
        is_grid = items and all(isinstance(item.content, list) for item in items)
        return [
            each for one in (items if is_grid else [node]) for each in _tuples(one, kinds, registry)
        ]
    if (base := nested_kind(field.annotation)) and node.value is not None:
        return [choice.plugin for choice in read_choices(node, base, registry)]
    adapter = TypeAdapter[Any](option_type(field), config={"allow_inf_nan": False})
    what = f"{plugin_class.name} option {option!r}"
    try:
        return [_validate(node, adapter, what)]
    except InputError:
        if not isinstance(node.content, list):
            raise
    return [_validate(item, adapter, what) for item in node.items(what)]


def _tuples(node: Node, kinds: list[type[Plugin]], registry: Registry) -> list[tuple[Plugin, ...]]:
    """A list of plugins: one tuple, or several if an item is itself a grid."""
    items = node.content if isinstance(node.content, list) else [node]
    places = [read_choices(item, kind, registry) for item, kind in zip(items, cycle(kinds))]
    check_count(node, math.prod(map(len, places)))
    return [tuple(choice.plugin for choice in each) for each in product(*places)]


def _validate(node: Node, adapter: TypeAdapter[Any], what: str) -> Any:
    """A scalar is tried as what it looks like, then as the text that was typed."""
    try:
        value = adapter.validate_python(node.value)
    except ValidationError as error:
        try:
            value = adapter.validate_python(node.content if node.value is not None else None)
        except ValidationError:
            wanted = "; or ".join(dict.fromkeys(problem["msg"] for problem in error.errors()))
            raise node.error(f"{what} cannot be {node.value!r}: {wanted}") from None
    if isinstance(node.value, bool) and type(value) in (int, float):
        raise node.error(f"{what} must be a number, not {node.content}")
    return _beside(node.file, value)


def _beside(suite: Path, value: Any) -> Any:
    if isinstance(value, Path):
        # Unlike pathlib's, this `expanduser` leaves a name such as `~draft.csv` alone.
        return suite.parent.resolve() / os.path.expanduser(value)  # noqa: PTH111
    if type(value) in (tuple, list):
        return type(value)(_beside(suite, item) for item in value)
    return value


def _spellings(node: Node) -> Iterator[tuple[Path, str]]:
    """Each scalar below `node`, by the path that it would name."""
    if isinstance(node.content, str):
        yield _beside(node.file, Path(node.content)), Path(node.content).as_posix()
    else:
        for child in node.content.values() if isinstance(node.content, dict) else node.content:
            yield from _spellings(child)


def _configure(
    plugin_class: type[P], values: dict[str, Any], node: Node, options: dict[str, Node]
) -> P:
    try:
        return plugin_class(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        option = str(problem["loc"][0]) if problem["loc"] else ""
        what = f"{plugin_class.name} option {option!r}" if option else plugin_class.name
        raise options.get(option, node).error(f"{what}: {problem['msg']}") from None
    except InputError as error:
        raise node.error(f"{plugin_class.name}: {error}") from None
