"""The field's published numbers, in `field.csv`, and how a run's protocol differs from theirs."""

import csv
from collections.abc import Iterator
from functools import cache
from importlib import resources
from typing import NamedTuple

from otdabench.report.series import Series
from otdabench.results.records import Identity, PublishedValue, Spec
from otdabench_plugins.reports.papers.literature import literature

TaskKey = tuple[frozenset[str], str]
"""The datasets of a task's sources, and that of its target."""


class Difference(NamedTuple):
    what: str
    ours: str
    theirs: str = ""


class FieldValue(PublishedValue):
    """A line of the file. `baseline` is the method as printed, and `accuracy` is in `metric`."""

    benchmark: str
    label_space: str
    trained: str
    metric: str
    where: str


@cache
def field_values() -> dict[TaskKey, list[FieldValue]]:
    text = (resources.files("otdabench_suites") / "field.csv").read_text(encoding="utf-8")
    found: dict[TaskKey, list[FieldValue]] = {}
    for row in csv.DictReader(text.splitlines()):
        benchmark, setting = row["benchmark"], row["setting"]
        sources = frozenset(f"{benchmark}/{name}" for name in row["source"].split(" + "))
        own = {
            "paper": row["reported_by"].removesuffix(" (second-hand)"),
            "table": benchmark if setting == "closed" else f"{benchmark} {setting}",
            "baseline": row["method"],
            "accuracy": row["value"],
            "label_space": setting if setting in ("partial", "open") else "shared",
        }
        key = sources, f"{benchmark}/{row['target']}"
        found.setdefault(key, []).append(FieldValue.model_validate(row | own))
    return found


def values_on(cell: Identity) -> list[FieldValue]:
    """All that were published for the cell's datasets."""
    sources = frozenset(source.use for source in _sources(cell))
    return field_values().get((sources, cell.target_data.use), [])


def data_differences(cell: Identity, value: FieldValue) -> Iterator[Difference]:
    """Those that hold for every method of a table."""
    protocol = literature().field.sources[value.paper]
    if cell.label_space != value.label_space:
        yield Difference("label space", cell.label_space, value.label_space)
    splits = [str(data.options.get("split", "own")) for data in (cell.target_data, *_sources(cell))]
    # A source gives all its rows under any split but its own.
    if (ours := "own" if "own" in splits else splits[0]) != protocol.split:
        yield Difference("split", ours, protocol.split)
    if cell.evaluation != protocol.evaluation:
        yield Difference("evaluation", cell.evaluation, protocol.evaluation)


def protocol_differences(series: Series, value: FieldValue) -> Iterator[Difference]:
    cell, field = series.entry.identity, literature().field
    yield from data_differences(cell, value)
    if (trained := _training(cell)) != value.trained:
        yield Difference("training", trained, value.trained)
    if checkpoint := field.sources[value.paper].checkpoint:
        yield Difference("checkpoint", "the last", checkpoint)
    record = next(iter(series.records.values()), None)
    if record and record.class_accuracy and cell.label_space == value.label_space:
        theirs = field.classes[value.benchmark][value.label_space]
        names = {name.casefold() for name in record.class_accuracy}
        count = len(names) - (cell.label_space == "open")
        if count != theirs.count:
            yield Difference("classes", str(count), str(theirs.count))
        elif absent := [name for name in theirs.among if name.casefold() not in names]:
            yield Difference("classes", f"{count} without {', '.join(absent)}", "the published")


def _sources(cell: Identity) -> list[Spec]:
    several = cell.source_data.options.get("sources") if cell.source_data.use == "+" else None
    return [*map(Spec.model_validate, several)] if isinstance(several, list) else [cell.source_data]


def _training(cell: Identity) -> str:
    """How far the backbone was trained. On the field's picture files it is frozen by default."""
    mode = cell.baseline.options.get("mode") if cell.baseline else None
    if mode == "end-to-end":
        return "fine-tuned"
    options = cell.backbone.options
    is_trained = options.get("frozen") is False if "frozen" in options else "steps" in options
    if not is_trained and options.get("weights") != "none":
        return "frozen"
    return "fine-tuned on the source alone" if mode else "fine-tuned"
