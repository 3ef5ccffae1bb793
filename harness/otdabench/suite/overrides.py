"""Widening, narrowing and sharding a suite from outside its file."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar

from otdabench.api.baseline import Baseline
from otdabench.api.generator import Generator
from otdabench.api.plugin import Plugin
from otdabench.api.solver import Solver
from otdabench.errors import InputError, unknown
from otdabench.registry import Registry
from otdabench.results.records import DEFAULT_GENERATOR
from otdabench.suite.cells import MAX_CELLS, Cell, Method, Suite
from otdabench.suite.choice import Choice
from otdabench.suite.document import parse_document
from otdabench.suite.grids import read_choices
from otdabench.suite.loader import split_task
from otdabench.suite.methods import paired

P = TypeVar("P", bound=Plugin)


def widen(
    suite: Suite,
    solvers: Sequence[str],
    generators: Sequence[str],
    registry: Registry,
    baselines: Sequence[str] = (),
) -> Suite:
    """Pair each new solver with the suite's generators, and each new generator with its solvers."""
    methods = list(suite.methods)
    for baseline in _read(baselines, Baseline, registry):
        _extend(methods, [Method(baseline.label, suite.backbones, baseline)])
    for solver in _read(solvers, Solver, registry):
        partners = [(each.generator, each.backbones) for each in methods if each.generator]
        if not partners:
            partners = [(_read([DEFAULT_GENERATOR], Generator, registry)[0], suite.backbones)]
        _extend(methods, [paired(partner, solver, backbones) for partner, backbones in partners])
    for generator in _read(generators, Generator, registry):
        added = [paired(generator, each.solver, each.backbones) for each in methods if each.solver]
        if not added:
            raise InputError(f"{suite.name} has no solver for {generator.label}: use --add-solver")
        _extend(methods, added)
    return _within_limit(replace(suite, methods=methods))


def narrow(
    suite: Suite, tasks: Sequence[str], methods: Sequence[str], seeds: int | Sequence[int] | None
) -> Suite:
    """Keep the tasks and methods that match a pattern, and put `seeds` in the suite's place."""
    if tasks:
        patterns = [" -> ".join(split_task(pattern)) for pattern in tasks]
        kept = _matching("task", patterns, [[task.label] for task in suite.tasks])
        suite = replace(suite, tasks=[suite.tasks[position] for position in kept])
    if methods:
        kept = _matching("method", methods, [_names(method) for method in suite.methods])
        suite = replace(suite, methods=[suite.methods[position] for position in kept])
    if isinstance(seeds, int):
        # Counting on from the suite's own seeds keeps a tuning suite off the reported ones.
        following = max(suite.seeds) + 1
        more = range(following, following + min(seeds, MAX_CELLS + 1))
        seeds = [*suite.seeds, *more][: max(seeds, 0)]
    if seeds is not None:
        if not seeds or min(seeds) < 0:
            raise InputError("seeds must be a positive count, or a list of numbers from 0")
        suite = replace(suite, seeds=list(seeds))
    return _within_limit(suite)


def shard_of(cells: Sequence[Cell], shard: str | None) -> list[Cell]:
    """An even slice, cut so that few shards need any one source model."""
    if shard is None:
        return list(cells)
    index, _, count = (part.strip() for part in shard.partition("/"))
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise InputError(f"a shard reads I/N, with I from 1 to N, not {shard!r}")
    ordered = sorted(
        cells,
        key=lambda cell: (
            cell.task.source_label,
            cell.backbone.label,
            cell.source_seed,
            cell.task.label,
        ),
    )
    start, stop = (len(cells) * edge // int(count) for edge in (int(index) - 1, int(index)))
    own = {cell.key for cell in ordered[start:stop]}
    return [cell for cell in cells if cell.key in own]


def read_option(flag: str, text: str, base: type[P], registry: Registry) -> list[Choice[P]]:
    """The plugins that a command's option names, as a suite would name them."""
    if not isinstance(text, str):
        raise InputError(f"add a {base.kind} by its name, and pass its class as `plugins`")
    if not text.startswith(("{", "[")) and not registry.has(base.kind, text):
        names = (each.name for each in registry.all(base.kind))
        refusal = registry.refusal(base.kind, text, names)
        raise InputError(f"{refusal}\nOne that is not installed needs --plugin FILE.py")
    return read_choices(parse_document(text.encode(), Path(flag)), base, registry)


def _read(texts: Sequence[str], base: type[P], registry: Registry) -> list[Choice[P]]:
    flag = f"--add-{base.kind}"
    return [choice for text in texts for choice in read_option(flag, text, base, registry)]


def _extend(methods: list[Method], added: Sequence[Method]) -> None:
    for method in added:
        if not any(
            (each.label, each.backbones) == (method.label, method.backbones) for each in methods
        ):
            methods.append(replace(method, added=True))


def _names(method: Method) -> list[str]:
    plugins = [part.plugin.name for part in method.parts]
    return [method.label, " + ".join(plugins), *plugins]


def _matching(what: str, patterns: Sequence[str], names: Sequence[Sequence[str]]) -> list[int]:
    def matches(name: str, pattern: str) -> bool:
        name, pattern = ("".join(text.casefold().split()) for text in (name, pattern))
        return name == pattern or fnmatchcase(name, pattern)

    kept: set[int] = set()
    for pattern in patterns:
        found = {at for at, own in enumerate(names) if any(matches(name, pattern) for name in own)}
        if not found:
            raise InputError(unknown(what, pattern, (name for own in names for name in own)))
        kept |= found
    return sorted(kept)


def _within_limit(suite: Suite) -> Suite:
    if suite.size > MAX_CELLS:
        raise InputError(f"this makes {suite.size:,} cells or more; the limit is {MAX_CELLS:,}")
    return suite
