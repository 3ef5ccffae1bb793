"""What a reader must know beside the tables: data, failures, warnings and provenance."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from otdabench.report.document import Notes
from otdabench.report.text import counted, listed, one_line, task_name
from otdabench.results.loading import Result, Results

_MAX_LINES = 12
_LONGEST_MESSAGE = 300
_NUMBER = re.compile(r"\d+([.,]\d+)*(e[-+]?\d+)?")
_TROUBLE = {
    "failed": "Failed",
    "timeout": "Timed out",
    "missing": "Missing",
    "outdated": "Outdated",
    "unconverged": "Unconverged",
    "skipped": "Skipped",
}


def caveats(results: Results) -> list[Notes]:
    """How the data differs from the official sets, and what did not go as planned."""
    records = [cell.record for cell in results.cells if cell.record]
    data = sorted({note for record in records for note in record.data_notes})
    lines = [f"Data: {note}" for note in data]
    for status, heading in _TROUBLE.items():
        cells = [cell for cell in results.cells if cell.status == status]
        lines += _summarise(heading, cells, _reasons)
    lines += _summarise("Rerun without a score", results.cells, _failed_reruns)
    lines += _summarise("Warning", results.cells, lambda c: c.record.warnings if c.record else [])
    return [Notes("Notes", lines)] if lines else []


def provenance(results: Results) -> list[Notes]:
    """The machines and libraries that gave the results, and the commands that give them again."""
    machines: dict[tuple[str, int, tuple[tuple[str, str], ...]], list[str]] = defaultdict(list)
    for cell in results.cells:
        if cell.record:
            made = cell.record.provenance
            machine = (made.hardware, made.threads, tuple(sorted(made.versions.items())))
            machines[machine].append(made.finished[:10])
    lines = [
        f"{counted(len(days), 'cell')} on {hardware}, {counted(threads, 'thread')}, "
        f"{' to '.join(sorted({min(days), max(days)}))}: "
        + ", ".join(f"{library} {version}" for library, version in versions)
        for (hardware, threads, versions), days in sorted(machines.items())
    ]
    commands = sorted(set(results.commands.values()))
    return [Notes("Provenance", lines, commands)] if lines or commands else []


def _reasons(cell: Result) -> list[str]:
    if cell.record is None:
        return ["not run yet"]
    return [cell.outdated or cell.record.reason or ""]


def _failed_reruns(cell: Result) -> list[str]:
    if (rerun := cell.failed_rerun) is None:
        return []
    outcome = ": ".join(filter(None, [_TROUBLE[rerun.status].lower(), rerun.reason]))
    return [f"the earlier score stands; {outcome}"]


def _summarise(
    heading: str, cells: Iterable[Result], messages: Callable[[Result], Iterable[str]]
) -> list[str]:
    """A line for each kind of message. Those that differ only in their numbers are one kind."""
    kinds: dict[str, list[tuple[str, Result]]] = defaultdict(list)
    for cell in cells:
        for kind, message in {_NUMBER.sub("", text): text for text in messages(cell)}.items():
            kinds[kind].append((message, cell))
    lines = []
    for pairs in list(kinds.values())[:_MAX_LINES]:
        message, found = pairs[0][0], [cell for _, cell in pairs]
        methods = listed(cell.entry.method for cell in found)
        tasks = listed(task_name(cell.entry.identity) for cell in found)
        text = one_line(message)
        if len(text) > _LONGEST_MESSAGE:
            text = text[:_LONGEST_MESSAGE] + "…"
        where = f"{heading}, {counted(len(found), 'cell')} ({methods}; {tasks})"
        if any(other != message for other, _ in pairs):
            where += ", with other numbers in some"
        lines.append(f"{where}: {text}" if text else where)
    if len(kinds) > _MAX_LINES:
        lines.append(f"{heading}: {len(kinds) - _MAX_LINES} more kinds, which the CSV lists")
    return lines
