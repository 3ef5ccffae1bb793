import csv
import io
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import calibration, metrics

import otdabench as ob
from otdabench.report.formats import render
from otdabench.report.frame import to_frame
from otdabench.report.gate import gate
from otdabench.results.loading import Result
from tests.report.conftest import REGISTRY, build, cell, command, draws, results, save, texts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")
rows = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(0, 255)), min_size=1)


def score(name, *arguments, **more):
    return REGISTRY.plugin("metric", name)().score(ob.Predictions(*arguments, **more))


@dataclass(frozen=True)
class InMemory(Result):
    found: ob.Predictions | None = None

    def predictions(self):
        return self.found


def answering(method, predicted, true=(0, 0, 1, 1), seed=0, **more):
    made = cell(method, seed=seed)
    found = ob.Predictions(np.array(predicted), np.array(true), **more)
    return [InMemory(made.entry, made.record, made.store, found=found)]


@given(rows)
def test_metrics_agree_with_scikit_learn(rows):
    predicted, true, _ = np.array(rows).T
    for name, expected in {
        "accuracy": metrics.accuracy_score(true, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(true, predicted),
        "macro_f1": metrics.f1_score(true, predicted, average="macro"),
    }.items():
        assert score(name, predicted, true) == pytest.approx(100 * expected)


@given(rows)
def test_the_h_score_is_the_harmonic_mean_of_two_recalls(rows):
    predicted, true, _ = np.array([*rows, (0, 0, 0), (1, 4, 0)]).T
    known, unknown = (
        metrics.recall_score(true, predicted, labels=labels, average="macro")
        for labels in (sorted(set(true) - {4}), [4])
    )
    assert score("h_score", predicted, true, unknown=4) == pytest.approx(
        100 * stats.hmean([known, unknown])
    )
    assert score("h_score", predicted, true) is score("h_score", predicted, true, unknown=5) is None


@given(rows)
def test_calibration_error_weighs_the_bins_of_scikit_learns_curve(rows):
    predicted, true, level = np.array(rows).T
    # Just below each edge, where scikit-learn's rounding cannot put a row in the next bin.
    confidence = np.maximum(level / 255 - 1e-12, 0)
    right, mean = calibration.calibration_curve(
        predicted == true, confidence, n_bins=15, strategy="uniform", pos_label=True
    )
    sizes = np.unique(np.maximum(level - 1, 0) // 17, return_counts=True)[1]
    expected = 100 * np.average(abs(right - mean), weights=sizes)
    assert score("calibration_error", predicted, true, level / 255) == pytest.approx(
        expected, abs=1e-8
    )
    assert score("calibration_error", predicted, true) is None


def test_where_lower_is_better_bold_ranks_and_the_gate_follow():
    def run(method, confidence):
        sure = np.full(4, confidence)
        return [
            c for n in range(2) for c in answering(method, [0, 1, 1, 1], seed=n, confidence=sure)
        ]

    found = results(
        run("sure", 1), run("fair", 0.8), answering("mute", [0] * 4), metric="calibration_error"
    )
    (table,) = build(found, ["accuracy"]).blocks
    assert table.title.startswith("Calibration error") and "lower is better" in table.notes[0]
    assert [(row["M→U"], row["Rank"]) for row in texts(table).values()] == [
        ("25.0 ± 0.0", "2.0"),
        ("*5.0 ± 0.0", "1.0"),
        ("n/a", "–"),
    ]
    better, worse = (results(run("a", x), metric="calibration_error") for x in (0.8, 1))
    assert gate(better, worse).passed and gate(worse, better, metric="accuracy").passed
    row = texts(gate(worse, better).document.blocks[1])["a"]
    assert (row["Change"], row["Finding"]) == ("+20.0", "calibration_error rose")
    assert not gate(replace(worse, cells=draws("a", [1, 1])), better).passed


def test_each_metric_is_a_column():
    row = to_frame(results(answering("a", [0, 1, 1, 1], unknown=1))).iloc[0]
    assert (row.macro_f1, row.h_score) == pytest.approx((100 * (2 / 3 + 4 / 5) / 2, 200 / 3))
    assert np.isnan(row.calibration_error) and (row.source_seed, row.label_space) == (0, "shared")


def test_without_predictions_the_accuracies_remain_and_others_are_refused(tmp_path):
    save(tmp_path, draws("a", [80], balanced_accuracy=61.5))
    assert "**61.5**" in command("report", tmp_path, "--metric", "balanced_accuracy").stdout
    for asked in (["report"], ["compare", "--against", tmp_path]):
        error = command(*asked, tmp_path, "--metric", "macro_f1").exception
        assert isinstance(error, ob.InputError) and "predictions were not kept" in str(error)


def test_predictions_are_exported_with_the_names_of_rows_and_classes():
    names = {
        "classes": ["cat", "dog"],
        "rows": ["a.png", "=b.png"],
        "confidence": np.array([1, 0.6]),
    }
    found = results(answering("a", [0, 0], [0, 1], **names), answering("b", [1], [0]))
    lines = csv.DictReader(io.StringIO(render(found, "predictions")))
    assert [
        [x[k] for k in ("method", "row", "true", "predicted", "confidence")] for x in lines
    ] == [
        ["a", "a.png", "cat", "cat", "1.0"],
        ["a", "'=b.png", "dog", "cat", "0.6"],
        ["b", "", "0", "1", ""],
    ]
