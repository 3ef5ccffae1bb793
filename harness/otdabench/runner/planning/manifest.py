"""Telling an output folder's manifest which cells a suite now has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from otdabench.results.records import Entry, SuiteRun
from otdabench.results.store import Store, Suites
from otdabench.runner.request import Request
from otdabench.suite.cells import Cell, Suite


def announce(
    store: Store, suite: Suite, asked: Sequence[Cell], request: Request, digests: Mapping[str, str]
) -> None:
    """List the cells asked for. A narrowed run keeps the others that were listed before."""

    def with_suite(suites: Suites) -> Suites:
        listed = list(asked)
        if request.is_narrowed and suite.name in suites:
            listed = _with_earlier(asked, suites[suite.name].entries, suite)
        run = SuiteRun(
            command=request.command(narrowed=len(listed) == len(asked)),
            entries=[cell.entry for cell in listed],
            published=suite.published,
        )
        return suites | {suite.name: run}

    store.update_manifest(digests, with_suite)


def _with_earlier(asked: Sequence[Cell], earlier: Sequence[Entry], suite: Suite) -> list[Cell]:
    """Add the earlier cells that the suite still has, on any seed and device, in its order."""

    def pattern(entry: Entry) -> str:
        return entry.identity.model_dump_json(exclude={"seed", "device"})

    cells = {cell.key: cell for cell in asked}
    if not (others := [entry for entry in earlier if entry.key not in cells]):
        return list(asked)
    one_draw = replace(suite, seeds=suite.seeds[:1], devices=suite.devices[:1]).cells()
    patterns = {pattern(cell.entry): cell for cell in one_draw}
    for entry in others:
        if like := patterns.get(pattern(entry)):
            cells[entry.key] = replace(like, seed=entry.identity.seed, device=entry.identity.device)
    places = {each: place for place, each in enumerate(patterns)}
    return sorted(cells.values(), key=lambda cell: (cell.seed, places[pattern(cell.entry)]))
