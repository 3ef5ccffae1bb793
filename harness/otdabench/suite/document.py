"""YAML as a tree of values that remember where they were written."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from otdabench.errors import InputError, unknown

T = TypeVar("T")

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000

_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_MERGE = "<<"


@dataclass(frozen=True)
class Node:
    """A mapping, a list or a scalar's text."""

    content: "dict[str, Node] | list[Node] | str"
    file: Path
    line: int
    quoted: bool = False

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}:{self.line}: {message}")

    @property
    def value(self) -> Any:
        """As plain Python. Scalars follow YAML 1.2, so `1e-3` is a number and `010` is ten."""
        if isinstance(self.content, dict):
            return {key: node.value for key, node in self.content.items()}
        if isinstance(self.content, list):
            return [node.value for node in self.content]
        if self.quoted:
            return self.content
        if _INTEGER.fullmatch(self.content):
            return int(self.content)
        if _FLOAT.fullmatch(self.content):
            return float(self.content)
        return _WORDS.get(self.content.lower(), self.content)

    def text(self, what: str) -> str:
        """The scalar as it was typed, even if it looks like a number."""
        if not isinstance(self.content, str) or not self.content.strip():
            raise self.error(f"{what} must be text")
        return self.content.strip()

    def items(self, what: str) -> "list[Node]":
        """The list, where one value stands for a list of one."""
        if self.value in (None, []):
            raise self.error(f"{what} is empty")
        return self.content if isinstance(self.content, list) else [self]

    def mapping(self, what: str, keys: Collection[str] | None = None) -> "dict[str, Node]":
        if not isinstance(self.content, dict):
            raise self.error(f"{what} must be a mapping of `key: value` pairs")
        for key, node in self.content.items():
            if keys is not None and key not in keys:
                raise node.error(unknown(f"{what} key", key, keys))
        return dict(self.content)

    def choice(self, what: str, valid: Collection[str]) -> str:
        if (chosen := self.text(what).lower()) not in valid:
            raise self.error(unknown(what, self.text(what), valid))
        return chosen

    def parse(self, what: str, adapter: TypeAdapter[T]) -> T:
        try:
            return adapter.validate_python(replace(self, quoted=False).value, strict=True)
        except ValidationError as error:
            raise self.error(f"{what}: {error.errors()[0]['msg']}, not {self.value!r}") from None


def read_document(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            return parse_document(file.read(MAX_BYTES + 1), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def document_of(value: object, name: str) -> Node:
    """A Python value, read as if it were a file of that name in the working folder."""
    try:
        plain = to_jsonable_python(value, fallback=lambda array: array.tolist())
    except (AttributeError, ValueError) as error:
        raise InputError(
            f"{name}: it may hold only text, numbers, lists and dicts: {error}"
        ) from None
    return parse_document(json.dumps(plain, indent=1, ensure_ascii=False).encode(), Path(name))


def parse_document(content: bytes, file: Path) -> Node:
    if len(content) > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES // 1024} KiB")
    try:
        _check_depth(content, file)
        root = yaml.compose(content, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context = f" ({error.context})" if error.context else ""
        if (space := content.find("\N{NO-BREAK SPACE}".encode())) >= 0:
            context += f"; line {_line_at(space, content)} has a no-break space"
        raise InputError(f"{file}:{line}: not valid YAML: {error.problem}{context}") from None
    except yaml.reader.ReaderError as error:
        line = _line_at(error.position, content)
        raise InputError(f"{file}:{line}: {error.reason}; save the file as UTF-8") from None
    if root is None:
        raise InputError(f"{file}:1: the file is empty")
    return _Expander(file).expand(root, root, 0)


def _line_at(position: int, content: bytes) -> int:
    return content.count(b"\n", 0, position) + 1


def _check_depth(content: bytes, file: Path) -> None:
    """Refuse deep nesting before the parser recurses into it."""
    depth = 0
    for event in yaml.parse(content, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InputError(f"{file}:{line}: nested deeper than the limit of {MAX_DEPTH}")


@dataclass
class _Expander:
    """Turns YAML's graph into a tree, counting an alias each time that it is used."""

    file: Path
    values: int = 0

    def expand(self, node: yaml.Node, place: yaml.Node, depth: int) -> Node:
        here = Node("", self.file, place.start_mark.line + 1)
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            raise here.error(
                f"with its aliases expanded, the file passes the limit of {MAX_VALUES:,} values "
                f"or {MAX_DEPTH} levels"
            )
        if not re.fullmatch(r"tag:yaml\.org,2002:(str|seq|map)", node.tag):
            raise here.error(f"YAML tags such as {node.tag!r} are not supported")
        if isinstance(node, yaml.ScalarNode):
            return Node(node.value, here.file, here.line, quoted=bool(node.style))
        if isinstance(node, yaml.SequenceNode):
            items = [self.expand(item, item, depth + 1) for item in node.value]
            return Node(items, here.file, here.line)
        return Node(self._pairs(node, depth), here.file, here.line)

    def _pairs(self, node: yaml.Node, depth: int) -> dict[str, Node]:
        pairs: dict[str, Node] = {}
        for key_node, value_node in node.value:
            key = self.expand(key_node, key_node, depth + 1).text("a key")
            value = self.expand(value_node, key_node, depth + 1)
            if key in pairs:
                raise value.error(f"{key!r} is given twice; first on line {pairs[key].line}")
            pairs[key] = value
        if _MERGE in pairs:
            for merged in pairs.pop(_MERGE).items(_MERGE):
                pairs = merged.mapping(_MERGE) | pairs
        return pairs
