"""The gate of a CI run: has anything that worked become worse?"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from statistics import median

from otdabench.errors import InputError
from otdabench.registry import Registry
from otdabench.report.api import Metric
from otdabench.report.boards import ALL_PARTS, Place, arrange, options_of, place_of, plugin_names
from otdabench.report.changes import Change, beyond_noise
from otdabench.report.document import NOTHING, Column, Document, Notes, Row, Table, TableCell
from otdabench.report.report import plugin_of
from otdabench.report.series import Machine, Series, oriented, with_legend
from otdabench.report.statistics import LEVEL, ROUNDING
from otdabench.report.text import (
    Options,
    counted,
    differing,
    listed,
    option_text,
    signed,
    significant,
)
from otdabench.results.loading import Result, Results
from otdabench.results.records import Entry

# A fall beyond the tolerance is put down to noise only with this many draws a side, and only up to
# this many times the metric's margin, which makes 5 points of accuracy.
_MIN_DRAWS = 3
_MAX_NOISE_MARGINS = 2.5
_MIN_SLOWDOWN_SECONDS = 0.01
_VERSION_LENGTH = 8
_UNDECIDED = "undecided"


@dataclass(frozen=True)
class TitledSeries:
    """A series, with the names of its table, row and column."""

    board: str
    method: str
    task: str
    series: Series


@dataclass(frozen=True, eq=False)
class Check:
    """A stored result, the same one now, and what was found between them."""

    before: TitledSeries
    after: Series
    faults: list[str]
    comments: list[str] = field(default_factory=list)

    @property
    def change(self) -> Change | None:
        if not self.after.scores:
            return None
        return Change(*(oriented(s.scores, s.metric) for s in (self.before.series, self.after)))


@dataclass(frozen=True)
class Verdict:
    passed: bool
    document: Document


def gate(
    new: Results,
    old: Results,
    tolerance: float = 1.0,
    max_slowdown: float | None = None,
    metric: str | None = None,
    registry: Registry | None = None,
) -> Verdict:
    """Hold `new` against `old`. `tolerance` is in points, and `max_slowdown` a factor."""
    scorer = plugin_of(registry or Registry(reports_only=True), Metric, metric or new.metric)
    new, old = new.aligned_with(old)
    current = _by_place((replace(c, record=c.failed_rerun or c.record) for c in new.cells), scorer)
    stored = {place: n for place, n in _by_place(old.cells, scorer).items() if n.series.scores}
    if not stored:
        if any(cell.has_score for cell in old.cells):
            raise InputError(
                f"the results to compare against have no {scorer.name}: it does not apply to "
                "them, or their predictions were not kept"
            )
        raise InputError("the results to compare against have no scored cell; run their suite")
    added = [each for place, each in current.items() if place not in stored]
    checks = [
        Check(before, current[place].series, list(_lost(before.series, current[place].series)))
        if place in current
        else _replaced(before, added)
        for place, before in stored.items()
    ]

    lines = _check_scores(checks, tolerance, scorer) + _what_differs(checks)
    if max_slowdown is not None:
        lines += _check_time(checks, max_slowdown)
    if causes := listed(cell.outdated for cell in new.cells if cell.outdated):
        lines.append(f"Some new results are themselves outdated, and were not run again: {causes}.")
    compared = {id(check.after) for check in checks}
    if fresh := listed(f"{n.method} on {n.task}" for n in added if id(n.series) not in compared):
        lines.append(f"New, and not gated: {fresh}.")

    undecided = [c for c in checks if len(c.faults) == 1 and c.faults[0].startswith(_UNDECIDED)]
    if undecided:
        lines.append(
            "To decide the undecided, run both sides on the same seeds, and on more of them."
        )
    failed = [check for check in checks if check.faults and check not in undecided]
    others = [check for check in checks if check.comments and not check.faults]
    counts = [counted(len(failed), "regression")] if failed else []
    counts += [f"{len(undecided):,} {_UNDECIDED}"] if undecided else []
    title = f"Gate failed: {', '.join(counts)}" if counts else "Gate passed"
    groups = {"Regressions": failed, "Undecided": undecided, "Other changes": others}
    tables = [table for heading, found in groups.items() for table in _tables(heading, found)]
    return Verdict(not counts, Document(title, [Notes("Summary", lines), *tables]))


def _by_place(cells: Iterable[Result], metric: Metric) -> dict[Place, TitledSeries]:
    """Outdated scores are compared like any others, since that shows what a version changed."""
    found: dict[Place, TitledSeries] = {}
    for board in arrange((replace(cell, outdated=None) for cell in cells), metric):
        for (method, task), series in board.series.items():
            each = TitledSeries(board.title, method.label, task.label, series)
            found.setdefault(place_of(series.entry.identity), each)
    return found


def _check_scores(checks: list[Check], tolerance: float, metric: Metric) -> list[str]:
    """Add findings to `checks`, and return lines for the summary."""
    changes = {n: change for n, check in enumerate(checks) if (change := check.change)}
    real, limit = beyond_noise(changes), _MAX_NOISE_MARGINS * metric.margin
    worse, better = ("fell", "higher") if metric.higher_is_better else ("rose", "lower")
    for n, change in changes.items():
        check, fall = checks[n], change.fall
        if abs(fall.mean) <= tolerance + ROUNDING:
            continue
        if fall.mean < 0:
            check.comments.append(better)
        elif n in real:
            check.faults.append(f"{metric.name} {worse}")
        elif (draws := min(map(len, change.sides))) < _MIN_DRAWS:
            check.faults.append(f"{_UNDECIDED}: only {counted(draws, 'draw')}")
        elif fall.mean > limit:
            check.faults.append(f"{_UNDECIDED}: too noisy to test")
        else:
            at_most = fall.mean + fall.reach(LEVEL)
            check.comments.append(f"within seed noise, at most {at_most:.{metric.decimals}f} worse")
    return [
        f"Compared {metric.name} for {counted(len(checks), 'result')}, each a method on a task. "
        f"One that is worse by more than the tolerance of {tolerance:g} fails, unless it is "
        f"by at most {limit:g} and {_MIN_DRAWS} or more draws put that down to seed noise."
    ]


def _what_differs(checks: list[Check]) -> list[str]:
    """Lines on the versions and the source models that changed."""
    versions: dict[str, None] = {}
    retrained = 0
    for check in checks:
        before, after = (list(s.records.values()) for s in (check.before.series, check.after))
        old, new = ({item for r in side for item in r.versions.items()} for side in (before, after))
        for name, was in sorted(old - new):
            for now in sorted(version for other, version in new if other == name):
                versions[f"{name} {was[:_VERSION_LENGTH]} → {now[:_VERSION_LENGTH]}"] = None
        had, has = ({record.source_model for record in side} for side in (before, after))
        retrained += not (had <= has or has <= had)
    lines = [f"Versions changed: {listed(versions, most=12)}."] if versions else []
    if retrained:
        lines.append(
            f"The source model differs for {retrained:,} of them, as it does on other hardware. "
            "That moves all its draws alike, so the tolerance or `source_seeds` must cover it."
        )
    return lines


def _check_time(checks: list[Check], factor: float) -> list[str]:
    changes = {
        n: speed for n, c in enumerate(checks) if (speed := _speed(c.before.series, c.after))
    }
    # A single draw has no noise to measure, so it is held to the factor alone.
    for n in beyond_noise(changes) | {n for n, c in changes.items() if not c.fall.freedom}:
        before, after = (math.exp(-median(side.values())) for side in changes[n].sides)
        if after > max(before * factor, before + _MIN_SLOWDOWN_SECONDS):
            checks[n].faults.append(f"{significant(after / before)}× slower")
    lines = [f"Time may grow {factor:g}×. It was compared for {counted(len(changes), 'result')}."]
    if len(changes) < sum(bool(check.after.scores) for check in checks):
        lines.append("Time was not gated where hardware, threads or repeats differ.")
    return lines


def _lost(before: Series, after: Series) -> Iterator[str]:
    """Cells that had a score and now have none, or that no longer converge."""
    old, new = ({draw: c.status for draw, c in each.cells.items()} for each in (before, after))
    # Fewer of the same draws are lost cells. Other seeds are a rerun, and stand in for the old.
    if new.keys() < old.keys():
        new |= {draw: "missing" for draw in before.scores if draw not in new}
    lost = []
    for draw, status in new.items():
        if draw in old:
            is_lost = draw in before.first_alike and status not in ("ok", old[draw])
        elif status == "unconverged":  # One hard draw among new ones is seed noise.
            is_lost = status not in old.values() and "ok" not in new.values()
        else:
            is_lost = status != "ok" and not (status in old.values() and after.scores)
        if is_lost:
            lost.append(status)
    for status in sorted(set(lost)):
        yield f"{lost.count(status)} of {len(new)} {status}"
    if unscored := len(after.records) - len(after.scores):
        yield f"{unscored} of {len(new)} without {after.metric.name}"


def _replaced(before: TitledSeries, added: list[TitledSeries]) -> Check:
    """A result that is gone, beside the new one of the same plugins that is set up most like it."""

    def plugins(entry: Entry) -> tuple[object, ...]:
        cell = entry.identity
        return plugin_names(cell), cell.backbone.use, cell.source, cell.target, cell.shots

    def settings(entry: Entry) -> Options:
        cell = entry.identity
        protocol = cell.model_dump(include={"evaluation", "device", "label_space"})
        return options_of(cell, ALL_PARTS) | protocol

    lost = before.series.entry
    was = settings(lost)
    alike = [each.series for each in added if plugins(each.series.entry) == plugins(lost)]
    if not alike:
        return Check(before, Series(before.series.metric), ["missing"])
    after = min(alike, key=lambda series: len(differing([was, settings(series.entry)])))
    now = settings(after.entry)
    changed = listed(
        f"{name} ({option_text(was.get(name))} → {option_text(now.get(name))})"
        for name in differing([was, now])
    )
    return Check(before, after, [f"missing; now run with another {changed}"])


def _speed(before: Series, after: Series) -> Change | None:
    """Minus the logarithm of the time, on the first machine that both runs used."""
    machines = [{Machine.of(r) for r in series.records.values()} for series in (before, after)]
    if not (shared := machines[0] & machines[1]):
        return None
    machine = min(shared)
    old, new = (
        series.measure(
            lambda r: -math.log(r.seconds) if r.seconds and Machine.of(r) == machine else None
        )
        for series in (before, after)
    )
    return Change(old, new) if old and new else None


def _tables(title: str, checks: list[Check]) -> list[Table]:
    rows: dict[str, list[Row]] = defaultdict(list)
    for check in checks:
        before, metric, difference = check.before, check.after.metric, NOTHING
        if change := check.change:
            rise = -change.fall.mean if metric.higher_is_better else change.fall.mean
            difference = TableCell(signed(rise, metric.decimals), rise)
        cells = [
            *map(TableCell, (before.method, before.task)),
            *(series.shown() for series in (before.series, check.after)),
            difference,
            TableCell(", ".join(check.faults or check.comments)),
        ]
        rows[before.board].append(Row(cells))
    columns = [
        *(Column(name, numeric=False) for name in ("Method", "Task")),
        *map(Column, ("Before", "After", "Change")),
        Column("Finding", numeric=False),
    ]
    return [with_legend(Table(f"{title}: {board}", columns, rows[board])) for board in rows]
