"""The `methods` of a suite."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from otdabench.api.backbone import Backbone
from otdabench.api.baseline import Baseline
from otdabench.api.generator import Generator
from otdabench.api.selector import Selector
from otdabench.api.solver import Solver
from otdabench.errors import unknown
from otdabench.registry import Registry
from otdabench.results.published import shipped_published
from otdabench.results.records import DEFAULT_GENERATOR, PublishedValue, Reference
from otdabench.suite.cells import Method
from otdabench.suite.choice import Choice
from otdabench.suite.document import Node
from otdabench.suite.grids import check_count, read_choices
from otdabench.suite.labels import describe

METHOD_KEYS = ("baseline", "generator", "solver", "backbones", "label", "published", "select")

Backbones = tuple[Choice[Backbone], ...]


def paired(generator: Choice[Generator], solver: Choice[Solver], backbones: Backbones) -> Method:
    label = f"{generator.label} + {solver.label}"
    return Method(label, backbones, generator=generator, solver=solver)


def read_backbones(node: Node, registry: Registry) -> Backbones:
    backbones = read_choices(node, Backbone, registry)
    seen: dict[str, Choice[Backbone]] = {}
    for backbone in backbones:
        if seen.setdefault(backbone.label, backbone).plugin != backbone.plugin:
            raise node.error(f"two backbones are called {backbone.label!r}: give one a `label`")
    return tuple(seen.values())


@dataclass(frozen=True)
class MethodReader:
    registry: Registry
    backbones: Backbones
    own_published: Sequence[PublishedValue]

    def read(self, nodes: Sequence[Node]) -> list[Method]:
        methods: list[Method] = []
        first_called: dict[str, Method] = {}
        first_with: dict[tuple[str, ...], Method] = {}
        for node in nodes:
            for method in self._read_entry(node):
                first = first_called.setdefault(method.label, method)
                if [part.plugin for part in first.parts] != [part.plugin for part in method.parts]:
                    raise node.error(f"two methods are called {method.label!r}: relabel one")
                for backbone in method.backbones:
                    signatures = tuple(each.signature for each in (backbone, *method.parts))
                    _check_selection(first_with.setdefault(signatures, method), method, node)
                methods.append(method)
            check_count(node, len(methods))
        return methods

    def _read_entry(self, node: Node) -> list[Method]:
        keys = node.mapping("method", METHOD_KEYS)
        methods = self._combine(node, keys)
        if "label" in keys:
            methods = [_labelled(method, keys["label"].text("label")) for method in methods]
        if "published" in keys:
            methods = [self._with_reference(method, keys["published"]) for method in methods]
        if "select" in keys and keys["select"].value is not False:
            methods = self._with_selection(methods, keys["select"])
        return methods

    def _with_selection(self, methods: list[Method], node: Node) -> list[Method]:
        if not any(part.swept for method in methods for part in method.parts):
            raise node.error("`select` needs an option with a list of values")
        names: list[str] = []
        selectors: list[Choice[Selector]] = []
        for item in node.items("select"):
            if item.value is True or item.value in ("validation", "oracle"):
                names.append("validation" if item.value is True else item.value)
            else:
                selectors += (found := read_choices(item, Selector, self.registry))
                names += [each.label for each in found]
        grids = {_row(method): method.label for method in reversed(methods)}
        by, plugins = tuple(dict.fromkeys(names)), tuple(selectors)
        return [
            replace(each, selection=grids[_row(each)], select_by=by, selectors=plugins)
            for each in methods
        ]

    def _combine(self, node: Node, keys: dict[str, Node]) -> list[Method]:
        backbones = self.backbones
        if "backbones" in keys:
            backbones = read_backbones(keys["backbones"], self.registry)
        if "baseline" in keys and not keys.keys() & {"generator", "solver"}:
            baselines = read_choices(keys["baseline"], Baseline, self.registry)
            return [Method(baseline.label, backbones, baseline) for baseline in baselines]
        if "baseline" in keys or "solver" not in keys:
            raise node.error("a method is a `baseline`, or a `solver` with an optional `generator`")
        generator = keys.get("generator", replace(node, content=DEFAULT_GENERATOR))
        generators = read_choices(generator, Generator, self.registry)
        solvers = read_choices(keys["solver"], Solver, self.registry)
        check_count(node, len(generators) * len(solvers))
        return [paired(*pair, backbones) for pair in product(generators, solvers)]

    def _with_reference(self, method: Method, node: Node) -> Method:
        keys = {"table": node}
        if isinstance(node.content, dict):
            keys = node.mapping("published", ("table", "row"))
        table = keys.get("table", node).text("the published table")
        row = keys["row"].text("row") if "row" in keys else _row(method)
        known = [value.reference for value in (*self.own_published, *shipped_published())]
        rows = {reference.row for reference in known if reference.table == table}
        if not rows:
            raise node.error(unknown("published table", table, {each.table for each in known}))
        if row not in rows:
            raise node.error(unknown(f"row of {table}", row, rows))
        return replace(method, reference=Reference(table=table, row=row))


def _check_selection(first: Method, again: Method, node: Node) -> None:
    """The same options have one row, which cannot be both in and out of a selection."""
    if (first.selection, first.select_by) != (again.selection, again.select_by):
        raise node.error(
            f"{again.label!r} has the options of {first.label!r}, but another `select`: list it "
            "once. One `select` takes a list of criteria"
        )


def _row(method: Method) -> str:
    return " + ".join(part.plugin.name for part in method.parts)


def _labelled(method: Method, label: str) -> Method:
    for part in method.parts:
        label = describe(part.plugin, part.swept, label)
    return replace(method, label=label)
