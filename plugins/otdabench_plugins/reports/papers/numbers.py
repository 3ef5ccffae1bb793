"""Measured accuracy beside published accuracy."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable

from otdabench.report.document import NOTHING, Block, Column, Notes, Row, Table, TableCell, grouped
from otdabench.report.series import OUTDATED, with_legend
from otdabench.report.statistics import LEVEL
from otdabench.report.text import counted, listed, signed
from otdabench_plugins.reports.papers.field import FieldValue
from otdabench_plugins.reports.papers.literature import literature
from otdabench_plugins.reports.papers.matching import (
    MARGIN,
    NOT_COMPARABLE,
    UNDECIDED,
    Match,
    closest,
)


def published_blocks(matches: list[Match]) -> list[Block]:
    if not matches:
        advice = "A suite can name its own file of published numbers under the key published."
        return [Notes("Published numbers", [f"None is for these tasks and methods. {advice}"])]
    shown = closest(matches)
    groups = _without_repeats(_by_title(shown))
    tables = [_table(title, groups[title]) for title in sorted(groups)]
    left_out = [
        f"{title}, {counted(len(found), 'result')} "
        f"({listed(match.method.label for match in found)}): {_not_comparable(found)}."
        for title, found in sorted(_by_title(m for m in matches if m not in shown).items())
    ]
    cited = sorted({match.published.paper for match in matches} & literature().papers.keys())
    citations = [f"{name}: {literature().papers[name].citation}" for name in cited]
    field = (match.published for match in matches)
    places = {(value.paper, value.where) for value in field if isinstance(value, FieldValue)}
    citations += [
        f"{literature().field.citation(name)} See {where}." for name, where in sorted(places)
    ]
    lists = [
        Notes("Left out, since a closer run stands beside the number", left_out),
        Notes("Papers", citations),
    ]
    return [*tables, *(each for each in lists if each.lines)]


def _by_title(matches: Iterable[Match]) -> dict[str, list[Match]]:
    groups = defaultdict(list)
    for match in matches:
        groups[f"{match.published.reference.table} against {match.board.title}"].append(match)
    return groups


def _without_repeats(groups: dict[str, list[Match]]) -> dict[str, list[Match]]:
    """A method that takes no labels scores alike at any shots, which needs no second table."""
    seen: set[Hashable] = set()
    kept = {}
    for title, matches in sorted(groups.items(), key=lambda group: -len(group[1])):
        rows = {
            (m.board.backbone, m.method, m.task, m.published, m.draws.shown(), *m.differences)
            for m in matches
        }
        if not rows <= seen:
            kept[title] = matches
        seen |= rows
    return kept


def _not_comparable(matches: list[Match]) -> str:
    kinds = dict.fromkeys(each.what for match in matches for each in match.differences)
    return f"{NOT_COMPARABLE}: {', '.join(kinds)}"


def _table(title: str, matches: list[Match]) -> Table:
    rows = grouped(map(_row, matches), lambda row: row.group)
    verdicts = [match.verdict for match in matches]
    tally = ", ".join(f"{verdicts.count(word)} {word}" for word in sorted(set(verdicts)))
    notes = [f"Of {counted(len(matches), 'number')}: {tally}."]
    if set(verdicts) - {NOT_COMPARABLE, "incomplete", "outdated"}:
        notes.append(
            f"Matches: within {MARGIN:g} points, where our mean's {1 - LEVEL:.0%} interval reaches "
            "no further. Undecided: within a wider interval."
        )
    if (metric := matches[0].draws.metric).name != "accuracy":
        notes.append(f"Both are {metric.name}.")
    if causes := listed(cause for match in matches for cause in match.draws.outdated):
        notes.append(f"{OUTDATED} Outdated: {causes}.")
    details: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for what, ours, theirs in (each for match in matches for each in match.differences):
        details[what, theirs][ours] = None
    notes += [
        f"{what.capitalize()}: {'; '.join(ours)}{f', not {theirs}' if theirs else ''}."
        for (what, theirs), ours in details.items()
    ]
    columns = [
        Column("Method", numeric=False),
        *map(Column, ("Measured", "Published", "Difference")),
        Column("Verdict", numeric=False),
    ]
    return with_legend(Table(title, columns, rows, notes))


def _row(match: Match) -> Row:
    published, verdict = match.published.accuracy, match.verdict
    if verdict == NOT_COMPARABLE:
        verdict = _not_comparable([match])
    gap = match.draws.mean - published if match.draws.scores else None
    if verdict == UNDECIDED:
        verdict += f": ±{match.reach:.1f}" if math.isfinite(match.reach) else ": one draw"
    cells = [
        TableCell(match.method.label),
        match.draws.shown(),
        TableCell(f"{published:.1f}", published),
        NOTHING if gap is None else TableCell(signed(gap), gap),
        TableCell(verdict),
    ]
    return Row(cells, match.task.label)
