"""Everything that a cell's result depends on, as a digest for each part."""

from pathlib import Path

import torch

from otdabench.api import inputs, model
from otdabench.api.dataset import Dataset
from otdabench.api.plugin import Plugin
from otdabench.errors import InputError
from otdabench.hashing import digest, file_digest
from otdabench.runner.cache.folder import Cache
from otdabench.runner.jobs import Job, TaskPlan
from otdabench.runner.machine.devices import precision
from otdabench.runner.machine.provenance import NUMERICAL_LIBRARIES, hardware, version
from otdabench.runner.planning.code import CodeDigests
from otdabench.runner.planning.datasets import DatasetSummary, summarise, task_classes, task_notes
from otdabench.runner.protocol.cell import run_cell
from otdabench.suite.cells import Cell
from otdabench.suite.choice import Choice


class Fingerprinter:
    """Turns cells into jobs, looking at each file and plugin once."""

    def __init__(self, data_dir: Path, cache: Cache) -> None:
        self._data_dir = data_dir
        self._cache = cache
        self._code = CodeDigests()
        self._libraries = digest([version(name) for name in NUMERICAL_LIBRARIES])
        self._protocol = self._code.of_modules(run_cell.__module__)
        self._summaries: dict[str, DatasetSummary] = {}
        self._choices: dict[int, dict[str, str]] = {}
        self._plans: dict[object, tuple[TaskPlan, dict[str, str]]] = {}

    def job(self, cell: Cell) -> Job:
        shared = (id(cell.task), id(cell.backbone), cell.identity.device)
        if shared not in self._plans:
            self._plans[shared] = self._plan(cell)
        plan, fingerprint = self._plans[shared]
        for part in cell.method.parts:
            fingerprint = fingerprint | self._of_choice(part)
        if cell.timing.is_asked_for:
            fingerprint[f"timed:{cell.timing.warmup}+{cell.timing.repeats}"] = "yes"
        return Job(cell, plan, fingerprint)

    def _plan(self, cell: Cell) -> tuple[TaskPlan, dict[str, str]]:
        task, backbone = cell.task, self._of_choice(cell.backbone)
        source, target = self._summary(task.source), self._summary(task.target)
        classes = task_classes(task, source, target)
        encoder_key = digest(
            cell.backbone.spec.model_dump(),
            backbone,
            self._code.of_modules(inputs.__name__, model.__name__),
            self._libraries,
            cell.identity.device,
        )
        fingerprint = {"code:protocol": self._protocol, "libraries": self._libraries, **backbone}
        for choice, summary in ((task.source, source), (task.target, target)):
            name = f"data:{choice.label}:{digest(choice.spec.model_dump())}"
            fingerprint[name] = digest(summary.digest, summary.notes)
        plan = TaskPlan(
            classes=tuple(classes),
            source_digest=source.digest,
            target_digest=target.digest,
            encoder_key=encoder_key,
            model_key=digest(encoder_key, source.digest, classes),
            model_title=f"{cell.backbone.label} on {task.source.label}, {cell.identity.device}",
            data_notes=tuple(task_notes(task, source, target, classes)),
        )
        return plan, fingerprint

    def _summary(self, choice: Choice[Dataset]) -> DatasetSummary:
        if (key := choice.signature) not in self._summaries:
            self._summaries[key] = summarise(choice, self._data_dir, self._cache, self._code)
        return self._summaries[key]

    def _of_choice(self, choice: Choice[Plugin]) -> dict[str, str]:
        if id(choice) not in self._choices:
            parts = code_parts(choice, self._code)
            parts |= {f"library:{each}": str(version(each)) for each in choice.requires}
            if paths := choice.paths:
                name = f"{choice.plugin.kind}:{choice.plugin.name}"
                contents = [_content(path, name) for path in paths]
                parts[f"data:{name}:{digest(choice.spec.options)}"] = digest(contents)
            self._choices[id(choice)] = parts
        return self._choices[id(choice)]


def code_parts(choice: Choice[Plugin], code: CodeDigests) -> dict[str, str]:
    """The code of a plugin, and of those among its options."""
    return {f"code:{each.kind}:{each.name}": code.of_class(type(each)) for each in choice.plugins}


def weights_part(job: Job, weights: str | None) -> dict[str, str]:
    return {f"weights:{job.task.model_key}": weights} if weights else {}


def machine_parts(job: Job, threads: int) -> dict[str, str]:
    """These decide reuse on this machine, and never make another machine's result stale."""
    device = job.cell.device
    parts = {"precision": precision(torch.device(device))}
    if job.cell.timing.is_asked_for:
        parts["hardware"] = hardware(device) + f", {threads} threads" * (device == "cpu")
    return parts


def _content(path: Path, owner: str) -> object:
    if path.is_dir():
        return {each.name: _content(each, owner) for each in path.iterdir()}
    if not path.is_file():
        raise InputError(f"{owner.replace(':', ' ')}: there is no file {path}")
    return file_digest(path)
