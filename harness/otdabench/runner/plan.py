"""What a run settles before any cell starts: where things are, and what each cell depends on."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from otdabench.api.dataset import Dataset
from otdabench.api.plugin import Plugin
from otdabench.errors import InputError
from otdabench.hashing import digest, file_digest
from otdabench.results.format1 import SOURCE_BYTES
from otdabench.results.records import PROTOCOL_VERSION, Entry, Record, Status
from otdabench.results.versions import DIGEST
from otdabench.runner import machine
from otdabench.runner.cache import Cache
from otdabench.runner.code import CodeDigests
from otdabench.runner.domains import Summary
from otdabench.runner.live_values import LiveValues
from otdabench.runner.matching import check_protocol, match_domains
from otdabench.runner.source_model import CacheKeys
from otdabench.runner.summaries import remembered
from otdabench.suite.cells import Cell
from otdabench.suite.choice import Choice

# What this module does to a network shows in its weights, so an edit to it costs no features.
_FITS_HEADS = "otdabench.toolkit.logistic"


class Failure(NamedTuple):
    status: Status
    reason: str


@dataclass(frozen=True)
class Dependencies:
    """As a record holds them."""

    fingerprint: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)

    def __or__(self, other: "Dependencies") -> "Dependencies":
        return Dependencies(self.fingerprint | other.fingerprint, self.versions | other.versions)


@dataclass(frozen=True)
class TaskPlan:
    """What the cells of one task and source model share."""

    classes: list[str]
    notes: list[str]
    keys: CacheKeys
    dependencies: Dependencies


@dataclass
class Plan:
    """Each worker is sent this once, and then cells."""

    output: Path
    data_dir: Path
    cache_dir: Path
    timeout: float | None
    plugin_files: dict[Path, bytes]
    """As they were when the run began."""

    drawn_seed: int | None
    is_timed: bool
    file_keys: dict[str, str] = field(default_factory=dict)
    """By a cell's key, the name that its files have here already."""

    summaries: dict[str, Summary | Failure] = field(default_factory=dict)
    """By each dataset's signature."""

    live_values: LiveValues = field(default_factory=LiveValues)
    _tasks: dict[object, TaskPlan] = field(default_factory=dict)
    _choices: dict[str, Dependencies] = field(default_factory=dict)
    _source_bytes: dict[str, str] = field(default_factory=dict)

    def add(
        self, cells: Iterable[Cell], summarise: Callable[[Choice[Dataset]], Summary | Failure]
    ) -> None:
        """Look at each dataset, plugin and file of these cells once. Bad input raises."""
        code = CodeDigests()
        for cell in cells:
            for choice in cell.choices:
                if _name(choice) not in self._choices:
                    self._choices[_name(choice)] = self._of_choice(choice, code)
            for data in cell.task.domains:
                if data.signature not in self.summaries:
                    state = self.live_values.digest(type(data.plugin))
                    self.summaries[data.signature] = remembered(
                        data, summarise, self.data_dir, Cache(self.cache_dir), code, state
                    )
            if self.failure(cell):
                continue
            check_protocol(cell, self.summary(cell.task.target))
            if cell.task_key not in self._tasks:
                self._tasks[cell.task_key] = self._of_task(cell, code)

    def failure(self, cell: Cell) -> Failure | None:
        """What became of a dataset of this cell that exited, crashed or hung."""
        found = (self.summaries[choice.signature] for choice in cell.task.domains)
        return next((each for each in found if isinstance(each, Failure)), None)

    def summary(self, dataset: Choice[Dataset]) -> Summary:
        summary = self.summaries[dataset.signature]
        assert isinstance(summary, Summary)
        return summary

    def task(self, cell: Cell) -> TaskPlan:
        return self._tasks[cell.task_key]

    def dependencies(self, cell: Cell) -> Dependencies:
        """All but the source model's weights and what only the machine that runs it can tell."""
        found = Dependencies() if self.failure(cell) else self.task(cell).dependencies
        for choice in cell.choices:
            found |= self._choices[_name(choice)]
        found |= Dependencies(
            {f"criterion:{each.label}": digest(each.spec.options) for each in cell.selectors}
        )
        if cell.timing.is_asked_for:
            found |= Dependencies({f"timed:{cell.timing.warmup}+{cell.timing.repeats}": "yes"})
        return found

    def file_key(self, cell: Cell) -> str:
        return self.file_keys.get(cell.key, cell.key)

    def entry(self, cell: Cell) -> Entry:
        return cell.entry(self.file_key(cell))

    def draws_scene(self, cell: Cell) -> bool:
        is_first = cell.seed == self.drawn_seed and not cell.source_seed and not cell.selects
        return is_first and cell.method.solver is not None

    def record(self, cell: Cell, status: Status, threads: int, reason: str | None = None) -> Record:
        """A cell's record, as yet without scores."""
        found = self.dependencies(cell)
        former = {
            SOURCE_BYTES.format(name): self._source_bytes[name]
            for name in found.versions
            if name in self._source_bytes
        }
        return Record(
            identity=cell.identity,
            fingerprint=found.fingerprint | former,
            versions=found.versions,
            status=status,
            reason=reason,
            data_notes=[] if self.failure(cell) else self.task(cell).notes,
            provenance=machine.provenance(cell.device, threads, cell.requires),
        )

    def _of_choice(self, choice: Choice[Plugin], code: CodeDigests) -> Dependencies:
        fingerprint, versions = code_parts(choice, code), {}
        for plugin in choice.plugins:
            name, own = f"{plugin.kind} {plugin.name}", type(plugin)
            state = fingerprint[f"values:{plugin.kind}:{plugin.name}"] = self.live_values.digest(
                own
            )
            if (version := _declared_version(plugin)) is None:
                # A script's values may be set as it runs, so they count as its code.
                version = DIGEST + digest(
                    code.of_class(own), state * (own.__module__ == "__main__")
                )
                self._source_bytes[name] = code.bytes_of_class(own)
            if plugin.kind != "selector":  # It changes no score.
                versions[name] = version
        fingerprint |= {f"library:{each}": str(machine.version(each)) for each in choice.requires}
        if choice.paths:
            kind = choice.plugin.kind
            contents = digest(
                [_content(path, f"{kind} {choice.plugin.name}", code) for path in choice.paths]
            )
            fingerprint[f"files:{kind}:{choice.plugin.name}"] = contents
            versions[f"{kind} files"] = DIGEST + contents
        return Dependencies(fingerprint, versions)

    def _of_task(self, cell: Cell, code: CodeDigests) -> TaskPlan:
        task, backbone = cell.task, cell.backbone
        *sources, target = map(self.summary, task.domains)
        classes, notes = match_domains(cell, sources, target)
        libraries = digest([machine.version(name) for name in machine.NUMERICAL_LIBRARIES])
        rows = [each.digest for each in sources]
        versions = {
            "protocol": str(PROTOCOL_VERSION),
            "source data": DIGEST + (rows[0] if len(rows) == 1 else digest(rows)),
            "target data": DIGEST + target.digest,
        }
        for data in task.domains:
            if (version := _declared_version(data.plugin)) is not None:
                versions[f"dataset {data.plugin.name}"] = version
        fingerprint = {
            "code:protocol": code.of_modules("otdabench.runner.cell"),
            "data": digest(versions, notes, target.names),
            "libraries": libraries,
        }
        own = self._choices[_name(backbone)].fingerprint
        features = digest(
            backbone.plugin.name,
            {name: value for name, value in backbone.spec.options.items() if name != "seed"},
            {name: value for name, value in own.items() if not name.startswith("code:")},
            [code.of_class(type(each), without=_FITS_HEADS) for each in backbone.plugins],
            code.of_modules("otdabench.api.inputs", "otdabench.api.model"),
            libraries,
            cell.identity.device,
        )
        # The task's code decides which rows train the model, in what order and with what seed.
        training = code.of_modules("otdabench.runner.task"), own, cell.model_seed, rows, classes
        keys = CacheKeys(
            features=features,
            model=digest(features, training),
            normalised=digest(features, training, self._normalising(cell, code)),
            title=f"{backbone.label} on {task.source_label}, {cell.identity.device}",
        )
        return TaskPlan(classes, notes, keys, Dependencies(fingerprint, versions))

    def _normalising(self, cell: Cell, code: CodeDigests) -> object:
        if not (how := cell.normalisation):
            return None
        head = how.head.signature, self._choices[_name(how.head)].fingerprint
        return how.steps, head, code.of_modules("otdabench.runner.normalising")


def code_parts(choice: Choice[Plugin], code: CodeDigests) -> dict[str, str]:
    """The code of a plugin, and of those among its options."""
    return {f"code:{each.kind}:{each.name}": code.of_class(type(each)) for each in choice.plugins}


def _name(choice: Choice[Plugin]) -> str:
    return f"{choice.plugin.kind} {choice.signature}"


def _declared_version(plugin: Plugin) -> str | None:
    own = type(plugin)
    version = vars(own).get("version")
    if "version" in inspect.get_annotations(own) and (option := own.model_fields.get("version")):
        version = None if option.is_required() else option.default  # Written `version: int = 1`.
    return None if version is None else str(version)


def _content(path: Path, owner: str, code: CodeDigests) -> object:
    if path.is_dir():
        return {each.name: _content(each, owner, code) for each in path.iterdir()}
    if not path.is_file():
        raise InputError(f"{owner}: there is no file {path}")
    try:
        return code.of_file(path) if path.suffix == ".py" else file_digest(path)
    except SyntaxError as error:
        raise InputError(f"{owner}: {path}:{error.lineno}: {error.msg}") from None
