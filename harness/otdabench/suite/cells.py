"""A checked suite, and the cells that it stands for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

from pydantic import JsonValue

from otdabench import fitting
from otdabench.api.backbone import Backbone
from otdabench.api.baseline import Baseline
from otdabench.api.dataset import Dataset
from otdabench.api.generator import Generator
from otdabench.api.plugin import Plugin
from otdabench.api.selector import Selector
from otdabench.api.solver import Solver
from otdabench.errors import InputError
from otdabench.results.records import (
    Defaults,
    Entry,
    Evaluation,
    Identity,
    LabelSpace,
    PublishedValue,
    Reference,
    Spec,
)
from otdabench.suite.choice import Choice, defaults_of

MAX_CELLS = 200_000
DEVICE = re.compile(r"auto|cpu|mps|cuda(:[0-9]+)?")
DEVICE_NAMES = ("auto", "cpu", "cuda", "cuda:N", "mps")


@dataclass(frozen=True)
class Task:
    sources: tuple[Choice[Dataset], ...]
    target: Choice[Dataset]
    place: str
    """The file and line that name it."""

    @property
    def domains(self) -> list[Choice[Dataset]]:
        return [*self.sources, self.target]

    @cached_property
    def source_label(self) -> str:
        return " + ".join(source.label for source in self.sources)

    @cached_property
    def source_spec(self) -> Spec:
        if len(self.sources) == 1:
            return self.sources[0].spec
        return Spec(use="+", options={"sources": [each.spec.model_dump() for each in self.sources]})

    @property
    def label(self) -> str:
        return f"{self.source_label} -> {self.target.label}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {self.label}: {message}")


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
    select_by: tuple[str, ...] = ()
    selectors: tuple[Choice[Selector], ...] = ()
    """The plugins among those that `select_by` names."""

    added: bool = False

    @property
    def parts(self) -> list[Choice[Baseline | Generator | Solver]]:
        return [part for part in (self.baseline, self.generator, self.solver) if part]

    @property
    def plugins(self) -> fitting.Method:
        if self.baseline:
            return self.baseline.plugin
        assert self.generator and self.solver
        return self.generator.plugin, self.solver.plugin

    @property
    def is_validated(self) -> bool:
        """Whether it is also run under `validation`, to select among its grid."""
        return "validation" in self.select_by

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
class Normalisation:
    steps: tuple[str, ...]
    head: Choice[Backbone]
    """The backbone that is fitted to the normalised features."""


@dataclass(frozen=True)
class Cell:
    """One thing to compute. Its `identity` is how stored results name it."""

    task: Task
    backbone: Choice[Backbone]
    method: Method
    shots: int
    seed: int
    source_seed: int
    evaluation: Evaluation
    label_space: LabelSpace
    device: str
    """As torch names it, with or without an index."""

    timing: Timing
    normalisation: Normalisation | None = None
    selects: bool = False

    @cached_property
    def identity(self) -> Identity:
        backbone = self.backbone.spec
        if self.normalisation:  # Other features count as another backbone.
            steps: list[JsonValue] = list(self.normalisation.steps)
            backbone = Spec(use=backbone.use, options=backbone.options | {"normalised by": steps})
        return Identity(
            source=self.task.source_label,
            target=self.task.target.label,
            source_data=self.task.source_spec,
            target_data=self.task.target.spec,
            backbone=backbone,
            shots=self.shots,
            seed=self.seed,
            source_seed=self.source_seed,
            evaluation=self.evaluation,
            label_space=self.label_space,
            device=self.device.partition(":")[0],
            **{part.plugin.kind: part.spec for part in self.method.parts},
        )

    @property
    def key(self) -> str:
        return self.identity.key

    @cached_property
    def task_key(self) -> object:
        """Equal for cells that share their data, source model and features."""
        signatures = (choice.signature for choice in (self.backbone, *self.task.domains))
        return self.task.label, self.label_space, self.source_seed, self.device, *signatures

    @property
    def model_seed(self) -> int:
        return self.backbone.plugin.seed + self.source_seed

    @property
    def with_labels(self) -> bool:
        """Whether its method is handed the labelled rows.

        Under `labelled-only` they are all that a solver can be fitted on, so it always is.
        """
        is_all_there_is = self.evaluation == "labelled-only" and self.method.solver is not None
        return is_all_there_is or fitting.uses_labels(self.method.plugins)

    @property
    def selectors(self) -> tuple[Choice[Selector], ...]:
        return () if self.selects else self.method.selectors

    @property
    def choices(self) -> list[Choice[Plugin]]:
        """Every plugin that it runs, but the datasets."""
        head = [self.normalisation.head] if self.normalisation else []
        return [self.backbone, *head, *self.method.parts, *self.selectors]

    @property
    def signatures(self) -> list[str]:
        return [choice.signature for choice in (self.backbone, *self.method.parts)]

    @property
    def requires(self) -> list[str]:
        """The optional distributions that it needs."""
        return list(dict.fromkeys(name for choice in self.choices for name in choice.requires))

    def entry(self, file_key: str) -> Entry:
        """How a manifest lists it."""
        method, steps = self.method, self.normalisation.steps if self.normalisation else ()
        return Entry(
            identity=self.identity,
            key=file_key,
            method=method.label,
            backbone=", ".join([self.backbone.label, *steps]),
            group=method.group,
            swept=[f"{part.plugin.kind}.{name}" for part in method.parts for name in part.swept],
            reference=method.reference,
            selection=method.selection,
            select_by=list(method.select_by),
            selects=self.selects,
            added=method.added,
        )


@dataclass(frozen=True)
class Suite:
    name: str
    file: Path | None
    """None for a registered suite, or one that was given as a dict."""

    description: str
    tasks: Sequence[Task]
    backbones: tuple[Choice[Backbone], ...]
    methods: Sequence[Method]
    shots: Sequence[int]
    seeds: Sequence[int]
    source_seeds: int
    evaluations: Sequence[Evaluation]
    label_space: LabelSpace
    devices: Sequence[str]
    timing: Timing
    normalisations: dict[str, Normalisation]
    """By each backbone's signature. Empty without `normalise`."""

    published: list[PublishedValue]
    metric: str
    tables: list[dict[str, JsonValue]]

    @property
    def defaults(self) -> Defaults:
        """Those of every plugin that it uses."""
        choices: list[Choice[Plugin]] = [each for task in self.tasks for each in task.domains]
        choices += [each for method in self.methods for each in (*method.backbones, *method.parts)]
        classes = {type(plugin) for choice in choices for plugin in choice.plugins}
        return dict(sorted((f"{each.kind} {each.name}", defaults_of(each)) for each in classes))

    @property
    def size(self) -> int:
        """How many cells there are at most, without making them."""
        runs = sum(len(method.backbones) * (1 + method.is_validated) for method in self.methods)
        draws = len(self.shots) * len(self.seeds) * self.source_seeds * len(self.evaluations)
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
        draws = list(product(range(self.source_seeds), self.evaluations, self.shots, self.seeds))
        for device, task, (source_seed, evaluation, shots, seed), method in product(
            self.devices, self.tasks, draws, self.methods
        ):
            for backbone in method.backbones:
                what = task, backbone, method, shots, seed, source_seed
                how = (
                    self.label_space,
                    device,
                    self.timing,
                    self.normalisations.get(backbone.signature),
                )
                yield Cell(*what, evaluation, *how)
                if method.is_validated:
                    yield Cell(*what, "validation", *how, selects=True)
