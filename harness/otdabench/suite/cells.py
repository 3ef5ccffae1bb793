"""A checked suite, and the cells that it stands for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from otdabench.api.backbone import Backbone
from otdabench.api.baseline import Baseline
from otdabench.api.dataset import Dataset
from otdabench.api.generator import Generator
from otdabench.api.plugin import Plugin
from otdabench.api.solver import Solver
from otdabench.errors import InputError
from otdabench.results.records import Entry, Evaluation, Identity, PublishedValue, Reference
from otdabench.suite.choice import Choice

MAX_CELLS = 200_000
DEVICE = re.compile(r"auto|cpu|mps|cuda(:[0-9]+)?")
DEVICE_NAMES = ("auto", "cpu", "cuda", "cuda:N", "mps")


@dataclass(frozen=True)
class Task:
    source: Choice[Dataset]
    target: Choice[Dataset]

    @property
    def label(self) -> str:
        return f"{self.source.label} -> {self.target.label}"


@dataclass(frozen=True)
class Method:
    """A baseline, or a generator with a solver."""

    label: str
    backbones: tuple[Choice[Backbone], ...]
    baseline: Choice[Baseline] | None = None
    generator: Choice[Generator] | None = None
    solver: Choice[Solver] | None = None
    reference: Reference | None = None
    selection: str | None = None

    @property
    def parts(self) -> list[Choice[Baseline | Generator | Solver]]:
        return [part for part in (self.baseline, self.generator, self.solver) if part]

    @property
    def group(self) -> str:
        lead = self.baseline or self.generator
        assert lead
        return lead.plugin.group


@dataclass(frozen=True)
class Timing:
    warmup: int = 0
    repeats: int = 1

    @property
    def is_asked_for(self) -> bool:
        return self != Timing()


@dataclass(frozen=True)
class Cell:
    task: Task
    backbone: Choice[Backbone]
    method: Method
    shots: int
    seed: int
    evaluation: Evaluation
    device: str
    """As torch names it, with or without an index."""

    timing: Timing
    selects: bool = False

    @cached_property
    def identity(self) -> Identity:
        return Identity(
            source=self.task.source.label,
            target=self.task.target.label,
            source_data=self.task.source.spec,
            target_data=self.task.target.spec,
            backbone=self.backbone.spec,
            shots=self.shots,
            seed=self.seed,
            evaluation=self.evaluation,
            device=self.device.partition(":")[0],
            **{part.plugin.kind: part.spec for part in self.method.parts},
        )

    @property
    def key(self) -> str:
        return self.identity.key

    @property
    def choices(self) -> list[Choice[Plugin]]:
        """The backbone and the method's parts."""
        return [self.backbone, *self.method.parts]

    @property
    def signatures(self) -> list[str]:
        return [choice.signature for choice in self.choices]

    @property
    def requires(self) -> list[str]:
        """The optional distributions that it needs."""
        return list(dict.fromkeys(name for choice in self.choices for name in choice.requires))

    @property
    def entry(self) -> Entry:
        method = self.method
        return Entry(
            identity=self.identity,
            method=method.label,
            backbone=self.backbone.label,
            group=method.group,
            swept=[f"{part.plugin.kind}.{name}" for part in method.parts for name in part.swept],
            reference=method.reference,
            selection=method.selection,
            selects=self.selects,
        )


@dataclass(frozen=True)
class Suite:
    name: str
    description: str
    tasks: Sequence[Task]
    backbones: tuple[Choice[Backbone], ...]
    methods: Sequence[Method]
    shots: Sequence[int]
    seeds: Sequence[int]
    evaluations: Sequence[Evaluation]
    devices: Sequence[str]
    timing: Timing
    published: list[PublishedValue]

    @property
    def size(self) -> int:
        """How many cells there are at most, without making them."""
        runs = sum(len(method.backbones) * (1 + bool(method.selection)) for method in self.methods)
        draws = len(self.shots) * len(self.seeds) * len(self.evaluations)
        return runs * draws * len(self.tasks) * len(self.devices)

    def cells(self) -> list[Cell]:
        """Each cell once, those of one draw together."""
        cells: dict[str, Cell] = {}
        for cell in self._with_repeats():
            first = cells.setdefault(cell.key, cell)
            if first is not cell and first.signatures != cell.signatures:
                raise InputError(
                    f"{cell.method.label!r} and {first.method.label!r} read different files by "
                    "one path, from two suites' folders: rename one of the files"
                )
            if first.selects and not cell.selects:
                cells[cell.key] = cell
        return list(cells.values())

    def _with_repeats(self) -> Iterator[Cell]:
        for device, task, evaluation, shots, seed, method in product(
            self.devices, self.tasks, self.evaluations, self.shots, self.seeds, self.methods
        ):
            for backbone in method.backbones:
                draw = (task, backbone, method, shots, seed)
                yield Cell(*draw, evaluation, device, self.timing)
                if method.selection:
                    yield Cell(*draw, "validation", device, self.timing, selects=True)
