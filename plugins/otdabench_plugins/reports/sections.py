"""The sections of a report, in their order."""

from collections.abc import Iterable
from dataclasses import replace

import otdabench as ob
from otdabench.report.document import Block, Table
from otdabench.report.notes import caveats, provenance
from otdabench.report.report import Report
from otdabench.report.tables import TableSpec
from otdabench_plugins.reports.fiction import fiction_tables
from otdabench_plugins.reports.leaderboard.building import leaderboards
from otdabench_plugins.reports.papers.claims import claim_blocks
from otdabench_plugins.reports.papers.matching import find_matches
from otdabench_plugins.reports.papers.numbers import published_blocks
from otdabench_plugins.reports.papers.quotes import field_quotes, quotes
from otdabench_plugins.reports.selection import selection_tables
from otdabench_plugins.reports.speedups import speedup_tables
from otdabench_plugins.reports.timing import timing_tables


class Tables(ob.Section):
    """The tables that the suite describes under `tables`."""

    name = "tables"
    version = 1
    position = 5

    def blocks(self, report: Report) -> Iterable[Block]:
        return [table for spec in report.tables.values() for table in _tables(report, spec)]


class Leaderboards(ob.Section):
    """The leaderboards."""

    name = "accuracy"
    version = 1
    position = 10

    def blocks(self, report: Report) -> Iterable[Block]:
        return _tables(report, report.spec)


class Selection(ob.Section):
    """The grid point that each criterion selects, beside the oracle's."""

    name = "selection"
    version = 1
    position = 15

    def blocks(self, report: Report) -> Iterable[Block]:
        return [table for board in report.boards for table in selection_tables(board)]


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
        return claim_blocks(report.boards_by("accuracy"))


class Published(ob.Section):
    """Measured scores beside published ones, with each difference of protocol."""

    name = "published"
    version = 1
    position = 70
    by_default = False

    def blocks(self, report: Report) -> Iterable[Block]:
        boards = [board for board in report.boards if field_quotes(board)]
        tables = leaderboards(boards, TableSpec(quote=["*"]), field_quotes) if boards else []
        rivals = [replace(table, title=f"Beside the field. {table.title}") for table in tables]
        matches = find_matches(report)
        return [*rivals, *(published_blocks(matches) if matches or not rivals else [])]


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


def _tables(report: Report, spec: TableSpec) -> list[Table]:
    own = report.results.published
    return leaderboards(report.boards_by(spec.metric), spec, lambda board: quotes(board, own))
