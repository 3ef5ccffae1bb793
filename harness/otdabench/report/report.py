"""What report plugins are given."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar, cast

from otdabench.api.plugin import Plugin
from otdabench.errors import InputError, unknown
from otdabench.registry import Registry
from otdabench.report.api import Metric, Section
from otdabench.report.boards import Board, arrange
from otdabench.report.document import Block, Document, Notes
from otdabench.report.tables import TableSpec, table_spec
from otdabench.results.loading import Results

P = TypeVar("P", bound=Plugin)


def plugin_of(registry: Registry, kind: type[P], name: str) -> P:
    return cast(P, registry.plugin(kind.kind, name)())


@dataclass
class Report:
    """Stored results, and what was asked of them."""

    results: Results
    registry: Registry = field(default_factory=lambda: Registry(reports_only=True))
    sections: Collection[str] | None = None
    """Their names; None for the default ones."""

    spec: TableSpec = field(default_factory=TableSpec)
    """For the leaderboards. What it sets also overrides the suites' `tables`."""

    table_names: Collection[str] = ()
    """Which of the suites' `tables` are wanted, if not all."""

    failures: list[str] = field(default_factory=list)
    """What went wrong in default sections, which cost only themselves."""

    _boards: dict[str, list[Board]] = field(default_factory=dict)

    @property
    def metric(self) -> Metric:
        return plugin_of(self.registry, Metric, self.spec.metric or self.results.metric)

    @property
    def boards(self) -> list[Board]:
        return self.boards_by(None)

    def boards_by(self, metric: str | None) -> list[Board]:
        """The cells, scored by that metric or the report's. Grids select by the suite's own."""
        names = (metric or self.metric.name, self.results.metric)
        if names[0] not in self._boards:
            metrics = (plugin_of(self.registry, Metric, name) for name in names)
            self._boards[names[0]] = arrange(self.results.cells, *metrics)
        return self._boards[names[0]]

    @cached_property
    def tables(self) -> dict[str, TableSpec]:
        """The suites' `tables` that are wanted, by name."""
        overrides = self.spec.model_dump(exclude_unset=True)
        found = {}
        for number, given in enumerate(self.results.tables, 1):
            spec = table_spec({**given, **overrides}, f"table {number}")
            name = spec.name or str(number)
            found[f"{name}-{number}" if name in found else name] = spec
        for name in self.table_names:
            if name not in found:
                raise InputError(unknown("table", name, found))
        return {name: found[name] for name in self.table_names or found}

    @cached_property
    def document(self) -> Document:
        if self.sections is None:
            sections = [e.value for e in self.registry.all("section") if e.value.by_default]
        else:
            names = dict.fromkeys(map(str.casefold, self.sections))
            sections = [self.registry.plugin("section", name) for name in names]
        blocks: list[Block] = []
        for section in sorted(sections, key=lambda section: section.position):
            try:
                blocks += _blocks(section(), self)
            except (Exception, SystemExit) as error:
                if self.sections is not None:
                    raise
                cause = str(error) if isinstance(error, InputError) else repr(error)
                blocks.append(Notes(f"The section {section.name} failed", [cause]))
                self.failures.append(f"the section {section.name} failed: {cause}")
        return Document(self.results.title, blocks)


def _blocks(section: Section, report: Report) -> list[Block]:
    blocks = list(section.blocks(report))
    for block in blocks:
        if not isinstance(block, Block):
            raise TypeError(f"a section gives Table or Notes, not {type(block).__name__}")
    return blocks
