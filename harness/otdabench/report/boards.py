"""Cells sorted into boards. Only cells that differ in nothing but their seeds are ever pooled."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from pydantic import JsonValue
from pydantic_core import to_json

from otdabench.report.api import Metric
from otdabench.report.document import grouped
from otdabench.report.series import Series
from otdabench.report.statistics import Draw
from otdabench.report.text import counted, task_name, unique_labels
from otdabench.results.loading import Result
from otdabench.results.records import Entry, Identity, Spec

METHOD_PARTS = ("generator", "solver", "baseline")
DATA_PARTS = ("source_data", "target_data")
ALL_PARTS = (*DATA_PARTS, "backbone", *METHOD_PARTS)


class Setting(NamedTuple):
    backbone: Hashable
    shots: int
    evaluation: str
    device: str
    label_space: str


class Place(NamedTuple):
    """A cell's identity, less its seeds."""

    setting: Setting
    method: Hashable
    task: Hashable


@dataclass(frozen=True, eq=False)
class Item:
    """A method, task or backbone, with a label that none of its kind shares."""

    key: Hashable
    label: str
    entry: Entry
    """The first cell that has it."""


@dataclass(eq=False)
class Board:
    """The methods and tasks that share a backbone, shots, evaluation, device and label space."""

    setting: Setting
    backbone: Item
    metric: Metric
    selection_metric: Metric
    methods: list[Item] = field(default_factory=list)
    """Group by group, in the suite's order."""

    tasks: list[Item] = field(default_factory=list)
    series: dict[tuple[Item, Item], Series] = field(default_factory=dict)
    """By method and task."""

    validation: dict[tuple[Item, Item], Series] = field(default_factory=dict)
    """The same methods on validation rows, where a grid selects by them."""

    outdated: dict[Item, dict[Item, Series]] = field(default_factory=dict)
    """A method's outdated scores form a method of their own, which is here and nowhere above."""

    @property
    def title(self) -> str:
        return self.title_without(None)

    def title_without(self, part: str | None) -> str:
        """Its title, less `shots` or `backbones`."""
        _, _, evaluation, device, label_space = self.setting
        parts = {"backbones": self.backbone.label, "shots": self.shots_label}
        words = [text for name, text in parts.items() if name != part]
        words += [] if label_space == "shared" else [f"{label_space} set"]
        return ", ".join([*words, evaluation, device])

    @property
    def shots_label(self) -> str:
        return counted(self.setting.shots, "shot")

    def at(self, method: Item, task: Item) -> Series:
        """Empty if the method has no cell on the task."""
        found = self.series.get((method, task)) or self.outdated.get(method, {}).get(task)
        return found or Series(self.metric)

    def entry(self, method: Item) -> Entry:
        """One of the method's cells on this board."""
        return next(found.entry for t in self.tasks if (found := self.at(method, t)).cells)

    def scored_tasks(self, methods: Sequence[Item] | None = None) -> list[Item]:
        """Those on which any of the methods has a score. By default, any current method."""
        methods = self.methods if methods is None else methods
        return [task for task in self.tasks if any(self.at(m, task).scores for m in methods)]


def spec_key(spec: Spec | None) -> Hashable:
    return spec and (spec.use, _canonical(to_json(spec.options)))


@lru_cache(maxsize=4096)
def _canonical(options: bytes) -> str:
    """Sorting keys is slow, and thousands of cells have the same options."""
    return json.dumps(json.loads(options), sort_keys=True)


def place_of(cell: Identity) -> Place:
    return Place(
        Setting(
            spec_key(cell.backbone), cell.shots, cell.evaluation, cell.device, cell.label_space
        ),
        (spec_key(cell.generator), spec_key(cell.solver), spec_key(cell.baseline)),
        (cell.source, cell.target, spec_key(cell.source_data), spec_key(cell.target_data)),
    )


def options_of(cell: Identity, parts: Iterable[str]) -> dict[str, JsonValue]:
    """Plugin names and options in one mapping, with keys such as `solver` and `solver.reg`."""
    options: dict[str, JsonValue] = {}
    for part in parts:
        if spec := getattr(cell, part):
            options[part] = spec.use
            options.update({f"{part}.{name}": value for name, value in spec.options.items()})
    return options


def plugin_names(cell: Identity) -> str:
    """A method without its options, as `fsgd + emd`."""
    return " + ".join(spec.use for part in METHOD_PARTS if (spec := getattr(cell, part)))


def generator_labels(board: Board) -> dict[Hashable, str]:
    """A name for each generator, by its `spec_key`, whichever solvers it is paired with."""
    generators = [method.entry.identity.generator for method in board.methods]
    return unique_labels({spec_key(spec): (spec.use, spec.options) for spec in generators if spec})


def arrange(
    cells: Iterable[Result], metric: Metric, selection_metric: Metric | None = None
) -> list[Board]:
    """Sort cells into boards. Those run only to select a grid point count for nothing else."""
    series: dict[tuple[Place, bool], Series] = defaultdict(lambda: Series(metric))
    entries: dict[tuple[Place, bool], Entry] = {}
    for cell in cells:
        identity = cell.entry.identity
        key = place_of(identity), bool(cell.outdated)
        series[key].cells[Draw(identity.source_seed, identity.seed)] = cell
        if not cell.entry.selects:
            entries.setdefault(key, cell.entry)

    firsts = [(place, entry) for (place, _), entry in reversed(entries.items())]
    backbones = _items({p.setting.backbone: (e.backbone, e) for p, e in firsts}, ["backbone"])
    methods = _items({p.method: (e.method, e) for p, e in firsts}, METHOD_PARTS)
    outdated = {key: replace(method) for key, method in methods.items()}
    tasks = _items({p.task: (task_name(e.identity), e) for p, e in firsts}, DATA_PARTS)
    settings = _settings_of([place for place, _ in entries])
    boards: dict[Setting, Board] = {}
    for place, is_outdated in entries:
        method, task, found = methods[place.method], tasks[place.task], series[place, is_outdated]
        on_validation = place._replace(setting=place.setting._replace(evaluation="validation"))
        for setting in settings[place]:
            empty = Board(setting, backbones[setting.backbone], metric, selection_metric or metric)
            board = boards.setdefault(setting, empty)
            if task not in board.tasks:
                board.tasks.append(task)
            if is_outdated:
                board.outdated.setdefault(outdated[place.method], {})[task] = found
                continue
            board.series[method, task] = found
            if (on_validation, False) in series:
                board.validation[method, task] = series[on_validation, False]
    for board in boards.values():
        present = dict.fromkeys(method for method, _ in board.series)
        board.methods = grouped(present, lambda method: method.entry.group)
    return list(boards.values())


def _items(found: dict[Hashable, tuple[str, Entry]], parts: Iterable[str]) -> dict[Hashable, Item]:
    labels = unique_labels(
        {key: (label, options_of(entry.identity, parts)) for key, (label, entry) in found.items()}
    )
    return {key: Item(key, labels[key], entry) for key, (_, entry) in found.items()}


def _settings_of(places: list[Place]) -> dict[Place, list[Setting]]:
    """The boards that each place is on. A method run only at 0 shots joins those with shots."""
    with_shots: dict[tuple[Setting, Hashable], dict[Setting, None]] = defaultdict(dict)
    takes_shots = set()
    for setting, method, task in places:
        if setting.shots:
            with_shots[setting._replace(shots=0), task][setting] = None
            takes_shots.add((setting._replace(shots=0), method))
    has_own_board = {
        (setting, task) for setting, method, task in places if (setting, method) in takes_shots
    }
    found = {}
    for place in places:
        setting, method, task = place
        joins = [] if (setting, method) in takes_shots else [*with_shots.get((setting, task), ())]
        found[place] = [setting, *joins] if (setting, task) in has_own_board or not joins else joins
    return found
