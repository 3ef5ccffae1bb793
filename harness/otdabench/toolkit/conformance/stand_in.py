"""A GPU that is played by the CPU, so that CUDA and MPS code paths run on any machine.

Tensors that are sent to it stay on the CPU, are marked, and say that they are on the device. What
would fail on a real one raises `ContractError`. It says nothing of speed or of rounding.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from otdabench.errors import ContractError

_CPU = torch.device("cpu")
_MARK = "_is_on_stand_in"
_MEMORY = 16 * 2**30
_LIBRARIES = {"numpy", "scipy", "sklearn", "torch"}

# These take their result's device from their first argument, wherever the others are.
_ACROSS_DEVICES = {
    *("__set__", "_has_compatible_shallow_copy_type", "copy_", "expand_as", "reshape_as"),
    *("new_tensor", "tensor_split", "view_as", "is_same_size", "backward", "grad"),
}
_INDEXING = {"__getitem__", "__setitem__", "index_put", "index_put_"}
_WAITING = {
    *("__bool__", "__float__", "__index__", "__int__", "__contains__", "item", "tolist"),
    *("allclose", "argwhere", "bincount", "equal", "masked_select", "nonzero", "unique"),
    *("linalg_cholesky", "linalg_eigh", "linalg_inv", "linalg_solve", "linalg_svd"),
}


@contextmanager
def stand_in(kind: str = "cuda") -> Iterator["StandIn"]:
    """Within the block, this machine has one device of that kind."""
    mode = StandIn(kind)
    properties = SimpleNamespace(total_memory=_MEMORY, major=8, minor=0, name="Stand-in")
    answers: dict[str, object] = {
        "accelerator.synchronize": None,
        "accelerator.current_stream": SimpleNamespace(is_capturing=lambda: False),
        "backends.mps.is_available": kind == "mps",
    }
    if kind == "cuda":
        answers |= {
            "cuda.is_available": True,
            "cuda.device_count": 1,
            "cuda.current_device": 0,
            "cuda.get_device_name": properties.name,
            "cuda.get_device_capability": (8, 0),
            "cuda.get_device_properties": properties,
            "cuda.is_bf16_supported": True,
            "cuda.is_current_stream_capturing": False,
            **dict.fromkeys(("cuda.memory_allocated", "cuda.max_memory_allocated"), 0),
            **dict.fromkeys(
                ("cuda.init", "cuda._lazy_init", "cuda.set_device", "cuda.synchronize")
            ),
            **dict.fromkeys(("cuda.reset_peak_memory_stats", "cuda.empty_cache")),
        }
    import torch._dynamo  # noqa: F401 - optimisers import it, and it must see the real machine

    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(patch(f"torch.{name}", lambda *_, found=answer, **__: found))
        stack.enter_context(patch("torch.Generator", _Generator))
        yield stack.enter_context(mode)


class _Generator(torch.Generator):
    """Draws on the CPU, and remembers where it was meant to."""

    def __new__(cls, device: Any = "cpu") -> "_Generator":
        generator = super().__new__(cls)
        generator.is_elsewhere = torch.device(device).type != "cpu"
        return generator

    is_elsewhere: bool


class StandIn(TorchFunctionMode):
    def __init__(self, kind: str) -> None:
        super().__init__()
        self.device = torch.device(kind, 0)
        self.waits: Counter[str] = Counter()
        """By file and line, how often the host would have waited for the device."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            attribute = getattr(getattr(func, "__self__", None), "__name__", "")
            if attribute in ("device", "is_cpu", "is_cuda", "is_mps") and _is_marked(args[0]):
                return (
                    self.device if attribute == "device" else attribute == f"is_{self.device.type}"
                )
        if name == "_parse_to":  # How a module reads the arguments of its `to`.
            device, *rest = func(*args, **kwargs)
            return self.device if any(map(_is_marked, _tensors(args))) else device, *rest
        operands = list(_tensors([*args, *kwargs.values()]))
        func, args, moves_there = self._on_cpu(name, func, list(args), kwargs)
        if moves_there is None:
            is_there = self._check(name, args, operands)
        else:
            is_there = moves_there
            if (
                not is_there
                and any(map(_is_marked, operands))
                and name in ("to", "cpu", "as_tensor")
            ):
                self.waits[_place()] += 1
        if (generator := kwargs.get("generator")) and getattr(
            generator, "is_elsewhere", False
        ) != is_there:
            raise ContractError(
                f"{_place()} draws with a generator of another device than its tensor's"
            )
        result = func(*args, **kwargs)
        if (
            moves_there is not None
            and isinstance(result, Tensor)
            and _is_marked(result) != is_there
        ):
            result = result.clone()  # A move is a copy.
        for tensor in _tensors([result]) if is_there else ():
            if not any(_holder(tensor) is _holder(each) for each in operands):
                setattr(_holder(tensor), _MARK, True)
            if self.device.type == "mps" and tensor.dtype == torch.float64 and _is_marked(tensor):
                raise ContractError(f"{_place()} puts float64 on MPS, which has none")
        return result

    def _on_cpu(
        self, name: str, func: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]
    ) -> tuple[Callable[..., Any], list[Any], bool | None]:
        """The call on the CPU, and whether it names this device; None if it names no device."""
        if name in ("cpu", "cuda", "pin_memory"):
            return Tensor.cpu, args[:1], name == "cuda"
        if kwargs.get("device") is not None:
            named, kwargs["device"] = kwargs["device"], _CPU
            return func, args, torch.device(named).type != "cpu"
        if name in ("to", "type_as") and len(args) > 1:
            if isinstance(args[1], Tensor):
                return func, args, _is_marked(args[1])
            if not isinstance(args[1], torch.dtype | None):
                return func, [args[0], _CPU, *args[2:]], torch.device(args[1]).type != "cpu"
        return func, args, None

    def _check(self, name: str, args: Sequence[Any], operands: list[Tensor]) -> bool:
        """Refuse what the device would, count waits, and say whether the result is on it."""
        if not any(map(_is_marked, operands)):
            return False
        if name in ("numpy", "__array__"):
            raise ContractError(
                f"{_place()} hands NumPy a tensor on the device: call `.cpu()` first"
            )
        indices = list(_tensors(args[1:2])) if name in _INDEXING else []
        is_masking = name == "__getitem__" and any(
            i.dtype == torch.bool and _is_marked(i) for i in indices
        )
        if name in _WAITING or is_masking:
            self.waits[_place()] += 1
        if name in _ACROSS_DEVICES or (name == "__setitem__" and not indices):
            return name == "grad" or _is_marked(operands[0])
        # An index, or a single number, may stay on the CPU.
        free = indices if name in _INDEXING and _is_marked(args[0]) else []
        placed = [each for each in operands if each.ndim and not any(each is i for i in free)]
        if not all(map(_is_marked, placed)) and any(map(_is_marked, placed)):
            raise ContractError(
                f"{_place()} gives `{name}` a tensor that was made on the CPU, beside one on the "
                "device: make it with `device=`, `torch.ones_like` or `tensor.new_ones`"
            )
        return all(map(_is_marked, placed))


def _holder(tensor: Tensor) -> object:
    """What carries the mark: the storage, which views share, or a sparse tensor itself."""
    return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def _is_marked(tensor: Tensor) -> bool:
    return hasattr(_holder(tensor), _MARK)


def _tensors(values: Iterable[object]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors(value)


def _place() -> str:
    """The line that made the call, outside this module and the numerical libraries."""
    frame = sys._getframe(1)
    while frame.f_back and (
        (module := frame.f_globals.get("__name__", "")) == __name__
        or module.partition(".")[0] in _LIBRARIES
    ):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
