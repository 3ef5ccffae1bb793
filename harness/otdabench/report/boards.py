"""Cells sorted into boards. Only cells that differ in nothing but their seed are ever pooled."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from pydantic import JsonValue
from pydantic_core import to_json

from otdabench.report.document import grouped
from otdabench.report.series import Series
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


class Place(NamedTuple):
    """A cell's identity, less its seed."""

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


@dataclass
class Board:
    """The methods and tasks that share a backbone, shots, evaluation and device."""

    setting: Setting
    backbone: Item
    methods: list[Item] = field(default_factory=list)
    """Group by group, in the suite's order."""

    tasks: list[Item] = field(default_factory=list)
    series: dict[tuple[Item, Item], Series] = field(default_factory=dict)
    """By method and task."""

    selected: set[Item] = field(default_factory=set)

    @property
    def title(self) -> str:
        _, shots, evaluation, device = self.setting
        return f"{self.backbone.label}, {counted(shots, 'shot')}, {evaluation}, {device}"

    @property
    def title_without_shots(self) -> str:
        return f"{self.backbone.label}, {self.setting.evaluation}, {self.setting.device}"

    def at(self, method: Item, task: Item) -> Series:
        return self.series.get((method, task)) or Series()

    def entry(self, method: Item) -> Entry:
        """One of the method's cells on this board."""
        series = (self.at(method, task) for task in self.tasks)
        return next(draws.entry for draws in series if draws.cells)

    def scored_tasks(self) -> list[Item]:
        return [task for task in self.tasks if any(self.at(m, task).scores for m in self.methods)]

    def labels_used(self, method: Item) -> int | None:
        """The method's label budget, in rows a class; None until it has a score."""
        budgets = [
            record.identity.shots if record.labelled_rows else 0
            for task in self.tasks
            for record in self.at(method, task).records.values()
        ]
        return max(budgets, default=None)


def spec_key(spec: Spec | None) -> Hashable:
    return spec and (spec.use, _canonical(to_json(spec.options)))


@lru_cache(maxsize=4096)
def _canonical(options: bytes) -> str:
    """Sorting keys is slow, and thousands of cells have the same options."""
    return json.dumps(json.loads(options), sort_keys=True)


def place_of(cell: Identity) -> Place:
    return Place(
        Setting(spec_key(cell.backbone), cell.shots, cell.evaluation, cell.device),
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


def generator_labels(board: Board) -> dict[Hashable, str]:
    """A name for each generator, by its `spec_key`, whichever solvers it is paired with."""
    generators = [method.entry.identity.generator for method in board.methods]
    return unique_labels({spec_key(spec): (spec.use, spec.options) for spec in generators if spec})


def arrange(cells: Iterable[Result]) -> list[Board]:
    """Sort cells into boards. Those run only to select a grid point count for nothing else."""
    shown: dict[Place, Series] = defaultdict(Series)
    twins: dict[Place, Series] = defaultdict(Series)
    entries: dict[Place, Entry] = {}
    for cell in cells:
        place = place_of(cell.entry.identity)
        (twins if cell.entry.selects else shown)[place].cells[cell.entry.identity.seed] = cell
        if not cell.entry.selects:
            entries.setdefault(place, cell.entry)

    firsts = list(reversed(entries.items()))
    backbones = _named({p.setting.backbone: (e.backbone, e) for p, e in firsts}, ["backbone"])
    methods = _named({p.method: (e.method, e) for p, e in firsts}, METHOD_PARTS)
    tasks = _named({p.task: (task_name(e.identity), e) for p, e in firsts}, DATA_PARTS)
    boards: dict[Setting, Board] = {}
    for place, settings in _seats(list(shown)).items():
        for setting in settings:
            board = boards.setdefault(setting, Board(setting, backbones[setting.backbone]))
            board.series[methods[place.method], tasks[place.task]] = shown[place]
    for board in boards.values():
        present = dict.fromkeys(method for method, _ in board.series)
        board.methods = grouped(present, lambda method: method.entry.group)
        board.tasks = list(dict.fromkeys(task for _, task in board.series))
        board.selected = _selected(board, twins)
    return list(boards.values())


def _named(found: dict[Hashable, tuple[str, Entry]], parts: Iterable[str]) -> dict[Hashable, Item]:
    labels = unique_labels(
        {key: (label, options_of(entry.identity, parts)) for key, (label, entry) in found.items()}
    )
    return {key: Item(key, labels[key], entry) for key, (_, entry) in found.items()}


def _seats(places: list[Place]) -> dict[Place, list[Setting]]:
    """The boards that each place is on. A method run only without labels stands beside the rest."""
    hosts: dict[tuple[Setting, Hashable], dict[Setting, None]] = defaultdict(dict)
    with_labels = set()
    for setting, method, task in places:
        if setting.shots:
            hosts[setting._replace(shots=0), task][setting] = None
            with_labels.add((setting._replace(shots=0), method))
    own_board = {
        (setting, task) for setting, method, task in places if (setting, method) in with_labels
    }
    seats = {}
    for place in places:
        setting, method, task = place
        beside = [] if (setting, method) in with_labels else list(hosts.get((setting, task), ()))
        seats[place] = [setting, *beside] if (setting, task) in own_board or not beside else beside
    return seats


def _selected(board: Board, twins: dict[Place, Series]) -> set[Item]:
    """Of each grid that asks for it, the point with the best validation mean over the tasks."""
    grids: dict[str, dict[Item, list[Series]]] = defaultdict(lambda: defaultdict(list))
    for (method, task), draws in board.series.items():
        entry = draws.entry
        if entry.selection is not None:
            setting = board.setting._replace(shots=entry.identity.shots, evaluation="validation")
            twin = twins.get(Place(setting, method.key, task.key))
            # A board that is itself under validation needs no twins.
            own = draws if board.setting.evaluation == "validation" else Series()
            grids[entry.selection][method].append(twin or own)
    selected = set()
    for grid in grids.values():
        series = [draws for each in grid.values() for draws in each]
        if any(not d.cells or not all(c.record for c in d.cells.values()) for d in series):
            continue
        means = {
            method: fmean(draws.mean for draws in each)
            for method, each in grid.items()
            if all(draws.complete for draws in each)
        }
        if means and len(grid) > 1:
            selected.add(max(means, key=means.__getitem__))
    return selected
