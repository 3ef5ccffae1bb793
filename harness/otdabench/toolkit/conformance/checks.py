"""What the checks of every kind of plugin have in common."""

import inspect
import traceback
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from otdabench.api.dataset import Split
from otdabench.api.inputs import Arrays
from otdabench.api.plugin import Plugin
from otdabench.errors import ContractError, InputError, Skip, Unconverged
from otdabench.isolation import restoring_globals, start_afresh
from otdabench.progress import track
from otdabench.toolkit.conformance.stand_in import stand_in

P = TypeVar("P", bound=Plugin)

CLASSES = 3
SCALES = (1e-4, 1e4)


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["passed", "unconverged", "skipped", "failed"]
    """`unconverged` is no failure: the plugin fell short, and said so."""

    detail: str = ""
    """For a failure: the case, the fault, and how to mend it."""


class Checks(ABC, Generic[P]):
    """A check is a method that raises `ContractError` to fail, or `Skip` if it does not apply."""

    def __init__(self, plugin: P, device: torch.device) -> None:
        self.plugin = plugin
        self.device = device
        self._case = ""
        self._declined: list[str] = []
        self._unconverged: list[str] = []
        self._completed = 0
        self._first_to_find: dict[str, str] = {}

    @abstractmethod
    def checks(self) -> Sequence[Callable[[], None]]: ...

    def run(self) -> list[Finding]:
        with restoring_globals():
            return [self._finding(check) for check in track(self.checks(), "checks")]

    @contextmanager
    def case(self, situation: str, *, may_decline: bool = False) -> Iterator[None]:
        """One seeded trial. Where the plugin `may_decline`, `Skip` and `InputError` are answers."""
        self._case = situation
        seed_everything(0)
        with warnings.catch_warnings(record=True) as caught, torch.enable_grad():
            warnings.simplefilter("always")
            try:
                yield
            except (Skip, InputError) as reason:
                if not may_decline:
                    raise
                self._declined.append(f"{situation} ({reason})")
            else:
                self._completed += 1
        if any(issubclass(each.category, Unconverged) for each in caught):
            self._unconverged.append(situation)

    def _finding(self, check: Callable[[], None]) -> Finding:
        name = check.__name__.replace("_", " ")
        self._case, self._declined, self._unconverged, self._completed = "", [], [], 0
        try:
            check()
        except Skip as reason:
            return Finding(name, "skipped", str(reason))
        except Exception as error:
            fault = str(error) if isinstance(error, ContractError) else self._crash(error)
            if (first := self._first_to_find.setdefault(fault, name)) != name:
                return Finding(name, "failed", f"as in {first}")
            return Finding(name, "failed", f"with {self._case}, {fault}" if self._case else fault)
        remarks = [f"with {'; '.join(self._unconverged)}"] if self._unconverged else []
        remarks += [f"declined {'; '.join(self._declined)}"] if self._declined else []
        if self._declined and not self._completed:
            return Finding(name, "skipped", "; ".join(remarks))
        return Finding(name, "unconverged" if self._unconverged else "passed", "; ".join(remarks))

    def _crash(self, error: Exception) -> str:
        return (
            f"it raised {type(error).__name__}{self._place(error)}: {error}. Handle this case, or "
            "raise `ob.Skip` with the reason if it makes no sense"
        )

    def _place(self, error: Exception) -> str:
        """The last line of the plugin's own module that `error` passed through."""
        module = getattr(inspect.getmodule(type(self.plugin)), "__file__", None)
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename == module]
        return f" at {Path(own[-1].filename).name}:{own[-1].lineno}" if own else ""

    def on_a_gpu(self, work: Callable[[], object]) -> None:
        """Do `work` with a stand-in GPU as the device, unless the checks run on a real one."""
        with self.case("ordinary input"):
            work()  # So that whatever fails below is the device's doing.
        if self.device.type != "cpu":
            return
        with self.case("the inputs on a GPU"), stand_in() as gpu:
            self.device = gpu.device
            try:
                work()
            except ContractError:
                raise
            except Exception as error:
                raise Skip(f"it needs a real GPU for this check: {error}") from error
            finally:
                self.device = torch.device("cpu")

    def require_repeatable(self, work: Callable[[], Sequence[Tensor]]) -> None:
        with self.case("one input and seed, twice"):
            first = [tensor.detach().clone() for tensor in work()]
            seed_everything(0)
            # Accelerators add in no fixed order.
            if not all_close(first, work(), 0 if self.device.type == "cpu" else 1e-3):
                raise ContractError(
                    "the results differ: keep no state between calls, and draw from the global "
                    "generators of torch, NumPy or `random`, or from one seeded by them"
                )


def seed_everything(seed: int) -> None:
    start_afresh(seed, torch.device("cpu"))
    torch.manual_seed(seed)


def all_close(first: Sequence[Tensor], second: Sequence[Tensor], tolerance: float) -> bool:
    """Whether each pair agrees, to a `tolerance` that is relative to its largest entry."""
    for one, other in zip(first, second, strict=True):
        one, other = one.detach().cpu().double(), other.detach().cpu().double()
        largest = float(one.nan_to_num(0, 0, 0).abs().max()) if one.numel() else 0
        if one.shape != other.shape or not one.allclose(other, 0, tolerance * largest, True):
            return False
    return True


def require_unchanged(before: Mapping[str, Tensor], after: Mapping[str, Tensor], cure: str) -> None:
    for name, tensor in before.items():
        if name not in after or not all_close([tensor], [after[name]], 0):
            raise ContractError(f"`{name}` was changed: {cure}")


def clusters(
    labels: NDArray[np.int64], dimensions: int, seed: int, shift: float = 0.0
) -> NDArray[np.float32]:
    """A point for each label, near that class's centre."""
    centres = 3 * np.random.default_rng(0).standard_normal((CLASSES, dimensions))
    noise = np.random.default_rng(seed + 1).standard_normal((len(labels), dimensions))
    return (centres[labels] + noise + shift).astype(np.float32)


def image_split(rows: int, seed: int, shape: tuple[int, ...], shift: float = 0.0) -> Split:
    """Images of `CLASSES` classes in turn, as a dataset holds them."""
    labels = np.arange(rows) % CLASSES
    levels = 128 + 15 * clusters(labels, int(np.prod(shape)), seed, shift)
    return Split(Arrays(levels.clip(0, 255).astype(np.uint8).reshape(rows, *shape)), labels)
