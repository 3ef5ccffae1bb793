"""Time and memory by stage."""

from collections.abc import Callable
from typing import NamedTuple

from otdabench.report.boards import Board, Item
from otdabench.report.document import NOTHING, Column, Row, Table, TableCell
from otdabench.report.series import INCOMPLETE, Machine, mark_of, with_legend
from otdabench.report.text import significant
from otdabench.results.records import Record, Stage
from otdabench_plugins.reports.times import Runs, timed_by_machine, typical

_SHARED_STAGES = ("train", "features")
_STAGE_ORDER = ("generate", "solve", "fit", "classify")
_MIB = 2**20


class Unit(NamedTuple):
    name: str
    per_second: int
    decimals: int

    def write(self, seconds: float) -> str:
        return f"{seconds * self.per_second:,.{self.decimals}f}"


def timing_tables(board: Board) -> list[Table]:
    return [_table(board, machine, timed) for machine, timed in timed_by_machine(board).items()]


def _table(board: Board, machine: Machine, timed: dict[tuple[Item, Item], list[Record]]) -> Table:
    records = [record for draws in timed.values() for record in draws]
    tasks = [task for task in board.tasks if any((m, task) in timed for m in board.methods)]
    own = {name for record in records for name in record.stages}.difference(_SHARED_STAGES)
    stages = [name for name in _STAGE_ORDER if name in own] + sorted(own.difference(_STAGE_ORDER))
    slowest = max(record.seconds or 0 for record in records)
    unit = Unit("ms", 1000, 1) if slowest < 100 else Unit("s", 1, 3)
    # A suite that asks for repeats is about time, so it gets each task and each stage's memory.
    detailed = machine.repeats > 1
    peaks = {f"{name.capitalize()} MiB": [name] for name in stages} if detailed else {}
    peaks = peaks or {"Peak MiB": stages}
    peaks = {title: names for title, names in peaks.items() if _peak(records, names) is not NOTHING}
    shows_devices = _devices(records, stages) != board.setting.device

    def row(method: Item, over: list[Item], group: str) -> list[Row]:
        runs = [timed[method, task] for task in over if (method, task) in timed]
        if not runs:
            return []
        flat = [record for draws in runs for record in draws]
        total = typical(runs, lambda record: record.seconds) or 0.0
        whole = len(runs) == len(over) and all(board.at(method, t).complete for t in over)
        cells = [
            TableCell(method.label),
            *([TableCell(_devices(flat, stages))] if shows_devices else []),
            *(_stage_time(runs, name, unit) for name in stages),
            TableCell(unit.write(total), total, mark=mark_of(flat) + ("" if whole else INCOMPLETE)),
            *(_peak(flat, names) for names in peaks.values()),
        ]
        return [Row(cells, group)]

    if detailed:
        rows = [r for task in tasks for m in board.methods for r in row(m, [task], task.label)]
        how = f"Median ± interquartile range of {machine.repeats} repeats; median over the draws."
    else:
        rows = [r for method in board.methods for r in row(method, tasks, method.entry.group)]
        how = "One run a cell: the median over the draws, averaged over the tasks."
    columns = [
        Column("Method", numeric=False),
        *([Column("Device", numeric=False)] if shows_devices else []),
        *(Column(f"{name.capitalize()} {unit.name}") for name in [*stages, "total"]),
        *map(Column, peaks),
    ]
    notes = [f"On {machine}.", how]
    if peaks:
        notes.append("MiB: the most that a stage took beyond what the process already held.")
    notes += _shared_note(list(timed.values()))
    return with_legend(Table(f"Time: {board.title}", columns, rows, notes))


def _of_stage(name: str, read: Callable[[Stage], float | None]) -> Callable[[Record], float | None]:
    return lambda record: read(record.stages[name]) if name in record.stages else None


def _stage_time(runs: Runs, name: str, unit: Unit) -> TableCell:
    seconds = typical(runs, _of_stage(name, lambda stage: stage.seconds))
    if seconds is None:
        return NOTHING
    spread = typical(runs, _of_stage(name, lambda stage: stage.spread))
    return TableCell(unit.write(seconds), seconds, "" if spread is None else unit.write(spread))


def _peak(records: list[Record], names: list[str]) -> TableCell:
    stages = (record.stages.get(name) for record in records for name in names)
    peaks = [stage.peak_bytes for stage in stages if stage and stage.peak_bytes is not None]
    return TableCell(f"{max(peaks) / _MIB:,.1f}", max(peaks)) if peaks else NOTHING


def _devices(records: list[Record], names: list[str]) -> str:
    """The cell's device, and each stage that ran elsewhere."""
    device = records[0].identity.device
    elsewhere = {
        f"{name} on {stage.device}": None
        for name in names
        for record in records
        if (stage := record.stages.get(name)) and stage.device.partition(":")[0] != device
    }
    return ", ".join([device, *elsewhere])


def _shared_note(runs: Runs) -> list[str]:
    times = {n: typical(runs, _of_stage(n, lambda stage: stage.seconds)) for n in _SHARED_STAGES}
    shared = [f"{name} {significant(seconds)} s" for name, seconds in times.items() if seconds]
    return [f"Shared by all methods, and not in the total: {', '.join(shared)}."] if shared else []
