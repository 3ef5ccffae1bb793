import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import otdabench as ob
from otdabench.cli import app
from tests.lab import blobs

PAGE = Path(__file__).parents[2] / "docs/adapting.md"
NAMES = np.array(["=ant", "bee", "cat"])


def call(*arguments):
    return CliRunner().invoke(app, ["adapt", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def tables(lab):
    frames = []
    for name, seed, shift in (("source", 0, 0), ("target", 1, 0.8)):
        features, labels = blobs(seed, shift=shift)
        frames.append(pd.DataFrame(features, columns=list("wxyz")).assign(label=NAMES[labels]))
        frames[-1].iloc[:, : 5 - seed].to_csv(f"{name}.csv", index=False)
    return frames


@pytest.mark.parametrize("shots", [0, 2])
def test_it_writes_the_adapters_transduction_in_the_files_order(tables, shots):
    source, target = tables
    target["label"] = target.label.where(target.index % 20 < shots)
    if shots:
        target.iloc[:, ::-1].to_csv("target.csv", index=False)
    done = call("source.csv", "target.csv", "--output", "out.csv", "--method", "source + sinkhorn")
    assert done.stderr.startswith("source + sinkhorn on identity: 60 source rows")
    both = pd.concat([source, target])
    adapter = ob.Adapter("sinkhorn").fit(both.iloc[:, :4], both.label, np.repeat([0, -1], 60))
    written = pd.read_csv("out.csv")
    assert written.row.tolist() == list(range(1, 61))
    assert written.predicted.replace("'=ant", "=ant").tolist() == adapter.transduction_.tolist()
    assert written.confidence.tolist() == pytest.approx(
        adapter.label_distributions_.max(axis=1), abs=1e-3
    )
    assert written.given.tolist() == target.label.notna().tolist()


def test_a_folder_of_pictures_without_classes_is_labelled_by_file_name(lab):
    random = np.random.default_rng(0)
    for number in range(12):
        for folder in (f"source/{['dark', 'light'][number % 2]}", "target"):
            Path(folder).mkdir(parents=True, exist_ok=True)
            levels = random.integers(50, size=(6, 6), dtype=np.uint8) + 200 * (number % 2)
            Image.fromarray(levels).save(f"{folder}/{number}.png")
    rows = call(
        "source", "target", "--backbone", "{use: identity, image_size: 4}"
    ).stdout.splitlines()
    found = dict(row.split(",")[:2] for row in rows[1:])
    assert found == {f"{number}.png": ["dark", "light"][number % 2] for number in range(12)}


def test_bad_input_is_refused_and_replaces_no_file(tables):
    tables[1].assign(label="dog").to_csv("other.csv", index=False)
    tables[1].assign(label=0.5).to_csv("measured.csv", index=False)
    tables[1].iloc[:, :3].to_csv("short.csv", index=False)
    for arguments, message in {
        ("absent.csv",): "no file, folder or dataset absent.csv",
        ("other.csv",): "labels that the source lacks",
        ("measured.csv",): "0.5",
        ("short.csv",): "unknown column 'z'",
        ("target.csv", "--output", "target.csv"): "one of the inputs",
        ("target.csv", "--method", "fsgd + emd"): "needs labelled target rows",
    }.items():
        with pytest.raises(ob.InputError, match=message):
            call("source.csv", *arguments)


def test_the_manuals_code_runs(tables):
    text = PAGE.read_text(encoding="utf-8")
    script = Path("page.py")
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), "utf-8")
    found = runpy.run_path(str(script))
    assert (found["predictions"] == tables[1].label).mean() > 0.75
    for command in re.findall(r"^otdabench adapt (source.csv .*)", text, re.MULTILINE):
        assert call(*shlex.split(command)).exit_code == 0
    assert len(pd.read_csv("predictions.csv")) == 60


def test_empty_labels_are_never_the_class_minus_one(tables, lab):
    for name, frame in zip(("source", "target"), tables, strict=True):
        frame = frame[frame.label != "cat"]
        signed = np.where(frame.label == "bee", "1", "-1")
        frame.assign(label=signed if name == "source" else "").to_csv(f"{name}.csv", index=False)
    rows = [row.split(",") for row in call("source.csv", "target.csv").stdout.splitlines()[1:]]
    assert {(row[1], row[3]) for row in rows} == {("1", "false"), ("-1", "false")}
    data = {name: {"use": "arrays", "path": f"{name}.csv"} for name in ("source", "target")}
    with pytest.raises(ob.InputError, match="every target row is unlabelled"):
        lab.run({"datasets": data, "tasks": "source -> target"})
