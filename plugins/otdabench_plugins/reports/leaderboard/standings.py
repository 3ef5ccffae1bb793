"""Which methods of a leaderboard compete, their ranks, and the notes that explain the table."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean

from otdabench.report.boards import Board, Item, plugin_names
from otdabench.report.series import NO_VALUE, OUTDATED, Series, oriented
from otdabench.report.statistics import LEVEL, Draw, ranks
from otdabench.report.text import counted, listed
from otdabench.results.records import Record
from otdabench_plugins.reports.leaderboard.grids import ORACLE, VALIDATION, Grid, grids
from otdabench_plugins.reports.leaderboard.layout import Layout


class Standings:
    """Some methods and tasks of a board."""

    def __init__(
        self, board: Board, methods: list[Item], tasks: list[Item], selected_only: bool = False
    ) -> None:
        self.board, self.tasks, self.selected_only = board, tasks, selected_only
        self.grid_of = {point: grid for grid in grids(board) for point in grid.points}
        chosen = {point: grid.choice.point for point, grid in self.grid_of.items()}
        self.methods = [m for m in methods if not selected_only or chosen.get(m) in (m, None)]

        self.rivals = [m for m in self.methods if m in board.methods and self._competes(m)]
        """Those that may be bold: neither outdated, nor rejected, nor chosen on test scores."""

        current = [method for method in self.methods if method in board.methods]
        scored = board.scored_tasks(current) or board.scored_tasks(self.methods)
        self.scored = [task for task in tasks if task in scored]
        self.averaged = [
            method
            for method in self.methods
            if self.scored and all(board.at(method, task).complete for task in self.scored)
        ]
        ranked = [method for method in self.averaged if method in self.rivals]
        by_task = [
            ranks([fmean(oriented(board.at(m, t).scores, board.metric).values()) for m in ranked])
            for t in self.scored
        ]
        self.ranks = dict(zip(ranked, map(fmean, zip(*by_task, strict=True)), strict=True))
        """The mean over the tasks, for each rival that has every score."""

    def _competes(self, method: Item) -> bool:
        grid = self.grid_of.get(method)
        return not grid or (method is grid.choice.point and grid.choice.criterion != ORACLE)

    def series(self) -> Iterator[tuple[Item, Item, Series]]:
        """Each method and task that has cells."""
        for method in self.methods:
            for task in self.tasks:
                if (series := self.board.at(method, task)).cells:
                    yield method, task, series


def table_notes(parts: list[Standings], layout: Layout) -> list[str]:
    """For a table with a column group for each part."""
    spec, metric = layout.spec, parts[0].board.metric
    series = [each for part in parts for _, _, each in part.series()]
    unit = metric.label + {"%": " in percent", "": ""}.get(metric.unit, f" in {metric.unit}")
    unit += "" if metric.higher_is_better else ", lower is better"
    if all(len(each.distinct) == 1 for each in series):
        notes = [f"{unit}, from one draw. Bold: the best."]
    else:
        shown = "mean" if "deviation" in spec.hide else "mean ± standard deviation"
        notes = [
            f"{unit}, {shown} over {_draws(series)}.",
            f"Bold: the best, and any that a paired t-test at {LEVEL} cannot tell from it and "
            f"places within {metric.margin:g}{' points' * (metric.unit == '%')} of it.",
        ]
    if spec.underline_second:
        notes.append("Underlined: the next best.")
    meanings = {
        "labels": "Labels: labelled target rows a class.",
        "rank": "Rank: mean over the tasks.",
    }
    notes.append(" ".join(text for key, text in meanings.items() if key not in spec.hide))
    if short := listed(_short_of_labels(series)):
        notes.append(f"Some classes have fewer rows to label: {short}.")
    for part in parts:
        where = (
            part.board.shots_label if spec.side_by_side == "shots" else part.board.backbone.label
        )
        notes += _selection_notes(part, f" ({where})" if len(parts) > 1 else "")
        notes += _gaps(part)
        notes += _unlike(part, layout, "Source models", lambda record: record.source_model)
        notes += _unlike(part, layout, "Machines", lambda record: record.provenance.hardware)
    if any(each.absence == NO_VALUE for each in series):
        notes.append(
            f"{NO_VALUE}: {metric.name} does not apply, or the predictions are not stored."
        )
    if causes := listed(cause for each in series for cause in each.outdated):
        notes.append(f"{OUTDATED} Outdated, so neither bold nor ranked: {causes}.")
    # A paper's table travels without the report's notes.
    if spec.model_fields_set - {"metric"}:
        records = (record for each in series for record in each.records.values())
        domains = defaultdict(list)
        for note in sorted({note for record in records for note in record.data_notes}):
            domain, _, how = note.rstrip(".").partition(": ")
            domains[how].append(domain)
        notes += [f"Data of {', '.join(names)}: {how}." for how, names in domains.items()]
    return list(filter(None, dict.fromkeys(notes)))


def _draws(series: list[Series]) -> str:
    def span(count: Callable[[list[Draw]], int], noun: str) -> str:
        counts = sorted({count(each.distinct) for each in series})
        return (f"{counts[0]} to " if len(counts) > 1 else "") + counted(counts[-1], noun)

    if all(len({draw.source_seed for draw in each.distinct}) == 1 for each in series):
        return span(len, "draw")
    models = span(lambda draws: len({draw.source_seed for draw in draws}), "source model")
    return f"{models} × {span(lambda draws: len({draw.seed for draw in draws}), 'seed')}"


def _short_of_labels(series: list[Series]) -> list[str]:
    return [
        f"{record.identity.target} gives {record.labelled_rows} in all"
        for each in series
        for record in list(each.records.values())[:1]
        # In an open label space, the class "unknown" has no shots.
        if (known := len(record.class_accuracy) - (record.identity.label_space == "open"))
        and 0 < record.labelled_rows < record.identity.shots * known
    ]


def _selection_notes(part: Standings, where: str) -> list[str]:
    shown = {grid.name: grid for m in part.methods if (grid := part.grid_of.get(m))}
    notes = [_selection_note(grid, where) for grid in shown.values()]
    if any(method not in part.rivals for method in part.methods if method in part.grid_of):
        notes.append("Rejected points and oracles are neither bold nor ranked.")
    return notes


def _selection_note(grid: Grid, where: str) -> str:
    choice, point = grid.choice, grid.choice.point
    if point is None:
        needs = "score" if choice.criterion in (VALIDATION, ORACLE) else choice.criterion
        cells = "validation cells" if choice.criterion == VALIDATION else "its cells"
        name = plugin_names(grid.points[0].entry.identity)
        return f"No point of {name}{where} is selected, since {cells} have no {needs}."
    how = {
        VALIDATION: f"on the labels of {round(choice.labels, 1):g} further rows a class",
        ORACLE: "on the test scores themselves, as an oracle",
    }.get(choice.criterion, f"by {choice.criterion}")
    ties = f", as the first of {len(choice.best)} that tie" if len(choice.best) > 1 else ""
    return f"Selected from {len(grid.points)} points{where} {how}{ties}: {point.label}."


def _gaps(part: Standings) -> list[str]:
    notes = []
    if part.scored and (empty := listed(t.label for t in part.tasks if t not in part.scored)):
        notes.append(f"Averages and ranks leave out what no method has a score on: {empty}.")
    if any(method not in part.averaged for method in part.rivals):
        notes.append("A method that lacks a score has no average and no rank.")
    return notes


def _unlike(
    part: Standings, layout: Layout, what: str, read: Callable[[Record], str | None]
) -> list[str]:
    """Name the methods that differ from most others in what `read` finds, on the same draw."""
    found: dict[tuple[Item, Draw], dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for method, task, series in part.series():
        for draw, record in series.records.items():
            if method not in part.board.outdated and (value := read(record)):
                found[task, draw][value].append(method)
    odd = [
        layout.name(method, method.label).text
        for by_value in found.values()
        for methods in sorted(by_value.values(), key=len, reverse=True)[1:]
        for method in methods
    ]
    return [f"{what} differ between {listed(odd)} and the other methods."] if odd else []
