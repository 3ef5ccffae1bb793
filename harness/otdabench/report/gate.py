"""The gate of a CI run: has anything that worked become worse?"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

from otdabench.errors import InputError
from otdabench.report.boards import (
    ALL_PARTS,
    Place,
    arrange,
    options_of,
    place_of,
)
from otdabench.report.changes import Change, beyond_noise
from otdabench.report.document import NOTHING, Column, Document, Notes, Row, Table, TableCell
from otdabench.report.series import Machine, Series, with_legend
from otdabench.report.statistics import ROUNDING
from otdabench.report.text import Options, counted, differing, listed, signed, significant
from otdabench.results.loading import Results
from otdabench.results.records import Entry

_LEAST_SLOWDOWN_SECONDS = 0.01


@dataclass(frozen=True)
class Placed:
    """One method on one task."""

    board: str
    method: str
    task: str
    draws: Series


@dataclass(frozen=True)
class Check:
    """A stored result, the same one now, and what was found between them."""

    before: Placed
    after: Series
    faults: list[str]
    remarks: list[str] = field(default_factory=list)

    @property
    def accuracy(self) -> Change | None:
        return Change(self.before.draws.scores, self.after.scores) if self.after.scores else None


@dataclass(frozen=True)
class Verdict:
    passed: bool
    document: Document


def gate(
    new: Results, old: Results, tolerance: float = 1.0, max_slowdown: float | None = None
) -> Verdict:
    """Hold `new` against `old`. `tolerance` is in points, and `max_slowdown` a factor."""
    current = _series(new)
    stored = {place: series for place, series in _series(old).items() if series.draws.scores}
    if not stored:
        raise InputError("the results to compare against have no scored cell; run their suite")
    added = [series for place, series in current.items() if place not in stored]
    checks = []
    for place, before in stored.items():
        after = current[place].draws if place in current else Series()
        checks.append(Check(before, after, list(_lost_cells(before, after, added))))

    lines = _check_accuracy(checks, tolerance)
    if max_slowdown is not None:
        lines += _check_time(checks, max_slowdown)
    if added:
        lines.append(f"New, and not gated: {listed(f'{s.method} on {s.task}' for s in added)}.")
    failed = [check for check in checks if check.faults]
    others = [check for check in checks if check.remarks and not check.faults]
    title = f"Gate failed: {counted(len(failed), 'regression')}" if failed else "Gate passed"
    tables = [*_tables("Regressions", failed), *_tables("Other changes", others)]
    return Verdict(not failed, Document(title, [Notes("Summary", lines), *tables]))


def _check_accuracy(checks: list[Check], tolerance: float) -> list[str]:
    """Add findings to `checks`, and return lines for the summary."""
    changes = {n: change for n, check in enumerate(checks) if (change := check.accuracy)}
    real = beyond_noise(changes)
    for n, change in changes.items():
        if abs(change.fall) <= tolerance + ROUNDING:
            continue
        if n in real:
            checks[n].faults.append("accuracy fell")
        else:
            checks[n].remarks.append("within seed noise" if change.fall > 0 else "higher")
    lines = [
        f"Compared {counted(len(checks), 'result')}, each a method on a task. A fall fails if it "
        f"is beyond seed noise and beyond the tolerance of {tolerance:g}."
    ]
    weights = ((_weights(check.before.draws), _weights(check.after)) for check in checks)
    if retrained := sum(bool(after) and before != after for before, after in weights):
        lines.append(
            f"The source model differs for {retrained:,} of them, as it does on other hardware. "
            "That moves all draws alike, so the tolerance must cover it."
        )
    return lines


def _check_time(checks: list[Check], factor: float) -> list[str]:
    changes = {n: found for n, c in enumerate(checks) if (found := _speed(c.before.draws, c.after))}
    for n in beyond_noise(changes):
        before, after = (math.exp(-median(side)) for side in changes[n].sides)
        if after > max(before * factor, before + _LEAST_SLOWDOWN_SECONDS):
            checks[n].faults.append(f"{significant(after / before)}× slower")
    lines = [f"Time may grow {factor:g}×. It was compared for {counted(len(changes), 'result')}."]
    if len(changes) < sum(bool(check.after.scores) for check in checks):
        lines.append("Time was not gated where hardware, threads or repeats differ.")
    return lines


def _series(results: Results) -> dict[Place, Placed]:
    found: dict[Place, Placed] = {}
    for board in arrange(results.cells):
        for (method, task), draws in board.series.items():
            series = Placed(board.title, method.label, task.label, draws)
            found.setdefault(place_of(series.draws.entry.identity), series)
    return found


def _lost_cells(before: Placed, after: Series, added: list[Placed]) -> Iterator[str]:
    """Cells that had a score and now have none, or that no longer converge."""
    old = {seed: cell.status for seed, cell in before.draws.cells.items()}
    new = {seed: cell.status for seed, cell in after.cells.items()}
    if not new:
        yield "missing" + _what_replaced(before.draws.entry, added)
        return
    # Fewer of the same seeds are lost cells. Other seeds are a rerun, and stand in for the old.
    if new.keys() < old.keys():
        new |= {seed: "missing" for seed in before.draws.scores if seed not in new}
    lost = []
    for seed, status in new.items():
        if seed in old:
            is_lost = seed in before.draws.scores and status not in ("ok", old[seed])
        elif status == "unconverged":  # One hard draw among new ones is seed noise.
            is_lost = status not in old.values() and "ok" not in new.values()
        else:
            is_lost = status != "ok" and not (status in old.values() and after.scores)
        if is_lost:
            lost.append(status)
    for status in sorted(set(lost)):
        yield f"{lost.count(status)} of {len(new)} {status}"


def _what_replaced(lost: Entry, added: list[Placed]) -> str:
    def names(entry: Entry) -> tuple[object, ...]:
        cell = entry.identity
        return entry.method, entry.backbone, cell.source, cell.target, cell.shots

    def settings(entry: Entry) -> Options:
        cell = entry.identity
        options = options_of(cell, ALL_PARTS)
        return {**options, "evaluation": cell.evaluation, "device": cell.device}

    for entry in (series.draws.entry for series in added):
        if names(entry) == names(lost):
            return f"; now run with another {listed(differing(map(settings, (lost, entry))))}"
    return ""


def _weights(draws: Series) -> set[str]:
    parts = (part for record in draws.records.values() for part in record.fingerprint.items())
    return {value for name, value in parts if name.startswith("weights:")}


def _speed(before: Series, after: Series) -> Change | None:
    """Minus the logarithm of the time, on the first machine that both runs used."""
    machines = [{Machine.of(r) for r in draws.records.values()} for draws in (before, after)]
    if not (shared := machines[0] & machines[1]):
        return None
    machine = min(shared)
    old, new = (
        draws.measure(
            lambda r: -math.log(r.seconds) if r.seconds and Machine.of(r) == machine else None
        )
        for draws in (before, after)
    )
    return Change(old, new) if old and new else None


def _tables(title: str, checks: list[Check]) -> list[Table]:
    rows: dict[str, list[Row]] = defaultdict(list)
    for check in checks:
        before, change = check.before, check.accuracy
        cells = [
            *map(TableCell, (before.method, before.task)),
            *(draws.shown() for draws in (before.draws, check.after)),
            TableCell(signed(-change.fall), -change.fall) if change else NOTHING,
            TableCell(", ".join(check.faults or check.remarks)),
        ]
        rows[before.board].append(Row(cells))
    columns = [
        *(Column(name, numeric=False) for name in ("Method", "Task")),
        *map(Column, ("Before", "After", "Change")),
        Column("Finding", numeric=False),
    ]
    return [with_legend(Table(f"{title}: {board}", columns, rows[board])) for board in rows]
