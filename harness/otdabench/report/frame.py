"""Results with a row a cell."""

import csv
import io
import json
from typing import TYPE_CHECKING, Any

from otdabench.registry import Registry
from otdabench.report.boards import ALL_PARTS, METHOD_PARTS
from otdabench.results.loading import Result, Results

if TYPE_CHECKING:
    import pandas as pd

_MEASURED = (
    "accuracy",
    "balanced_accuracy",
    "seconds",
    "solve_seconds",
    "marginal_error",
    "iterations",
    "scored_rows",
)
_COLUMNS = (
    *("source", "target", "backbone", "method", *METHOD_PARTS, "options"),
    *("shots", "labelled_rows", "seed", "evaluation", "device", "status", *_MEASURED),
    *("reason", "notes", "warnings", "group", "selects", "hardware", "threads", "key"),
)
_STARTS_A_FORMULA = ("=", "+", "-", "@")
_options_text = json.JSONEncoder(sort_keys=True, ensure_ascii=False).encode


def to_frame(results: Results, registry: Registry | None = None) -> "pd.DataFrame":
    """A row a cell, with a column for each metric and each stage's time."""
    import pandas as pd

    rows = cell_rows(results)
    frame = pd.DataFrame(rows, columns=_columns(rows))
    return frame.astype(dict.fromkeys(("labelled_rows", *_MEASURED), float)).astype(
        dict.fromkeys(("labelled_rows", "iterations", "scored_rows", "threads"), "Int64")
    )


def to_csv(results: Results) -> str:
    """The same rows. Text that a spreadsheet would run as a formula is led by an apostrophe."""
    rows = cell_rows(results)
    columns = _columns(rows)
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_as_text, columns))
    writer.writerows([_as_text(row.get(column)) for column in columns] for row in rows)
    return buffer.getvalue()


def cell_rows(results: Results) -> list[dict[str, Any]]:
    return [_row(cell) for cell in results.cells]


def _row(cell: Result) -> dict[str, Any]:
    entry, identity, record = cell.entry, cell.entry.identity, cell.record
    row: dict[str, Any] = dict.fromkeys(_COLUMNS)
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
        evaluation=identity.evaluation,
        device=identity.device,
        status=cell.status,
        group=entry.group,
        selects=entry.selects,
        key=entry.key,
    )
    if record:
        row.update(
            {name: getattr(record, name) for name in ("labelled_rows", "reason", *_MEASURED)},
            notes="; ".join(record.data_notes),
            warnings="; ".join(record.warnings),
            hardware=record.provenance.hardware,
            threads=record.provenance.threads,
        )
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
