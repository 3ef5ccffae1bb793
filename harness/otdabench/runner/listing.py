"""Telling an output folder's manifest which cells a suite now has."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from otdabench.hashing import digest
from otdabench.results.defaults import completed, first_seen
from otdabench.results.records import Defaults, Entry, Identity, Manifest, SuiteRun
from otdabench.results.store import Store, Suites
from otdabench.runner.options import RunOptions
from otdabench.runner.plan import Plan
from otdabench.suite.cells import Cell, Suite

_log = logging.getLogger("otdabench")


def list_cells(plan: Plan, suite: Suite, asked: Sequence[Cell], options: RunOptions) -> None:
    """List the cells asked for. A run that narrows or adds to its suite keeps the earlier ones."""
    store = Store(plan.output)
    defaults = first_seen([(store.manifest() or Manifest()).defaults, suite.defaults])
    origin = _origin(suite, plan.output)

    def with_suite(suites: Suites) -> Suites:
        name = _own_name(suites, suite.name, origin)
        if not options.force:
            _refuse_other_data(
                plan, asked, [s for s in suites.values() if _is_elsewhere(s.origin, origin)]
            )
        earlier = suites[name].entries if name in suites else []
        entries = [plan.entry(cell) for cell in asked]
        if not options.is_whole_suite:
            entries = _with_earlier(entries, earlier, suite, defaults)
        run = SuiteRun(
            command=options.command(narrowed=len(entries) == len(asked)),
            origin=origin,
            entries=entries,
            published=suite.published,
            metric=suite.metric,
            tables=list(suite.tables),
        )
        suites = suites | {name: run}
        _tell_of_departures(store, earlier, suites)
        return suites

    store.update_manifest(suite.defaults, with_suite)


def _origin(suite: Suite, output: Path) -> str:
    """Digests of the file's name, and of its folder both whole and as seen from the output.

    Either of the two tells the folder, so that the results or the whole project may move.
    """
    if suite.file is None:
        return f"{digest(suite.name)} - -"
    folder = suite.file.parent
    places = (suite.file.name, folder, os.path.relpath(folder, output.resolve()))
    return " ".join(digest(str(place)) for place in places)


def _is_elsewhere(first: str, second: str) -> bool:
    """Whether two suites are in different folders. Format 1 does not say."""
    return bool(first) and set(first.split()[1:]).isdisjoint(second.split()[1:])


def _refuse_other_data(plan: Plan, asked: Sequence[Cell], others: Sequence[SuiteRun]) -> None:
    """One path in two folders' suites may name different files, under one identity."""
    theirs, store = {entry.key for run in others for entry in run.entries}, Store(plan.output)
    for cell in asked:
        has_paths = theirs and any(each.paths for each in (*cell.task.domains, *cell.choices))
        if has_paths and (key := plan.file_key(cell)) in theirs:
            stored = record.versions if (record := store.record(key)) and record.has_score else {}
            for name, version in plan.dependencies(cell).versions.items():
                if name.endswith((" data", " files")) and stored.get(name, version) != version:
                    raise cell.task.error(
                        f"{plan.output} holds these cells for another folder's suite, with other "
                        f"{name}: give this one its own --output, or --force to replace them"
                    )


def _own_name(suites: Suites, name: str, origin: str) -> str:
    """Another file's suite of the same name keeps its place, and this one gets a number."""
    number, own = 1, name
    while (found := suites[own].origin if own in suites else "") and (
        _is_elsewhere(found, origin) or found.split()[0] != origin.split()[0]
    ):
        number += 1
        own = f"{name} ({number})"
    return own


def _with_earlier(
    asked: list[Entry], earlier: Sequence[Entry], suite: Suite, defaults: Defaults
) -> list[Entry]:
    """Add the earlier cells that were added, or that the suite has on any seed and device.

    One whose options have since changed stays until the cell that takes its place is listed.
    """

    def place(entry: Entry) -> tuple[object, ...]:
        cell = entry.identity
        return entry.method, entry.backbone, cell.source, cell.target, cell.shots, cell.evaluation

    def pattern(identity: Identity) -> str:
        return digest(identity.model_dump(exclude={"seed", "device"}))

    listed = {entry.key for entry in asked}
    if not (others := [entry for entry in earlier if entry.key not in listed]):
        return asked
    one_draw = replace(suite, seeds=suite.seeds[:1], devices=suite.devices[:1]).cells()
    patterns = {pattern(cell.identity): cell for cell in one_draw}
    kept, changed = list(asked), []
    for entry in others:
        identity = completed(entry.identity, defaults)
        if like := patterns.get(pattern(identity)):
            kept.append(replace(like, seed=identity.seed, device=identity.device).entry(entry.key))
        elif entry.added:
            kept.append(entry)
        else:
            changed.append(entry)
    in_suite = {place(cell.entry(cell.key)) for cell in one_draw}
    taken = {(place(entry), entry.identity.seed) for entry in kept}
    kept += [
        e for e in changed if place(e) in in_suite and (place(e), e.identity.seed) not in taken
    ]
    places = {each: place for place, each in enumerate(patterns)}
    return sorted(
        kept, key=lambda e: (e.identity.seed, places.get(pattern(e.identity), len(places)))
    )


def _tell_of_departures(store: Store, earlier: Sequence[Entry], suites: Suites) -> None:
    listed = {entry.key for run in suites.values() for entry in run.entries}
    left = [entry for entry in earlier if entry.key not in listed]
    if scored := [entry for entry in left if (r := store.record(entry.key)) and r.has_score]:
        methods = ", ".join(dict.fromkeys(entry.method for entry in scored))
        _log.warning(
            "notice: %d scored cells (%s) are not in the suite as it now runs, and leave this "
            "folder's report; their files stay, and are reused if the cells return",
            len(scored),
            methods,
        )
