"""Which published number a result answers to, and how the two set-ups differ."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import otdabench as ob
from otdabench.report.boards import METHOD_PARTS, Board, Item, plugin_names
from otdabench.report.report import Report, plugin_of
from otdabench.report.series import Series
from otdabench.report.statistics import ROUNDING, estimate
from otdabench.report.text import option_text
from otdabench.results.published import shipped_published
from otdabench.results.records import Entry, PublishedValue, Spec
from otdabench_plugins.reports.papers.field import (
    Difference,
    FieldValue,
    protocol_differences,
    values_on,
)
from otdabench_plugins.reports.papers.literature import literature

MARGIN = 2.0
"""Points within which two accuracies match. A wider interval of ours cannot show a match."""

NOT_COMPARABLE = "not comparable"
UNDECIDED = "undecided"


class Candidate(NamedTuple):
    value: PublishedValue
    is_own: bool
    """Whether it is from a suite's own file."""

    table_shots: set[int]


@dataclass(frozen=True, eq=False)
class Match:
    board: Board
    method: Item
    task: Item
    draws: Series
    published: PublishedValue
    differences: list[Difference]

    @property
    def reach(self) -> float:
        """Half the width of our mean's interval."""
        return estimate(self.draws.scores).reach()

    @property
    def verdict(self) -> str:
        if self.draws.outdated:
            return "outdated"
        if not self.draws.complete:
            return "incomplete"
        if self.differences:
            return NOT_COMPARABLE
        gap = self.draws.mean - self.published.accuracy
        if abs(gap) > max(MARGIN, self.reach) + ROUNDING:
            return "above" if gap > 0 else "below"
        return "matches" if self.reach <= MARGIN else UNDECIDED


def find_matches(report: Report) -> list[Match]:
    """Each published number that a method's cells on a task answer to."""
    own = report.results.published
    by_row: dict[str, list[Candidate]] = defaultdict(list)
    values = [*own, *shipped_published()]
    shots = {(value.paper, value.table, value.shots) for value in values}
    for position, value in enumerate(values):
        table_shots = {
            n for paper, table, n in shots if (paper, table) == (value.paper, value.table)
        }
        by_row[value.reference.row].append(Candidate(value, position < len(own), table_shots))
    matches, seen = [], set()
    for board in report.boards_by("accuracy"):
        for method in (*board.methods, *board.outdated):
            for task in board.tasks:
                draws = board.at(method, task)
                # A method without labels may be on several boards.
                if draws.cells and id(draws) not in seen:
                    seen.add(id(draws))
                    matches += [
                        Match(board, method, task, draws, value, differences)
                        for value, differences in _answers(draws, by_row)
                    ]
                    for value in _field_answers(draws):
                        scored = Series(
                            plugin_of(report.registry, ob.Metric, value.metric), draws.cells
                        )
                        unlike = [*_common_differences(draws, value, is_own=False)]
                        unlike += protocol_differences(draws, value)
                        matches.append(Match(board, method, task, scored, value, unlike))
    return matches


def closest(matches: list[Match]) -> list[Match]:
    """Drop each that differs from the paper in all the ways that another run does, and in more."""
    scored: dict[PublishedValue, set[frozenset[Difference]]] = defaultdict(set)
    for match in matches:
        if match.draws.complete and not match.draws.outdated:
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
    row = entry.reference.row if entry.reference else plugin_names(cell).casefold()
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


def _field_answers(draws: Series) -> list[FieldValue]:
    """From each source that has the method, its value in the closest setting."""
    cell = draws.entry.identity
    printed = literature().field.methods.get(plugin_names(cell))
    values = [value for value in values_on(cell) if value.baseline == printed]
    values = [value for value in values if value.label_space == cell.label_space] or values
    values.sort(key=lambda v: (v.backbone != cell.backbone.use, v.shots not in _shots(draws)))
    return list({value.paper: value for value in reversed(values)}.values())


def _shots(draws: Series) -> set[int]:
    """Until a cell has a score, it is not known whether its method takes labels."""
    shots = draws.entry.identity.shots
    return {shots if record.labelled_rows else 0 for record in draws.records.values()} or {0, shots}


def _common_differences(draws: Series, value: PublishedValue, is_own: bool) -> Iterator[Difference]:
    """Those that can be told for any published number."""
    cell = draws.entry.identity
    for note in sorted({note for record in draws.records.values() for note in record.data_notes}):
        yield Difference("data", note.rstrip("."))
    if value.backbone not in (cell.backbone.use, is_own and draws.entry.backbone.casefold()):
        yield Difference("backbone", cell.backbone.use, value.backbone)
    if value.shots not in (budgets := _shots(draws)):
        yield Difference("shots", str(max(budgets)), str(value.shots))
    for spec in filter(None, (cell.generator, cell.solver, cell.baseline)):
        for option, used in literature().defining.get(spec.use, {}).items():
            # A suite's own numbers may be of any setting, but not of a method that is switched off.
            found = spec.options.get(option)
            if found not in (*used, None) and (found == 0 or (used and not is_own)):
                theirs = " or ".join(map(option_text, used)) or "above 0"
                yield Difference(option.replace("_", " "), option_text(found), theirs)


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
    yield from _common_differences(draws, value, is_own)
    if cell.label_space != "shared" and not is_own:
        yield Difference("label space", cell.label_space, "shared")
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
