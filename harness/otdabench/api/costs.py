"""The values of a solver's option `cost`."""

import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainValidator, WithJsonSchema

DEFAULT_COST = "sqeuclidean"
_NAMES = (DEFAULT_COST, "cosine")


def _parse(value: object) -> object:
    """A named function becomes its file and its name, so that a suite tracks it as any path."""
    match value:
        case (Path(), str()):
            return tuple(value)
        case str() if value in _NAMES:
            return value
        case str() if ":" in value:
            place, _, name = value.rpartition(":")
            return (Path(place), name) if place.endswith(".py") else (_file_of(place), value)
    if callable(value):
        return value
    raise ValueError(f"give {', '.join(_NAMES)}, `file.py:function` or `module:function`")


def _file_of(module: str) -> Path:
    try:
        spec = importlib.util.find_spec(module)
    except ImportError:
        spec = None
    if not (spec and spec.origin):
        raise ValueError(f"there is no module {module!r}; a file's name ends in .py")
    return Path(spec.origin)


Cost = Annotated[
    str | tuple[Path, str] | Callable[..., Any],
    PlainValidator(_parse),
    WithJsonSchema({"type": "string"}),
]
