"""A `TableSpec` applied to results: which boards, methods and tasks are shown, and their names."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from otdabench import InputError, unknown
from otdabench.report.boards import Board, Item, plugin_names
from otdabench.report.document import grouped
from otdabench.report.tables import RawLatex, TableSpec, is_match
from otdabench.report.text import task_name

T = TypeVar("T")

COLUMNS = ("Method", "Labels", "Draws", "Average", "Rank")
MEASURED = "Measured"


@dataclass(frozen=True, eq=False)
class Quote:
    """A published method's scores on the tasks of a board."""

    method: str
    source: str
    """A short citation, such as `TLlib 2024`."""

    backbone: str
    shots: int
    group: str
    """The heading above its row, which names its protocol."""

    citation: str
    scores: Mapping[Item, float]

    @property
    def label(self) -> str:
        return f"{self.method} ({self.source})"


class Name(NamedTuple):
    text: str
    latex: str = ""


def name_of(given: str | RawLatex, replaced: str) -> Name:
    return Name(given) if isinstance(given, str) else Name(given.text or replaced, given.latex)


class Layout:
    """Every name in the spec must fit something, so that a slip cannot drop a row unnoticed."""

    def __init__(
        self, spec: TableSpec, boards: list[Board], quotes: Callable[[Board], list[Quote]]
    ) -> None:
        self.spec = spec
        offered = {board.setting: quotes(board) if spec.quote else [] for board in boards}
        # A label is tried first, and then the other names that the thing goes by.
        methods = {
            method: [method.label, method.entry.method, plugin_names(method.entry.identity)]
            for board in boards
            for method in (*board.methods, *board.outdated)
        }
        tasks = {task: _task_names(task) for board in boards for task in board.tasks}
        backbones = {
            board.backbone: [board.backbone.label, board.backbone.entry.identity.backbone.use]
            for board in boards
        }
        quoted = {q: [q.label, q.method] for each in offered.values() for q in each}
        headings = {*COLUMNS, MEASURED, *(m.entry.group for m in methods)}
        headings |= {quote.group for quote in quoted} | {board.shots_label for board in boards}

        # Here a quoted row goes by its label alone, or `dann` would mean both ours and theirs.
        things: dict[object, list[str]] = {quote: [quote.label] for quote in quoted}
        things.update([*methods.items(), *tasks.items()])
        dropped = _find("method or task", spec.drop, things, every=False)
        self._methods = [m for m in _find("method", spec.methods, methods) if m not in dropped]
        self._tasks = [task for task in _find("task", spec.tasks, tasks) if task not in dropped]
        wanted = [q for q in _find("published method", spec.quote, quoted) if q not in dropped]
        self._quotes = {key: [q for q in wanted if q in each] for key, each in offered.items()}
        _find("quoted source", spec.cite, {quote: [quote.source] for quote in quoted})
        things.update([*backbones.items(), *((heading, [heading]) for heading in sorted(headings))])
        self._names = {
            thing: new
            for old, new in reversed(spec.rename.items())
            for thing in _find("name", [old], things)
        }

        self.boards = [b for b in boards if self.methods([b]) and self.tasks(b)]
        for what, asked, names in (
            ("evaluation", spec.evaluation, lambda b: [b.setting.evaluation]),
            ("number of shots", [*map(str, spec.shots)], lambda b: [str(b.setting.shots)]),
            ("backbone", spec.backbones, lambda b: backbones[b.backbone]),
        ):
            self.boards = _find(what, asked, {board: names(board) for board in self.boards})
        if boards and not self.boards:
            raise InputError("the table keeps no method on any task")

    def families(self) -> list[list[Board]]:
        """The boards of each table."""
        found: dict[object, list[Board]] = {}
        for board in self.boards:
            setting = board.setting
            if self.spec.side_by_side == "shots":
                setting = setting._replace(shots=0)
            elif self.spec.side_by_side == "backbones":
                setting = setting._replace(backbone=None)
            found.setdefault(setting, []).append(board)
        return list(found.values())

    def methods(self, boards: Sequence[Board]) -> list[Item]:
        present = dict.fromkeys(m for board in boards for m in (*board.methods, *board.outdated))
        if self.spec.methods:
            return [method for method in self._methods if method in present]
        return grouped((m for m in present if m in self._methods), lambda m: m.entry.group)

    def tasks(self, board: Board) -> list[Item]:
        order, kept = (self._tasks, board.tasks) if self.spec.tasks else (board.tasks, self._tasks)
        return [task for task in order if task in kept]

    def quotes(self, board: Board) -> list[Quote]:
        """Under a backbone's own heading, only what was published for that backbone."""
        backbone = board.backbone.entry.identity.backbone.use
        return [
            quote
            for quote in self._quotes[board.setting]
            if any(task in quote.scores for task in self.tasks(board))
            and (self.spec.side_by_side != "backbones" or quote.backbone == backbone)
        ]

    def name(self, thing: object, default: str = "") -> Name:
        """Its new name, or else `default`, or else the heading itself."""
        default = default or str(thing)
        return name_of(self._names.get(thing, default), default)

    def task_names(self, tasks: Sequence[Item]) -> tuple[str, dict[Item, Name], list[str]]:
        """The family that all domains are of, each task's heading, and what each initial means."""
        domains = list(dict.fromkeys(name for t in tasks for side in _sides(t) for name in side))
        families = {name.rpartition("/")[0] for name in domains}
        family = families.pop() if len(families) == 1 else ""
        full = {name: name.removeprefix(f"{family}/") if family else name for name in domains}
        short = _initials(domains) if self.spec.short_names else None
        names = {
            task: self.name(task, _short_name(task, short) if short else _full_name(task, full))
            for task in tasks
        }
        if not short or all(task in self._names for task in tasks):
            return family, names, []
        meanings = ", ".join(f"{short[name]}: {full[name]}" for name in domains)
        return family, names, [f"{meanings}."]


def _find(
    what: str, patterns: Iterable[str], things: Mapping[T, Sequence[str]], every: bool = True
) -> list[T]:
    """What the patterns fit, in their order. Without patterns: all things, if `every`."""
    found: dict[T, None] = {}
    for pattern in patterns:
        fits = [thing for thing, names in things.items() if is_match(pattern, names[0])]
        fits = fits or [thing for thing, names in things.items() if is_match(pattern, *names)]
        if not fits:
            raise InputError(unknown(what, pattern, (names[0] for names in things.values())))
        found |= dict.fromkeys(fits)
    return list(found or (things if every else ()))


def _sides(task: Item) -> tuple[list[str], list[str]]:
    cell = task.entry.identity
    sources = cell.source.split(" + ") if cell.source_data.use == "+" else [cell.source]
    return sources, [cell.target]


def _task_names(task: Item) -> list[str]:
    domains = [name for side in _sides(task) for name in side]
    return [
        task.label,
        _full_name(task, {name: name.rpartition("/")[2] for name in domains}),
        *(_short_name(task, {name: _initial(name, n) for name in domains}) for n in (1, 3)),
    ]


def _full_name(task: Item, names: Mapping[str, str], plus: str = " + ", to: str = " → ") -> str:
    options = task.label.removeprefix(task_name(task.entry.identity))
    return to.join(plus.join(names[name] for name in side) for side in _sides(task)) + options


def _short_name(task: Item, initials: Mapping[str, str]) -> str:
    return _full_name(task, initials, "+", "→")


def _initial(domain: str, words: int) -> str:
    starts = re.findall(r"([^\W_])[^\W_]*", domain.rpartition("/")[2])
    return "".join(starts[:words]).upper()


def _initials(domains: Sequence[str]) -> dict[str, str] | None:
    """One letter each, or one for each word where that is shared. None if that is ambiguous too."""
    letters = [_initial(name, 1) for name in domains]
    found = {
        name: letter if letters.count(letter) == 1 else _initial(name, 3)
        for name, letter in zip(domains, letters, strict=True)
    }
    return found if len(set(filter(None, found.values()))) == len(domains) else None
