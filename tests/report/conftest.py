"""Made-up results, so that each test states the numbers that it depends on."""

import os
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from otdabench.cli import app
from otdabench.registry import Registry
from otdabench.report.report import Report
from otdabench.report.tables import TableSpec
from otdabench.results.loading import Result, Results, load_results
from otdabench.results.predictions import Predictions
from otdabench.results.records import (
    Entry,
    Identity,
    Provenance,
    Record,
    Spec,
    SuiteRun,
)
from otdabench.results.store import Store

REGISTRY = Registry(reports_only=True)
HOSTILE = [
    "a_b & 50% | <i>",
    "=1+1",
    "$x^2$ #1 {a} ~b \\input{nothing}",
    "[x](y) *a* _b_ `c` &amp;",
    "</script><img src=x onerror=alert(1)>",
    "Метод ε 方法 naïve ðø 🙂",
    '_two\nlines "a" --b',
]


def spec(plugin):
    """From a name, or a name and its options."""
    return Spec(use=plugin) if isinstance(plugin, str) else Spec(use=plugin[0], options=plugin[1])


def cell(method="fsgd + emd", task="mnist -> usps", seed=0, accuracy=80.0, **changes):
    """One result. Each change goes to the identity, entry or record, whichever has that field."""
    generator, _, solver = method.rpartition(" + ")
    source, target = task.split(" -> ")
    plugins = {"generator": generator, "solver": solver} if generator else {"baseline": method}
    plugins |= {"source_data": source, "target_data": target, "backbone": "resnet18"}
    plugins |= {part: changes.pop(part) for part in list(plugins) if part in changes}

    def taken(model, **defaults):
        return model(**defaults | {k: changes.pop(k) for k in model.model_fields if k in changes})

    identity = taken(
        Identity,
        source=source,
        target=target,
        shots=10,
        seed=seed,
        evaluation="transductive",
        device="cpu",
        **{part: spec(plugin) for part, plugin in plugins.items()},
    )
    entry = taken(
        Entry,
        identity=identity,
        method=changes.pop("label", method),
        backbone=changes.pop("backbone_label", identity.backbone.use),
        group="OT" if generator else "Controls",
    )
    if changes.get("status") == "missing":
        return Result(entry, None, Store(Path("nowhere")))
    provenance = taken(
        Provenance,
        hardware="Some CPU",
        threads=2,
        versions={"torch": "2.11"},
        finished="2026-01-01T00:00:00+00:00",
    )
    has_score = changes.get("status", "ok") in ("ok", "unconverged")
    record = taken(
        Record,
        identity=identity,
        fingerprint={"weights:model": changes.pop("model")} if "model" in changes else {},
        status="ok",
        accuracy=float(accuracy) if has_score else None,
        labelled_rows=identity.shots * 10,
        seconds=0.5 if has_score else None,
        provenance=provenance,
    )
    more = {name: changes.pop(name) for name in ("outdated", "failed_rerun") if name in changes}
    assert not changes
    return Result(entry, record, Store(Path("nowhere")), **more)


def draws(method, scores, task="mnist -> usps", first_seed=0, **changes):
    """A cell for each score. A word in place of a score is that cell's status."""
    return [
        cell(method, task, seed, **changes, **{"status" if isinstance(x, str) else "accuracy": x})
        for seed, x in enumerate(scores, first_seed)
    ]


def crossed(method, scores, task="mnist -> usps", models=None, **changes):
    """A row of scores for each source seed, whose models differ unless `models` names them."""
    return [
        each
        for n, row in enumerate(scores)
        for each in draws(
            method, row, task, source_seed=n, model=str((models or {}).get(n, n)), **changes
        )
    ]


def grid_point(reg, test, validation=(), **changes):
    point = {"label": f"reg {reg}", "solver": ("sinkhorn", {"reg": reg}), "selection": "grid"}
    point |= changes
    held_out = {"scored_rows": 50, "class_accuracy": dict.fromkeys("0123456789", 1.0)}
    held_out |= {"evaluation": "validation", "selects": True}
    return draws("fsgd + sinkhorn", test, **point) + draws(
        "fsgd + sinkhorn", validation, **point, **held_out
    )


def timed(use, rows, seconds, **changes):
    """A solver's time on a problem of some size."""
    sizes = {"rows": rows, "anchors": 100, "dimensions": 64}
    return draws(
        f"source + {use}", [50], f"a -> b{rows}", solve_seconds=seconds, metrics=sizes, **changes
    )


def hostile_results():
    """Each kind of text that a user writes, with all that a format could trip on."""
    cells = [
        each
        for number, text in enumerate(HOSTILE)
        for each in draws(
            f"generator{number} + emd",
            [50 + number, 51 + number, "failed"],
            label=text,
            source=HOSTILE[0],
            target=HOSTILE[5],
            backbone_label=HOSTILE[2],
            group=HOSTILE[number % 2 + 3],
            reason=f"{text} went wrong",
            data_notes=[text],
            warnings=[text],
            hardware=HOSTILE[4],
            metrics={"fiction_accuracy": 99, text: 1},
        )
    ]
    return Results(cells, {text: f"otdabench run '{text}' ```" for text in HOSTILE[:5]}, [])


def results(*groups, published=(), suite="demo", **more):
    cells = [each for group in groups for each in group]
    return Results(cells, {suite: f"otdabench run {suite}"}, list(published), **more)


def build(results, sections=None, **asked):
    return Report(results, REGISTRY, sections, TableSpec(**asked)).document


def tables(*groups, **asked):
    return build(results(*groups), ["accuracy"], **asked).blocks


def only_table(*groups, **asked):
    (table,) = tables(*groups, **asked)
    return texts(table)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def write(document, format):
    return REGISTRY.plugin("format", format)().write(document)


def save(folder, *groups, predictions=None, suite="demo"):
    """Write cells as `run` does, and read them back."""
    cells = [each for group in groups for each in group]
    store = Store(folder)
    for each in cells:
        if each.record:
            is_scored = predictions and each.record.accuracy is not None
            store.write(each.record, Predictions(*predictions(each)) if is_scored else None)
    run = SuiteRun(command=f"otdabench run {suite}", entries=[each.entry for each in cells])
    store.update_manifest({}, lambda _: {suite: run})
    return load_results([folder])


def texts(table):
    """The table as {first cell: {column: cell}}, led by * if bold and by _ if underlined."""

    def read(c):
        return f"{'*' * c.bold}{'_' * c.underline}{c}"

    titles = [f"{c.group}: {c.title}" if c.group else c.title for c in table.columns]
    return {r.cells[0].text: dict(zip(titles, map(read, r.cells), strict=True)) for r in table.rows}


def program(name):
    """The path of a program that CI must have, and that a developer may lack."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path
