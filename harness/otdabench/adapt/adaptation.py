"""One method fitted to one task, whose labelled target rows are given and not drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from otdabench import fitting
from otdabench.api.backbone import Backbone
from otdabench.api.baseline import Baseline
from otdabench.api.generator import Generator
from otdabench.api.inputs import Arrays, Inputs
from otdabench.api.rows import Numbers, Rows
from otdabench.api.solver import Solver
from otdabench.errors import InputError, Skip
from otdabench.isolation import restoring_globals, start_afresh
from otdabench.registry import Registry
from otdabench.runner import machine
from otdabench.runner.cache import Cache
from otdabench.runner.draw import Draw, shuffled
from otdabench.runner.features import FeatureTable
from otdabench.runner.method import MethodRunner
from otdabench.runner.normalising import normalised
from otdabench.runner.source_model import CacheKeys
from otdabench.runner.task import EncodedTask, Task
from otdabench.suite.cells import Normalisation
from otdabench.suite.document import Node
from otdabench.suite.methods import MethodReader

DEFAULT_METHOD = "refined-transport"


@dataclass(frozen=True)
class Answers:
    classes: Numbers
    probabilities: NDArray[np.float64] | None


class Adaptation:
    """`transduction` answers for the task's target rows. Labelled ones keep their labels."""

    def __init__(
        self,
        task: Task,
        method: fitting.Method,
        backbone: Backbone,
        normalisation: Normalisation | None,
        seed: int,
        device: str,
    ) -> None:
        if not machine.is_available(device := machine.resolve_device(device)):
            raise InputError(machine.absence(device))
        parts = method if isinstance(method, tuple) else [method]
        if absent := machine.not_installed(name for p in (backbone, *parts) for name in p.requires):
            raise InputError(f"this needs a package that is not installed: pip install {absent[0]}")
        labels, self._seed = task.target.labels, seed
        known = (labels >= 0) & (labels < len(task.classes))
        draw = Draw(seed, np.flatnonzero(known), shuffled(np.flatnonzero(~known), seed))
        with restoring_globals():
            nothing_kept = Cache(None), CacheKeys()
            self._raw = self._encoded = EncodedTask(
                task, backbone, torch.device(device), *nothing_kept
            )
            self._normalised = None
            if normalisation and len(labels):
                self._normalised = normalised(self._raw, draw, normalisation, *nothing_kept)
                self._encoded = self._normalised.encoded
            self.warnings = self._raw.training.warnings
            self.fitted: fitting.Fitted | None = None
            """None if there are no target rows, when the source model answers."""

            self.transduction = Answers(labels.copy(), None)
            if len(labels):
                self._fit(method, draw)

    def _fit(self, method: fitting.Method, draw: Draw) -> None:
        with_labels = fitting.uses_labels(method) or (
            isinstance(method, tuple) and not len(draw.unlabelled)
        )
        episode, rows, _ = MethodRunner(self._encoded, draw, lambda on: None).episode(with_labels)
        try:
            self.fitted = fitting.fit(method, episode)
            found = _as_arrays(*self.fitted.predict(rows)) if len(rows) else None
        except Skip as reason:
            raise InputError(f"this method does not apply to this data: {reason}") from None
        self._encoded.guard.check()
        if found:
            classes, probabilities = self.transduction.classes, None
            classes[draw.unlabelled] = found.classes
            if found.probabilities is not None:
                probabilities = np.eye(found.probabilities.shape[1])[classes]
                probabilities[draw.unlabelled] = found.probabilities
            self.transduction = Answers(classes, probabilities)

    def predict(self, inputs: Inputs, source: int | None = None) -> Answers:
        """New target rows by the method's rule, or rows of that source by the source model."""
        with restoring_globals():
            start_afresh(self._seed, self._raw.device)
            rows = _rows(self._raw, inputs)
            if self._normalised:
                own = self._normalised
                transform = own.target if source is None else own.sources[source]
                rows = _rows(self._encoded, Arrays(transform(rows.features.cpu().numpy())))
            if self.fitted and source is None:
                try:
                    return _as_arrays(*self.fitted.predict(rows))
                except Skip as reason:
                    raise InputError(f"this method cannot label new rows: {reason}") from None
            logits = self._encoded.model.logits(rows.features)
            return _as_arrays(logits.argmax(dim=1), logits.softmax(dim=1))


def read_method(node: Node, registry: Registry) -> tuple[str, fitting.Method]:
    """A method and its label: from a suite's form, or from `NAME` or `GENERATOR + SOLVER`."""
    keys: Mapping[str, Any] = node.content if isinstance(node.content, dict) else {"use": node}
    if "use" in keys:
        *generator, name = (part.strip() for part in keys["use"].text("a method").split("+"))
        if not generator and not any(registry.has(kind, name) for kind in ("baseline", "solver")):
            names = [each.name for kind in ("baseline", "solver") for each in registry.all(kind)]
            raise InputError(registry.refusal("method", name, names))
        kind = "baseline" if not generator and registry.has("baseline", name) else "solver"
        parts = {
            kind: Node({**keys, "use": Node(name, node.file, node.line)}, node.file, node.line)
        }
        if generator:
            parts["generator"] = Node("+".join(generator), node.file, node.line)
        node = Node(parts, node.file, node.line)
    method = only(MethodReader(registry, (), ()).read([node]), "method")
    return method.label, method.plugins


def method_of(given: object) -> fitting.Method | None:
    """The method that plugin objects stand for, if that is what was given."""
    match given:
        case Baseline():
            return given
        case (Generator() as generator, Solver() as solver) | {
            "generator": Generator() as generator,
            "solver": Solver() as solver,
        }:
            return generator, solver
    return None


def only(found: Sequence[Any], what: str) -> Any:
    if len(found) > 1:
        raise InputError(f"this is a grid of {len(found)} {what}s: give one value for each option")
    return found[0]


def _rows(encoded: EncodedTask, inputs: Inputs) -> Rows:
    numbers = np.arange(len(inputs))
    table = FeatureTable(encoded.encoder, inputs, numbers)
    return encoded.loader().unlabelled(lambda: table, inputs, numbers)


def _as_arrays(classes: Tensor, probabilities: Tensor | None) -> Answers:
    if probabilities is None:
        return Answers(classes.cpu().numpy(), None)
    values = probabilities.detach().cpu().double().numpy()
    return Answers(classes.cpu().numpy(), values / values.sum(axis=1, keepdims=True))
