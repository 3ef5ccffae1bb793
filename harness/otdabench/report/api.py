"""What report plugins subclass. Import these names from `otdabench`."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

from otdabench.api.plugin import Plugin

if TYPE_CHECKING:
    import matplotlib.figure

    from otdabench.report.document import Block, Document
    from otdabench.report.report import Report
    from otdabench.results.predictions import Predictions
    from otdabench.results.records import Record


class Metric(Plugin):
    """A score computed from a cell's stored predictions, so it needs no new run."""

    kind = "metric"

    title: ClassVar[str] = ""
    """What tables call it, if not by its name."""

    higher_is_better: ClassVar[bool] = True

    unit: ClassVar[str] = "%"
    decimals: ClassVar[int] = 1
    margin: ClassVar[float] = 2.0
    """The largest difference that may count as a tie. Set all three if it is no percentage."""

    @abstractmethod
    def score(self, predictions: Predictions) -> float | None:
        """None if the metric does not apply to these predictions."""

    def stored(self, record: Record) -> float | None:
        """The score, if the cell's record holds it. The predictions are then not read."""
        return None

    @property
    def label(self) -> str:
        return self.title or self.name


class Section(Plugin):
    """Tables and notes for a report."""

    kind = "section"

    position: ClassVar[int] = 50
    """Sections are set in this order. The leaderboards are at 10, and the notes at 80."""

    by_default: ClassVar[bool] = True
    """Whether a report has it when no section is named."""

    @abstractmethod
    def blocks(self, report: Report) -> Iterable[Block]:
        """Nothing, if the results hold nothing for it."""


class Figure(Plugin):
    """Figures for `report --figures`. Import matplotlib inside `draw`, since it loads slowly."""

    kind = "figure"

    @abstractmethod
    def draw(self, report: Report) -> Iterable[tuple[str, matplotlib.figure.Figure]]:
        """Each figure that the results allow, after the text from which its file is named."""


class Format(Plugin):
    """A way to write a report."""

    kind = "format"

    suffixes: ClassVar[tuple[str, ...]] = ()
    """The endings of file names that ask for it, such as `.md`."""

    @abstractmethod
    def write(self, document: Document) -> str:
        """The tables and notes of `report` or `compare`."""

    def write_report(self, report: Report) -> str:
        """What `report` writes. Override it to write the cells themselves."""
        return self.write(report.document)
