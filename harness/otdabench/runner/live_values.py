"""The global values that a plugin's code reads, which a program may have set as it ran."""

import dis
import inspect
import sys
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import torch

from otdabench.hashing import digest
from otdabench.runner.code import is_users_module


@dataclass
class LiveValues:
    """A script's values all count. In an imported module, where a list or dict is more often a
    cache or a log than a setting, only numbers, text and tuples of them do."""

    _by_module: dict[str, dict[str, object]] = field(default_factory=dict)

    def digest(self, plugin_class: type) -> str:
        found: list[tuple[str, str]] = []
        seen: set[object] = set()
        waiting: list[Any] = list(plugin_class.__mro__)
        while waiting:
            owner = waiting.pop()
            if owner in seen or not is_users_module(owner.__module__):
                continue
            seen.add(owner)
            for module, name, value in _read_by(owner):
                if isinstance(value, type | FunctionType):
                    waiting.append(value)
                elif _is_constant(value) or (
                    owner.__module__ == "__main__" and not isinstance(value, ModuleType)
                ):
                    found.append((name, _digest(value)))
                    if module and module != "__main__" and _is_constant(value):
                        self._by_module.setdefault(module, {})[name] = value
        return digest(sorted(set(found)))

    def apply(self) -> None:
        """Give a worker's modules, which it imported afresh, the values that were digested."""
        for module, values in self._by_module.items():
            if module in sys.modules:
                vars(sys.modules[module]).update(values)


def _read_by(owner: type | FunctionType) -> Iterator[tuple[str | None, str, object]]:
    """A class's attributes, or the globals and enclosed variables that a function names.

    Each comes with its module if it is a global.
    """
    if isinstance(owner, type):
        for name, value in vars(owner).items():
            value = getattr(value, "fget", None) or getattr(value, "__func__", value)
            is_own = not name.startswith(("_", "model_"))
            if isinstance(value, FunctionType) or (is_own and not hasattr(value, "__get__")):
                yield None, name, value
        return
    steps = [step for code in _codes(owner.__code__) for step in dis.get_instructions(code)]
    written = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    yield None, "defaults", (*(owner.__defaults__ or ()), *(owner.__kwdefaults__ or {}).items())
    attributes = {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
    for name in {step.argval for step in steps if step.opname == "LOAD_GLOBAL"} - written:
        if name in owner.__globals__ and not name.startswith("__"):
            yield owner.__globals__["__name__"], name, (value := owner.__globals__[name])
            if isinstance(value, ModuleType) and is_users_module(value.__name__):
                named = (
                    each for each in attributes & vars(value).keys() if not each.startswith("__")
                )
                yield from ((value.__name__, each, vars(value)[each]) for each in named)
    for name, value in inspect.getclosurevars(owner).nonlocals.items():
        if name not in written:
            yield None, name, value


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _is_constant(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_constant, value))
    return isinstance(value, int | float | str | bytes | PurePath)


def _digest(value: object) -> str:
    if isinstance(value, torch.nn.Module):
        return digest(repr(value), [_digest(each) for each in value.state_dict().values()])
    if isinstance(value, torch.Tensor):  # Its pickle holds a memory address.
        value = value.detach().cpu().to_dense().double().numpy()
    try:
        return str(joblib.hash(value))
    except Exception:
        return uuid.uuid4().hex  # Nothing shows that it has not changed.
