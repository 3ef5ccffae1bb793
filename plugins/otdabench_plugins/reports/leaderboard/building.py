"""Leaderboards: a row a method, a column a task."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import fmean

from otdabench.report.boards import Board, Item, plugin_names
from otdabench.report.document import NOTHING, Column, Row, Table, TableCell, grouped
from otdabench.report.latex import escape
from otdabench.report.series import (
    OUTDATED,
    QUOTED,
    average,
    mark_of,
    mean_cell,
    oriented,
    with_legend,
)
from otdabench.report.statistics import Scores, leaders
from otdabench.report.tables import TableSpec
from otdabench_plugins.reports.leaderboard.grids import ORACLE, VALIDATION, Choice
from otdabench_plugins.reports.leaderboard.layout import MEASURED, Layout, Name, Quote, name_of
from otdabench_plugins.reports.leaderboard.standings import Standings, table_notes

Cells = dict[Item | Quote, TableCell]


def leaderboards(
    boards: list[Board],
    spec: TableSpec,
    quotes: Callable[[Board], list[Quote]] = lambda board: [],
) -> list[Table]:
    """The tables that `spec` asks for. `quotes` gives the published rows that it may name."""
    layout = Layout(spec, boards, quotes)
    tables = [_table(layout, family) for family in layout.families()]
    for number, table in enumerate(tables):
        caption, label = name_of(spec.caption or table.title, table.title), spec.label or ""
        if spec.caption and len(tables) > 1:
            more = f" ({table.title})"
            caption = Name(caption.text + more, caption.latex and caption.latex + escape(more))
        if label and number:
            label += f"-{number + 1}"
        tables[number] = replace(table, title=caption.text, latex=caption.latex, label=label)
    return tables


def _table(layout: Layout, boards: list[Board]) -> Table:
    spec = layout.spec
    parts = [
        Standings(board, layout.methods([board]), layout.tasks(board), spec.selected_only)
        for board in boards
    ]
    family, task_names, initials = layout.task_names([t for part in parts for t in part.tasks])
    columns = [Column(layout.name("Method").text, numeric=False)]
    body: list[dict[Hashable, TableCell]] = []
    for part in parts:
        group = {
            "shots": layout.name(part.board.shots_label),
            "backbones": layout.name(part.board.backbone, part.board.backbone.label),
            None: Name(""),
        }[spec.side_by_side]
        for key, cells in _columns(part, layout.quotes(part.board), spec).items():
            name = task_names[key] if isinstance(key, Item) else layout.name(key)
            pinned = key == "Average" and len(parts) == 1
            columns.append(Column(name.text, latex=name.latex, group=group.text, pinned=pinned))
            body.append({_row_key(part, row): cell for row, cell in cells.items()})

    quotes = [quote for board in boards for quote in layout.quotes(board)]
    heads = _quoted_heads(layout, quotes) | _measured_heads(layout, parts, bool(quotes))
    rows = [
        Row([head, *(cells.get(key, NOTHING) for cells in body)], group)
        for key, (head, group) in heads.items()
    ]
    notes = [*table_notes(parts, layout), *initials]
    if quotes:
        citations = " ".join(dict.fromkeys(quote.citation for quote in quotes))
        notes.append(
            f"{QUOTED} Quoted: never bold, tested or ranked, and averaged anew. {citations}"
        )
    on = f" on {family}" if family else ""
    title = f"{boards[0].metric.label}{on}: {boards[0].title_without(spec.side_by_side)}"
    return with_legend(Table(title, columns, rows, notes, wide=spec.wide))


def _row_key(part: Standings, row: Item | Quote) -> Hashable:
    """What joins the column groups of a row. Each group may select another point of a grid."""
    if isinstance(row, Quote):
        return row.group, row.label
    grid = part.grid_of.get(row)
    return grid.name if grid and grid.choice.point and part.selected_only else row


def _quoted_heads(layout: Layout, quotes: list[Quote]) -> dict[Hashable, tuple[TableCell, str]]:
    heads: dict[Hashable, tuple[TableCell, str]] = {}
    keys = {source.casefold(): key for source, key in layout.spec.cite.items()}
    for quote in grouped(quotes, lambda quote: quote.group):
        name, key = layout.name(quote, quote.method), keys.get(quote.source.casefold())
        citation = rf"~\cite{{{key}}}" if key else " " + escape(f"({quote.source})")
        latex = (name.latex or escape(name.text)) + citation
        cell = TableCell(f"{name.text} ({quote.source})", mark=QUOTED, latex=latex)
        heads[quote.group, quote.label] = (cell, layout.name(quote.group).text)
    return heads


def _measured_heads(
    layout: Layout, parts: list[Standings], below_quotes: bool
) -> dict[Hashable, tuple[TableCell, str]]:
    """Each row's first cell and its group."""
    members: dict[Hashable, list[tuple[Standings, Item]]] = {}
    for method in layout.methods([part.board for part in parts]):
        for part in (part for part in parts if method in part.methods):
            members.setdefault(_row_key(part, method), []).append((part, method))
    names = {}
    for key, found in members.items():
        method = found[0][1]
        is_one = all(other is method for _, other in found)
        label = method.label if is_one else plugin_names(method.entry.identity)
        names[key] = layout.name(method, label)
    groups = {key: found[0][1].entry.group for key, found in members.items()}
    runs = [group for group, _ in groupby(groups.values())]
    if "groups" in layout.spec.hide or len(runs) > len(set(runs)):
        groups = dict.fromkeys(groups, MEASURED if below_quotes else "")

    tags = {key: _tags(found, len(parts)) for key, found in members.items()}
    uses = Counter((name.text, tuple(tags[key])) for key, name in names.items())
    heads = {}
    for key, name in names.items():
        # Two rows that were renamed alike are told apart by their labels.
        own = [members[key][0][1].label] if uses[name.text, tuple(tags[key])] > 1 else []
        more = f" ({', '.join(own + tags[key])})" if own or tags[key] else ""
        latex = f"{name.latex} {escape(more)}".strip() if name.latex else ""
        heads[key] = (TableCell(name.text + more, latex=latex), layout.name(groups[key]).text)
    return heads


def _tags(found: list[tuple[Standings, Item]], parts: int) -> list[str]:
    """What follows a row's name. Between column groups, only the notes can say what was chosen."""
    tags = []
    for part, method in found:
        if method in part.board.outdated:
            tags.append("outdated")
        elif (grid := part.grid_of.get(method)) and method in grid.choice.best:
            tags += _selection_tags(grid.choice, method, parts == 1 and not part.selected_only)
    return list(dict.fromkeys(tags))


def _selection_tags(choice: Choice, method: Item, in_full: bool) -> list[str]:
    tags = []
    if method is choice.point and choice.criterion == ORACLE:
        tags.append(ORACLE)
    elif method is choice.point and in_full:
        by = "" if choice.criterion == VALIDATION else f" by {choice.criterion}"
        tags.append(f"selected{by}")
    return [*tags, "tied"] if in_full and len(choice.best) > 1 else tags


def _columns(part: Standings, quotes: list[Quote], spec: TableSpec) -> dict[str | Item, Cells]:
    board = part.board
    decimals = board.metric.decimals if spec.decimals is None else spec.decimals

    def quoted(tasks: Sequence[Item]) -> Cells:
        whole = [q for q in quotes if tasks and all(task in q.scores for task in tasks)]
        means = {quote: fmean(quote.scores[task] for task in tasks) for quote in whole}
        return {quote: TableCell(f"{mean:.{decimals}f}", mean) for quote, mean in means.items()}

    columns: dict[str | Item, Cells] = {"Labels": {m: _labels(part, m) for m in part.methods}}
    columns["Labels"] |= {quote: TableCell(str(quote.shots), quote.shots) for quote in quotes}
    counts = {m: max(len(board.at(m, t).distinct) for t in part.tasks) for m in part.methods}
    if len(set(counts.values())) > 1:
        columns["Draws"] = {method: TableCell(str(n), n) for method, n in counts.items()}
    for task in part.tasks:
        cells: Cells = {method: board.at(method, task).shown(decimals) for method in part.methods}
        whole = [method for method in part.rivals if board.at(method, task).complete]
        rivals: dict[Item, Scores] = {method: board.at(method, task).scores for method in whole}
        columns[task] = _highlighted(cells, rivals, board, spec) | quoted([task])
    if len(part.tasks) > 1:
        series = {m: [board.at(m, task) for task in part.scored] for m in part.averaged}
        averages = {method: average(each) for method, each in series.items()}
        cells = {}
        for method, each in series.items():
            mark = mark_of(record for one in each for record in one.records.values())
            mark += OUTDATED if method in board.outdated else ""
            cells[method] = mean_cell(averages[method], decimals, mark)
        rivals = {method: averages[method] for method in part.ranks}
        columns["Average"] = _highlighted(cells, rivals, board, spec) | quoted(part.scored)
    columns["Rank"] = {m: TableCell(f"{rank:.1f}", rank) for m, rank in part.ranks.items()}
    return {
        key: cells
        for key, cells in columns.items()
        if isinstance(key, Item) or key.lower() not in spec.hide
    }


def _labels(part: Standings, method: Item) -> TableCell:
    """The shots that it was handed, and the further labels that chose its options."""
    series = (part.board.at(method, task) for task in part.tasks)
    records = [record for each in series for record in each.records.values()]
    if not records:
        return NOTHING
    shots = max(record.identity.shots if record.labelled_rows else 0 for record in records)
    if (grid := part.grid_of.get(method)) and method is grid.choice.point:
        if grid.choice.reads_shots:
            shots = max(record.identity.shots for record in records)
        if grid.choice.criterion == ORACLE:
            return TableCell(f"{shots} + test")
        if more := grid.choice.labels:
            return TableCell(f"{shots} + {round(more, 1):g}", shots + more)
    return TableCell(str(shots), shots)


def _highlighted(
    cells: Cells, rivals: Mapping[Item, Scores], board: Board, spec: TableSpec
) -> Cells:
    """Set the best of `rivals` in bold, and underline the next if that is asked for."""
    scores = {method: oriented(each, board.metric) for method, each in rivals.items()}
    bold = dict(zip(scores, leaders(list(scores.values()), board.metric.margin), strict=True))
    rest = {method: fmean(each.values()) for method, each in scores.items() if not bold[method]}
    second = cells[max(rest, key=rest.__getitem__)].text if rest and spec.underline_second else None
    for method in scores:
        underline = method in rest and cells[method].text == second
        cells[method] = replace(cells[method], bold=bold[method], underline=underline)
    if "deviation" in spec.hide:
        return {row: replace(cell, spread="") for row, cell in cells.items()}
    return cells
