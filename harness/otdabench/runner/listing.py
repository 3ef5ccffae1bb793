"""Telling an output folder's manifest which cells a suite now has."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace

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
    origin = digest(
        os.path.relpath(suite.file, plan.output.resolve()) if suite.file else suite.name
    )

    def with_suite(suites: Suites) -> Suites:
        name = _own_name(suites, suite.name, origin)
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


def _own_name(suites: Suites, name: str, origin: str) -> str:
    """Another file's suite of the same name keeps its place, and this one gets a number."""
    number, own = 1, name
    while own in suites and suites[own].origin not in ("", origin):
        number += 1
        own = f"{name} ({number})"
    return own


def _with_earlier(
    asked: list[Entry], earlier: Sequence[Entry], suite: Suite, defaults: Defaults
) -> list[Entry]:
    """Add the earlier cells that were added, or that the suite has on any seed and device."""

    def pattern(identity: Identity) -> str:
        return digest(identity.model_dump(exclude={"seed", "device"}))

    listed = {entry.key for entry in asked}
    if not (others := [entry for entry in earlier if entry.key not in listed]):
        return asked
    one_draw = replace(suite, seeds=suite.seeds[:1], devices=suite.devices[:1]).cells()
    patterns = {pattern(cell.identity): cell for cell in one_draw}
    kept = list(asked)
    for entry in others:
        identity = completed(entry.identity, defaults)
        if like := patterns.get(pattern(identity)):
            kept.append(replace(like, seed=identity.seed, device=identity.device).entry(entry.key))
        elif entry.added:
            kept.append(entry)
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
