"""Labelling a target's files, for `otdabench adapt`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from otdabench.adapt.adaptation import Adaptation, only, read_method
from otdabench.api.backbone import Backbone
from otdabench.api.dataset import Dataset, MissingLabelsError, name_key
from otdabench.errors import InputError
from otdabench.registry import Registry
from otdabench.report.frame import csv_text
from otdabench.results.records import LabelSpace
from otdabench.runner.domains import MARKS, PreparedDomain, prepare_domain
from otdabench.runner.matching import check_labels, check_rows
from otdabench.runner.summaries import naming
from otdabench.runner.task import task_of
from otdabench.suite.choice import Choice
from otdabench.suite.document import Node, document_of, parse_document
from otdabench.suite.grids import read_choices
from otdabench.suite.loader import read_normalisation

_FEATURE_BACKBONE, _PICTURE_BACKBONE = "identity", "{use: resnet50, frozen: true}"


@dataclass(frozen=True)
class Labelled:
    table: str
    """As CSV."""

    account: Sequence[str]
    """What was done, in a line, and then any notes."""


def label_files(
    source: str,
    target: str,
    method: str,
    backbone: str | None,
    normalise: Sequence[str],
    label_space: LabelSpace,
    seed: int,
    device: str,
    data_dir: Path,
    registry: Registry,
) -> Labelled:
    label, plugins = read_method(_node(method, "--method"), registry)
    ours, theirs = _dataset(source, registry), _dataset(target, registry)
    first = _load(ours, data_dir)
    second = _load_target(theirs, first.columns, data_dir)
    summaries = first.summary(), second.summary()
    check_rows(*summaries)
    check_labels(ours, summaries[0], theirs, summaries[1])
    if len(first.classes) < 2:
        raise InputError(f"{source} has only one class")
    known = {*MARKS, *map(name_key, first.classes)}
    strays = [name for name in second.classes if name_key(name) not in known]
    if strays and label_space != "open":
        raise InputError(f"{target} has labels that the source lacks: {strays[:5]}")
    task = task_of([first], second, first.classes, label_space)
    is_features = len(task.source.inputs.shape or ()) == 1
    node = _node(
        backbone or (_FEATURE_BACKBONE if is_features else _PICTURE_BACKBONE), "--backbone"
    )
    chosen: Choice[Backbone] = only(read_choices(node, Backbone, registry), "backbone")
    steps = (
        read_normalisation(document_of(normalise, "--normalise"), chosen.plugin, registry)
        if normalise
        else None
    )
    adaptation = Adaptation(task, plugins, chosen.plugin, steps, seed, device)

    found, is_given = (
        adaptation.transduction,
        (task.target.labels >= 0) & (task.target.labels < len(task.classes)),
    )
    answers = [int(n) if re.fullmatch("-[1-9][0-9]*", n) else n for n in task.answers]
    lines: list[Sequence[object]] = [["row", "predicted", "confidence", "given"]]
    for at in np.argsort(task.target.origins):
        confidence = "" if found.probabilities is None else f"{found.probabilities[at].max():.4f}"
        name, given = task.names[task.target.origins[at]], str(is_given[at]).lower()
        lines.append([name, answers[found.classes[at]], confidence, given])
    account = (
        f"{label} on {chosen.label}: {len(task.source):,} source rows of {len(task.classes)} "
        f"classes, and {len(task.target):,} target rows, {is_given.sum():,} of them labelled"
    )
    return Labelled(csv_text(lines), [account, *first.notes, *second.notes, *adaptation.warnings])


def _node(text: str, flag: str) -> Node:
    return parse_document(text.encode(), Path(flag))


def _dataset(text: str, registry: Registry) -> Choice[Dataset]:
    """From a file, a folder, a dataset's name, or `{use: NAME, OPTION: VALUE}`."""
    if (path := Path(text).expanduser()).exists():
        has_arrays = path.is_file() or any(each.is_file() for each in path.glob("train.*"))
        node = document_of(
            {"use": "arrays" if has_arrays else "image-folder", "path": path}, "data"
        )
    elif text.startswith("{") or registry.has("dataset", text):
        node = _node(text, "data")
    else:
        raise InputError(f"there is no file, folder or dataset {text}")
    plugin = only(read_choices(node, Dataset, registry), "dataset").plugin
    return Choice(plugin.model_copy(update={"split": "none"}), text)


def _load(dataset: Choice[Dataset], data_dir: Path) -> PreparedDomain:
    with naming(dataset):
        if not dataset.plugin.is_present(data_dir):
            dataset.plugin.fetch(data_dir)
        return prepare_domain(dataset.plugin, data_dir)


def _load_target(
    dataset: Choice[Dataset], columns: Sequence[str], data_dir: Path
) -> PreparedDomain:
    """With its labels, if it has any."""
    plugin = dataset.plugin
    if "y" in columns and getattr(plugin, "features", None) == ():  # It is not the label, then.
        plugin = plugin.model_copy(update={"features": tuple(columns)})
    try:
        return _load(Choice(plugin, dataset.label), data_dir)
    except InputError as error:
        if not any(isinstance(cause, MissingLabelsError) for cause in _causes(error)):
            raise
    return _load(Choice(plugin.model_copy(update={"labels": "none"}), dataset.label), data_dir)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
