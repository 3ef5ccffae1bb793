"""The sections of a report, in their order."""

from collections.abc import Iterable

import otdabench as ob
from otdabench.report.document import Block
from otdabench.report.leaderboard import leaderboard
from otdabench.report.notes import caveats, provenance
from otdabench.report.report import Report
from otdabench_plugins.reports.fiction import fiction_tables
from otdabench_plugins.reports.papers.claims import claim_blocks
from otdabench_plugins.reports.papers.matching import find_matches
from otdabench_plugins.reports.papers.numbers import published_blocks
from otdabench_plugins.reports.speedups import speedup_tables
from otdabench_plugins.reports.timing import timing_tables


class Leaderboards(ob.Section):
    """The leaderboards."""

    name = "accuracy"
    version = 1
    position = 10

    def blocks(self, report: Report) -> Iterable[Block]:
        return map(leaderboard, report.boards)


class Fiction(ob.Section):
    """What each generator did to the labelled rows."""

    name = "fiction"
    version = 1
    position = 20

    def blocks(self, report: Report) -> Iterable[Block]:
        return [table for board in report.boards for table in fiction_tables(board)]


class Speedup(ob.Section):
    """How many times faster each solver is than POT's."""

    name = "speedup"
    version = 1
    position = 30

    def blocks(self, report: Report) -> Iterable[Block]:
        return speedup_tables(report.boards)


class Timing(ob.Section):
    """Time and memory by stage."""

    name = "timing"
    version = 1
    position = 40

    def blocks(self, report: Report) -> Iterable[Block]:
        return [table for board in report.boards for table in timing_tables(board)]


class Claims(ob.Section):
    """The source-fiction papers' claims, tested on paired draws."""

    name = "claims"
    version = 1
    position = 60
    by_default = False

    def blocks(self, report: Report) -> Iterable[Block]:
        return claim_blocks(report.boards)


class Published(ob.Section):
    """Measured scores beside published ones, with each difference of protocol."""

    name = "published"
    version = 1
    position = 70
    by_default = False

    def blocks(self, report: Report) -> Iterable[Block]:
        return published_blocks(find_matches(report.boards, report.results.published))


class Caveats(ob.Section):
    """Data that is not the official set, outdated scores, failures and warnings."""

    name = "notes"
    version = 1
    position = 80

    def blocks(self, report: Report) -> Iterable[Block]:
        return caveats(report.results)


class Provenance(ob.Section):
    """Hardware, dates, library versions, and the commands that were run."""

    name = "provenance"
    version = 1
    position = 90

    def blocks(self, report: Report) -> Iterable[Block]:
        return provenance(report.results)
