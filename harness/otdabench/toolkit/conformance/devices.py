"""Finding, without an accelerator, the slips that would fail on one."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

from otdabench.errors import ContractError

_FACTORIES = {
    *("arange", "empty", "eye", "full", "linspace", "logspace", "ones", "rand", "randint"),
    *("randn", "randperm", "tensor", "zeros"),
}
_MOVES = {"cpu", "to", "type_as"}
_LIBRARIES = {"numpy", "scipy", "sklearn", "torch"}
_ACROSS_DEVICES = {
    *("__set__", "__setitem__", "_has_compatible_shallow_copy_type", "copy_", "expand_as"),
    *("index_put", "index_put_", "new_tensor", "reshape_as", "tensor_split", "view_as"),
}


class PretendAccelerator(TorchFunctionMode):
    """Follows which tensors would be on the accelerator, and which would be on the CPU.

    A tensor that has been moved, or whose origin is unknown, is taken to be wherever it is needed.
    So this misses some slips, and does not blame code that is right.
    """

    def __init__(self, on_accelerator: Iterable[Tensor]) -> None:
        super().__init__()
        self._on_accelerator = WeakIdKeyDictionary()
        for tensor in on_accelerator:
            self._on_accelerator[tensor] = True

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        result = func(*args, **kwargs)
        operands = list(_tensors([*args, *kwargs.values()]))
        if kwargs.get("device") is not None or _is_move(name, args, kwargs):
            for tensor in _tensors([result]):
                self._on_accelerator.pop(tensor, None)
            return result
        # A single number on the CPU goes with any tensor.
        places = {self._on_accelerator.get(each) for each in operands if each.ndim}
        if name == "__getitem__" and self._on_accelerator.get(args[0]) is not False:
            places = {self._on_accelerator.get(args[0])}  # An index may stay on the CPU.
        if name in _ACROSS_DEVICES:
            return result
        if True in places and (False in places or name in ("numpy", "__array__")):
            _refuse(name, to_numpy=False not in places)
        made_on_cpu = places == {False} or (name in _FACTORIES and not operands)
        if True in places or made_on_cpu:
            for tensor in _tensors([result]):
                self._on_accelerator[tensor] = True in places
        return result


def _tensors(values: Iterable[object]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


def _is_move(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    targets = [*args[1:], *kwargs.values()]
    only_casts = name == "to" and all(isinstance(each, torch.dtype | bool) for each in targets)
    return name in _MOVES and not only_casts


def _refuse(operation: str, *, to_numpy: bool) -> None:
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    code = frame.f_code
    if {"cpu", "cuda"} & set(map(str, code.co_consts)) or {"is_cpu", "is_cuda"} & {*code.co_names}:
        return  # It asks which device it is on, and would take another branch.
    place = f"{Path(code.co_filename).name}:{frame.f_lineno}"
    if to_numpy:
        raise ContractError(f"{place} hands NumPy a tensor on the accelerator: call `.cpu()` first")
    raise ContractError(
        f"{place} gives `{operation}` a tensor that was made on the CPU, beside one on the "
        "accelerator: make it with `device=`, `torch.ones_like` or `tensor.new_ones`"
    )
