"""Every figure that results allow. Like averages, they leave out whatever lacks a score."""

from collections.abc import Iterator
from pathlib import Path

from otdabench.report.boards import arrange
from otdabench.report.figures.curves import against_options, against_shots
from otdabench.report.figures.plotting import (
    Drawing,
    save_all,
)
from otdabench.report.figures.scaling import scaling_plots
from otdabench.report.figures.scatters import against_published, against_time
from otdabench.report.figures.scenes import scenes
from otdabench.report.papers.matching import find_matches
from otdabench.results.loading import Results


def draw_figures(results: Results, folder: Path) -> list[Path]:
    """Write each figure that the results allow."""
    return save_all(drawings(results), folder)


def drawings(results: Results) -> Iterator[Drawing]:
    boards = arrange(results.cells)
    for board in boards:
        if board.scored_tasks():
            yield from against_options(board)
            yield from against_time(board)
    yield from against_shots(boards)
    yield from against_published(find_matches(boards, results.published))
    yield from scaling_plots(boards)
    yield from scenes(boards)
