"""The figures. Each imports its module only when it draws, since matplotlib loads slowly."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

import otdabench as ob
from otdabench.report.report import Report
from otdabench_plugins.reports.papers.matching import find_matches

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from otdabench_plugins.reports.figures.plotting import Drawing


class Styled(ob.Figure):
    """Figures in the common style, with a legend beside them."""

    @abstractmethod
    def drawings(self, report: Report) -> Iterator["Drawing"]: ...

    def draw(self, report: Report) -> Iterator[tuple[str, "Figure"]]:
        from otdabench_plugins.reports.figures.plotting import finished

        return finished(self.drawings(report))


class Sweep(Styled):
    """The score against each option of a grid."""

    name = "sweep"
    version = 1

    def drawings(self, report: Report) -> Iterator["Drawing"]:
        from otdabench_plugins.reports.figures.curves import against_options

        for board in report.boards:
            if board.scored_tasks():
                yield from against_options(board)


class Time(Styled):
    """The average score against time."""

    name = "time"
    version = 1

    def drawings(self, report: Report) -> Iterator["Drawing"]:
        from otdabench_plugins.reports.figures.scatters import against_time

        for board in report.boards:
            if board.scored_tasks():
                yield from against_time(board)


class Shots(Styled):
    """The score against shots."""

    name = "shots"
    version = 1

    def drawings(self, report: Report) -> Iterator["Drawing"]:
        from otdabench_plugins.reports.figures.curves import against_shots

        return against_shots(report.boards)


class Ranks(Styled):
    """A critical-difference diagram of the methods' mean ranks over the tasks."""

    name = "ranks"
    version = 1

    def drawings(self, report: Report) -> Iterator["Drawing"]:
        from otdabench_plugins.reports.figures.ranks import rank_diagrams

        for board in report.boards:
            yield from rank_diagrams(board)


class Published(Styled):
    """Measured scores against published ones."""

    name = "published"
    version = 1

    def drawings(self, report: Report) -> Iterator["Drawing"]:
        from otdabench_plugins.reports.figures.scatters import against_published

        return against_published(find_matches(report))


class Scaling(Styled):
    """Solve time against the size of the problem, for our solvers and POT's."""

    name = "scaling"
    version = 1

    def drawings(self, report: Report) -> Iterator["Drawing"]:
        from otdabench_plugins.reports.figures.scaling import scaling_plots

        return scaling_plots(report.boards)


class Scene(Styled):
    """Target rows, anchors and transport on two principal axes, as `run --draw` stored them."""

    name = "scene"
    version = 1

    def drawings(self, report: Report) -> Iterator["Drawing"]:
        from otdabench_plugins.reports.figures.scenes import scenes

        return scenes(report.boards)
