"""Results with a row a cell, and a leaderboard as a frame."""

import csv
import io
import json
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from otdabench.errors import InputError
from otdabench.registry import PluginSource, Registry
from otdabench.report.api import Metric
from otdabench.report.boards import ALL_PARTS, METHOD_PARTS
from otdabench.report.document import Table
from otdabench.report.report import Report
from otdabench.report.series import score_of
from otdabench.report.tables import table_spec
from otdabench.results.loading import Result, Results, load_results

if TYPE_CHECKING:
    import pandas as pd

_MEASURED = (
    "seconds",
    "solve_seconds",
    "marginal_error",
    "iterations",
    "scored_rows",
)
_COLUMNS = (
    *("source", "target", "backbone", "method", *METHOD_PARTS, "options"),
    *("shots", "labelled_rows", "seed", "source_seed", "evaluation", "label_space", "device"),
    *("status", "accuracy", "balanced_accuracy", *_MEASURED),
    *("reason", "notes", "warnings", "group", "selects", "hardware", "threads", "key"),
    *("source_model", "outdated", "failed_rerun"),
)
_STARTS_A_FORMULA = ("=", "+", "-", "@")
_options_text = json.JSONEncoder(sort_keys=True, ensure_ascii=False).encode


def to_frame(results: Results, registry: Registry | None = None) -> "pd.DataFrame":
    """A row a cell, with a column for each metric and each stage's time."""
    import pandas as pd

    registry = registry or Registry(reports_only=True)
    rows = cell_rows(results, registry)
    frame = pd.DataFrame(rows, columns=_columns(rows))
    numbers = ("labelled_rows", *_MEASURED, *frame.columns.intersection([*_metrics(registry)]))
    return frame.astype(dict.fromkeys(numbers, float)).astype(
        dict.fromkeys(("labelled_rows", "iterations", "scored_rows", "threads"), "Int64")
    )


def table(
    results: str | Path | Sequence[str | Path],
    name: str | None = None,
    *,
    text: bool = False,
    plugins: Sequence[PluginSource] = (),
    **options: Any,
) -> "pd.DataFrame":
    """A leaderboard of stored results, with a row a method, as `otdabench report` shows it.

    `name` picks one of the suite's `tables`, and `options` are the keys of such a table. The frame
    holds unrounded means, or with `text` what is printed. Several tables are stacked under their
    titles. `attrs["notes"]` has the notes.
    """
    import pandas as pd

    paths = [results] if isinstance(results, str | Path) else results
    report = Report(
        load_results(map(Path, paths)),
        Registry(plugins, reports_only=True),
        ["tables" if name else "accuracy"],
        table_spec(options),
        [name] if name else [],
    )
    tables = [block for block in report.document.blocks if isinstance(block, Table)]
    if not tables:
        raise InputError("these results have no cells")
    frames = {each.title: _table_frame(each, text) for each in tables}
    frame = pd.concat(frames, names=["Table"]) if len(frames) > 1 else frames[tables[0].title]
    frame.attrs["notes"] = list(dict.fromkeys(note for each in tables for note in each.notes))
    return frame


def _table_frame(table: Table, text: bool) -> "pd.DataFrame":
    import pandas as pd

    first, *columns = table.columns
    headings = pd.MultiIndex.from_tuples([(column.group, column.title) for column in columns])
    return pd.DataFrame(
        [[str(cell) if text else cell.value for cell in row.cells[1:]] for row in table.rows],
        pd.Index([str(row.cells[0]) for row in table.rows], name=first.title),
        headings if any(column.group for column in columns) else headings.get_level_values(1),
        dtype=str if text else float,
    )


def to_csv(results: Results, registry: Registry) -> str:
    rows = cell_rows(results, registry)
    columns = _columns(rows)
    return csv_text([columns, *([row.get(column) for column in columns] for row in rows)])


def csv_text(lines: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would run as a formula is led by an apostrophe."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_as_text, line) for line in lines)
    return buffer.getvalue()


def cell_rows(results: Results, registry: Registry) -> list[dict[str, Any]]:
    metrics = _metrics(registry)
    return [_row(cell, metrics) for cell in results.cells]


def _metrics(registry: Registry) -> dict[str, Metric]:
    """By column."""
    taken = set(_COLUMNS) - {"accuracy", "balanced_accuracy"}
    return {
        f"metric_{each.name}" if each.name in taken else each.name: each.value.model_construct()
        for each in registry.all("metric")
    }


def _row(cell: Result, metrics: dict[str, Metric]) -> dict[str, Any]:
    entry, identity, record = cell.entry, cell.entry.identity, cell.record
    row: dict[str, Any] = dict.fromkeys([*_COLUMNS, *metrics])
    specs = {part: spec for part in ALL_PARTS if (spec := getattr(identity, part))}
    row.update(
        {part: specs[part].use for part in METHOD_PARTS if part in specs},
        source=identity.source,
        target=identity.target,
        backbone=entry.backbone,
        method=entry.method,
        options=_options_text({part: spec.options for part, spec in specs.items() if spec.options}),
        shots=identity.shots,
        seed=identity.seed,
        source_seed=identity.source_seed,
        evaluation=identity.evaluation,
        label_space=identity.label_space,
        device=identity.device,
        status=cell.status,
        group=entry.group,
        selects=entry.selects,
        key=entry.key,
        outdated=cell.outdated,
        failed_rerun=cell.failed_rerun and cell.failed_rerun.status,
    )
    if record:
        row.update(
            {name: getattr(record, name) for name in ("labelled_rows", "reason", *_MEASURED)},
            notes="; ".join(record.data_notes),
            warnings="; ".join(record.warnings),
            hardware=record.provenance.hardware,
            threads=record.provenance.threads,
            source_model=record.source_model,
        )
        predictions = cache(cell.predictions)
        for column, metric in metrics.items() if cell.has_score else ():
            try:
                row[column] = score_of(metric, record, predictions)
            except Exception as error:  # One broken metric must not cost a run its frame.
                warnings.warn(f"the metric {metric.name} failed: {error!r}", stacklevel=1)
        for name, stage in record.stages.items():
            row.setdefault(f"{name}_seconds", stage.seconds)
        for name, value in record.metrics.items():
            row[f"metric_{name}" if name in row else name] = value
    return row


def _columns(rows: list[dict[str, Any]]) -> list[str]:
    return [*_COLUMNS, *sorted(set().union(*rows).difference(_COLUMNS))]


def _as_text(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.replace("\r", " ")
    return f"'{text}" if text.lstrip().startswith(_STARTS_A_FORMULA) else text
