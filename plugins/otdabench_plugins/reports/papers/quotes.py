"""Published results as rows of a leaderboard."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from otdabench.report.boards import Board, Item
from otdabench.report.text import counted
from otdabench.results.published import shipped_published
from otdabench.results.records import Identity, PublishedValue
from otdabench_plugins.reports.leaderboard.layout import Quote
from otdabench_plugins.reports.papers.field import data_differences, values_on
from otdabench_plugins.reports.papers.literature import literature


class _Line(NamedTuple):
    """What the values of one row have in common."""

    method: str
    source: str
    backbone: str
    shots: int
    protocol: tuple[str, ...]
    citation: str


def quotes(board: Board, own: Sequence[PublishedValue]) -> list[Quote]:
    """All that can be quoted on the board's tasks, in its metric and label space."""
    lines = list(_field_lines(board))
    if board.metric.name == "accuracy":
        lines += _file_lines(board, own, is_own=True)
        if board.setting.label_space == "shared":
            lines += _file_lines(board, shipped_published(), is_own=False)
    return _closest(board, lines)


def field_quotes(board: Board) -> list[Quote]:
    """Those of `field.csv` that have the board's shots."""
    found = _closest(board, list(_field_lines(board)))
    return [quote for quote in found if quote.shots == board.setting.shots]


def _closest(board: Board, values: list[tuple[_Line, Item, float]]) -> list[Quote]:
    """Each method and source once: with the board's backbone if it can, and its shots or none."""
    backbone, shots = board.backbone.entry.identity.backbone.use, board.setting.shots
    rows: dict[tuple[str, str], dict[_Line, dict[Item, float]]] = defaultdict(dict)
    for line, task, value in values:
        if line.shots in (shots, 0):
            rows[line.method, line.source].setdefault(line, {})[task] = value
    found = []
    for lines in rows.values():
        line = max(lines, key=lambda line: (line.backbone == backbone, line.shots))
        protocol = [line.backbone, *line.protocol]
        protocol += [] if line.shots == shots else [counted(line.shots, "shot")]
        group = f"Quoted: {', '.join(protocol)}"
        found.append(Quote(*line[:4], group=group, citation=line.citation, scores=lines[line]))
    return found


def _field_lines(board: Board) -> Iterator[tuple[_Line, Item, float]]:
    setting = board.setting
    for task in board.tasks:
        cell = task.entry.identity.model_copy(
            update={"evaluation": setting.evaluation, "label_space": setting.label_space}
        )
        for value in values_on(cell):
            if (value.metric, value.label_space) == (board.metric.name, setting.label_space):
                unlike = (f"{each.what}: {each.theirs}" for each in data_differences(cell, value))
                line = _Line(
                    value.baseline,
                    value.paper,
                    value.backbone,
                    value.shots,
                    (value.trained, *unlike),
                    literature().field.citation(value.paper),
                )
                yield line, task, value.accuracy


def _file_lines(
    board: Board, values: Sequence[PublishedValue], is_own: bool
) -> Iterator[tuple[_Line, Item, float]]:
    tables = {(value.paper, value.table) for value in values}
    for task in board.tasks:
        for value in values:
            if _is_on(task.entry.identity, value, is_own):
                is_alone = sum(paper == value.paper for paper, _ in tables) == 1
                source = value.paper if is_alone else value.reference.table
                paper = literature().papers.get(value.paper)
                citation = f"{source}: {paper.citation if paper else f'table {value.table}.'}"
                line = _Line(value.reference.row, source, value.backbone, value.shots, (), citation)
                yield line, task, value.accuracy


def _is_on(cell: Identity, value: PublishedValue, is_own: bool) -> bool:
    """Only the suite's own file knows the suite's names for its domains."""
    return all(
        name in (data.use, is_own and label.casefold())
        for name, label, data in (
            (value.source, cell.source, cell.source_data),
            (value.target, cell.target, cell.target_data),
        )
    )
