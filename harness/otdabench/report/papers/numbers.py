"""Measured accuracy beside published accuracy."""

from collections import defaultdict

from otdabench.report.document import NOTHING, Block, Cell, Column, Remarks, Row, Table, gathered
from otdabench.report.draws import with_legend
from otdabench.report.literature import literature
from otdabench.report.papers.matching import MARGIN, NOT_COMPARABLE, Match
from otdabench.report.statistics import LEVEL, ROUNDING, half_interval
from otdabench.report.wording import counted, signed


def published_blocks(matches: list[Match]) -> list[Block]:
    if not matches:
        advice = "A suite can name its own file of published numbers under the key published."
        return [Remarks("Published numbers", [f"None is for these tasks and methods. {advice}"])]
    grouped: dict[tuple[str, str], list[Match]] = defaultdict(list)
    for match in matches:
        grouped[match.published.reference.table, match.board.title].append(match)
    tables = [_table(f"{key[0]} against {key[1]}", grouped[key]) for key in sorted(grouped)]
    cited = sorted({match.published.paper for match in matches} & literature().papers.keys())
    citations = [f"{name}: {literature().papers[name].citation}" for name in cited]
    return [*tables, *([Remarks("Papers", citations)] if citations else [])]


def _table(title: str, matches: list[Match]) -> Table:
    rows = gathered(map(_row, matches), lambda row: row.group)
    verdicts = [match.verdict for match in matches]
    tally = ", ".join(f"{verdicts.count(word)} {word}" for word in sorted(set(verdicts)))
    notes = [f"Of {counted(len(matches), 'number')}: {tally}."]
    if set(verdicts) - {NOT_COMPARABLE, "incomplete"}:
        notes.append(
            f"Matches: within {MARGIN:g} points, or within our mean's {1 - LEVEL:.0%} interval."
        )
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
        verdict += f": {', '.join(dict.fromkeys(what for what, _, _ in match.differences))}"
    gap = match.draws.mean - published if match.draws.scores else None
    if verdict == "matches" and gap and abs(gap) > MARGIN + ROUNDING:
        verdict += f", within ±{half_interval(match.draws.scores.values()):.1f}"
    cells = [
        Cell(match.method.label),
        match.draws.shown(),
        Cell(f"{published:.1f}", published),
        NOTHING if gap is None else Cell(signed(gap), gap),
        Cell(verdict),
    ]
    return Row(cells, match.task.label)
