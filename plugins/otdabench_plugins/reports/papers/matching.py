"""Which published number a result answers to, and how the two set-ups differ."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from otdabench.report.boards import METHOD_PARTS, Board, Item
from otdabench.report.series import Series
from otdabench.report.statistics import ROUNDING, half_interval
from otdabench.report.text import option_text
from otdabench.results.published import shipped_published
from otdabench.results.records import Entry, PublishedValue, Spec
from otdabench_plugins.reports.papers.literature import literature

MARGIN = 2.0
"""Points within which two accuracies match, whatever our interval."""

NOT_COMPARABLE = "not comparable"


class Candidate(NamedTuple):
    value: PublishedValue
    is_own: bool
    """Whether it is from a suite's own file."""

    table_shots: set[int]


class Difference(NamedTuple):
    what: str
    ours: str
    theirs: str = ""


@dataclass(frozen=True, eq=False)
class Match:
    board: Board
    method: Item
    task: Item
    draws: Series
    published: PublishedValue
    differences: list[Difference]

    @property
    def verdict(self) -> str:
        if not self.draws.complete:
            return "incomplete"
        if self.differences:
            return NOT_COMPARABLE
        gap = self.draws.mean - self.published.accuracy
        if abs(gap) <= max(MARGIN, half_interval(self.draws.scores.values())) + ROUNDING:
            return "matches"
        return "above" if gap > 0 else "below"


def find_matches(boards: list[Board], own: list[PublishedValue]) -> list[Match]:
    """Each published number that a method's cells on a task answer to."""
    by_row: dict[str, list[Candidate]] = defaultdict(list)
    values = [*own, *shipped_published()]
    shots = {(value.paper, value.table, value.shots) for value in values}
    for position, value in enumerate(values):
        table_shots = {
            n for paper, table, n in shots if (paper, table) == (value.paper, value.table)
        }
        by_row[value.reference.row].append(Candidate(value, position < len(own), table_shots))
    matches, seen = [], set()
    for board in boards:
        for method in board.methods:
            for task in board.tasks:
                draws = board.at(method, task)
                # A method without labels may be on several boards.
                if draws.cells and id(draws) not in seen:
                    seen.add(id(draws))
                    matches += [
                        Match(board, method, task, draws, value, differences)
                        for value, differences in _answers(draws, by_row)
                    ]
    return matches


def closest(matches: list[Match]) -> list[Match]:
    """Drop each that differs from the paper in all the ways that another run does, and in more."""
    scored: dict[PublishedValue, set[frozenset[Difference]]] = defaultdict(set)
    for match in matches:
        if match.draws.complete:
            scored[match.published].add(frozenset(match.differences))
    return [
        match
        for match in matches
        if match.draws.entry.reference
        or not any(other < set(match.differences) for other in scored[match.published])
    ]


def _answers(
    draws: Series, by_row: dict[str, list[Candidate]]
) -> list[tuple[PublishedValue, list[Difference]]]:
    """The closest value in the method's own table, or else in each table that may be meant."""
    entry = draws.entry
    cell = entry.identity
    names = " + ".join(spec.use for part in METHOD_PARTS if (spec := getattr(cell, part)))
    row = entry.reference.row if entry.reference else names.casefold()
    nearest: dict[str, tuple[tuple[int, bool], PublishedValue, list[Difference]]] = {}
    for value, is_own, table_shots in by_row.get(row, []):
        table = value.reference.table
        if (
            (entry.reference is None or entry.reference.table == table)
            and value.source in _names(cell.source, cell.source_data, is_own)
            and value.target in _names(cell.target, cell.target_data, is_own)
        ):
            differences = list(_differences(entry, draws, value, is_own))
            unlike = sum(each.what in ("backbone", "shots") for each in differences)
            # A method without labels belongs with the table that has its suite's shots.
            distance = (unlike, cell.shots not in table_shots)
            if table not in nearest or distance < nearest[table][0]:
                nearest[table] = (distance, value, differences)
    least = min((distance for distance, _, _ in nearest.values()), default=None)
    return [(value, found) for distance, value, found in nearest.values() if distance == least]


def _names(label: str, data: Spec, is_own: bool) -> list[str]:
    """What a file may call a domain. Only the suite's own file knows the suite's names."""
    stand_in = literature().stand_ins.get(data.use)
    return [data.use, *([stand_in] if stand_in else []), *([label.casefold()] if is_own else [])]


def _differences(
    entry: Entry, draws: Series, value: PublishedValue, is_own: bool
) -> Iterator[Difference]:
    cell, records = entry.identity, draws.records.values()
    for data, published in ((cell.source_data, value.source), (cell.target_data, value.target)):
        if literature().stand_ins.get(data.use) == published:
            yield Difference("data", data.use, published)
    for note in sorted({note for record in records for note in record.data_notes}):
        yield Difference("data", note.rstrip("."))
    if value.backbone not in (cell.backbone.use, is_own and entry.backbone.casefold()):
        yield Difference("backbone", cell.backbone.use, value.backbone)
    # Until a cell has a score, it is not known whether its method takes labels.
    budgets = {cell.shots if record.labelled_rows else 0 for record in records} or {0, cell.shots}
    if value.shots not in budgets:
        yield Difference("shots", str(max(budgets)), str(value.shots))
    paper = literature().papers.get(value.paper)
    if paper is None:
        if cell.evaluation == "validation":
            yield Difference("evaluation", cell.evaluation, "on test rows")
        return
    if cell.evaluation not in paper.evaluations:
        yield Difference("evaluation", cell.evaluation, " or ".join(paper.evaluations))
    metrics = next((record.metrics for record in records), {})
    for part in ("backbone", *METHOD_PARTS):
        options = spec.options if (spec := getattr(cell, part)) else {}
        for option, used in paper.settings.get(getattr(value, part), {}).items():
            # An option left to its default may be recorded, once resolved, as a metric.
            found = metrics.get(option) if options.get(option) is None else options[option]
            if option in options and found not in used:
                yield Difference(
                    option.replace("_", " "),
                    option_text(found),
                    " or ".join(map(option_text, used)),
                )
