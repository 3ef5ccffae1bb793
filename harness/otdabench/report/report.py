"""What report plugins are given."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar, cast

from otdabench.api.plugin import Plugin
from otdabench.registry import Registry
from otdabench.report.api import Section
from otdabench.report.boards import Board, arrange
from otdabench.report.document import Block, Document, Notes
from otdabench.results.loading import Results

P = TypeVar("P", bound=Plugin)


@dataclass
class Report:
    """Stored results, and what was asked of them."""

    results: Results
    registry: Registry
    sections: Collection[str] | None = None
    """Their names; None for the default ones."""

    @cached_property
    def boards(self) -> list[Board]:
        return arrange(self.results.cells)

    def plugin(self, kind: type[P], name: str) -> P:
        return cast(P, self.registry.plugin(kind.kind, name)())

    @cached_property
    def document(self) -> Document:
        """The sections' blocks. One that nobody asked for by name may fail, and becomes a note."""
        if self.sections is None:
            sections = [
                each.value for each in self.registry.all("section") if each.value.by_default
            ]
        else:
            names = dict.fromkeys(map(str.casefold, [*self.sections, "notes"]))
            sections = [self.registry.plugin("section", name) for name in names]
        blocks: list[Block] = []
        for section in sorted(sections, key=lambda section: section.position):
            try:
                blocks += _blocks(section(), self)
            except (Exception, SystemExit) as error:
                if self.sections is not None:
                    raise
                cause = f"{type(error).__name__}: {error}"
                blocks.append(Notes(f"The section {section.name} failed", [cause]))
        return Document(self.results.title, blocks)


def _blocks(section: Section, report: Report) -> list[Block]:
    blocks = list(section.blocks(report))
    for block in blocks:
        if not isinstance(block, Block):
            raise TypeError(f"a section gives Table or Notes, not {type(block).__name__}")
    return blocks
