import subprocess

import matplotlib
import numpy as np
import pytest
from scipy import stats

from otdabench.report.formats import draw
from otdabench.report.report import Report
from otdabench_plugins.reports.figures import ranks
from tests.report.conftest import HOSTILE, REGISTRY, cell, draws, program, results, save, timed

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def drawn(kind, *groups):
    (drawing,) = REGISTRY.plugin("figure", kind)().drawings(Report(results(*groups), REGISTRY))
    return drawing


def points(line):
    return line.get_xydata().tolist()


def sweep(accuracies, **changes):
    return [
        each
        for epsilon, scores in accuracies.items()
        for each in draws(
            "fsgd + emd",
            scores,
            generator=("fsgd", {"epsilon": epsilon}),
            swept=["generator.epsilon"],
            **changes,
        )
    ]


def test_a_sweep_shows_means_the_fiction_and_the_bound():
    metrics = {"epsilon_bound": 0.05, "lemma_bound": 0.5, "fiction_accuracy": 99}
    accuracies = {2: [40, 50], 0.01: [60, 62], "auto": [70, 70], 1: [99, "failed"]}
    legend = drawn("sweep", sweep(accuracies, metrics=metrics)).legend
    assert points(legend["fsgd + emd"]) == [[0.01, 61], [0.05, 70], [2, 45]]
    assert set(legend["accuracy on the fiction"].get_ydata()) == {99}
    assert legend["the lemma's bound"].get_xdata()[0] == 0.05
    assert legend["the bound as the paper reads it"].get_xdata()[0] == 0.5
    assert "Points that lack a score are left out." in legend


def test_a_sweep_of_words_names_them_on_the_axis():
    figure = drawn("sweep", sweep({"l2": [1], None: [2], 3: [3]})).figure
    assert [tick.get_text() for tick in figure.axes[0].get_xticklabels()] == ["l2", "default", "3"]


def test_a_sweep_of_plugins_names_the_plugins():
    solvers = [("emd", {"mask": "none"}), ("sinkhorn", {"reg": 1}), ("sinkhorn", {"reg": 4})]
    cells = [
        cell("a", baseline=("a", {"solver": {"use": use, "options": o}}), swept=["baseline.solver"])
        for use, o in solvers
    ]
    ticks = drawn("sweep", cells).figure.axes[0].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["emd", "sinkhorn (reg=1)", "sinkhorn (reg=4)"]


def test_a_method_looks_the_same_where_others_have_no_published_number():
    cells = draws("mine", [1], backbone="resnet50"), draws("fsgd + emd", [80], backbone="resnet50")
    time, published = (drawn(kind, *cells).legend["fsgd + emd"] for kind in ("time", "published"))
    assert time.get_color() == published.get_color()


def test_each_method_is_identifiable_without_colour():
    legend = drawn("time", *(draws(f"m{n}", [n]) for n in range(30))).legend
    marks = {(legend[f"m{n}"].get_marker(), legend[f"m{n}"].get_fillstyle()) for n in range(30)}
    assert len(marks) == 30
    assert len({legend[f"m{n}"].get_color() for n in range(9)}) == 9


def test_the_critical_difference_is_demsars():
    # His worked example has 4 classifiers on 14 datasets, and his Table 5 the quantile for 10.
    assert ranks.critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
    assert ranks.critical_difference(10, 110 / 6) == pytest.approx(3.164, abs=0.001)
    scores = np.random.default_rng(0).normal(size=(8, 4)) + np.arange(4) / 2
    means = stats.rankdata(scores, axis=1).mean(axis=0)
    assert ranks.friedman_p(means, 8) == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)


def test_the_diagram_joins_the_ranks_that_lie_within_the_critical_difference():
    cells = [draws(f"m{m}", [90 - m], f"s{t} -> x") for m in range(4) for t in range(12)]
    panel = drawn("ranks", *cells).figure.axes[0]
    assert [each.get_text().strip() for each in panel.texts] == [
        f"m{m} ({m + 1}.0)" for m in range(4)
    ]
    assert [list(line.get_xdata()) for line in panel.lines[4:]] == [[1, 2], [2, 3], [3, 4]]


def test_accuracy_against_time_shots_and_the_published_number():
    cells = draws("fsgd + emd", [80, 84], seconds=2), draws("fsgd + emd", [60, 60], shots=3)
    assert points(drawn("time", cells[0]).legend["fsgd + emd"]) == [[2, 82]]
    assert points(drawn("shots", *cells).legend["fsgd + emd"]) == [[3, 60], [10, 82]]
    published = drawn("published", draws("fsgd + emd", [80, 84], backbone="resnet50"))
    assert points(published.figure.axes[0].lines[0]) == [[83.1, 82]]


def test_scaling_shows_each_solver_beside_its_rival():
    times = {"emd": 1e-4, "pot-emd": 1e-2}
    cells = [timed(use, rows, rows * time) for use, time in times.items() for rows in (1000, 100)]
    legend = drawn("scaling", *cells).legend
    assert points(legend["emd"]) == [[100, 0.01], [1000, 0.1]]
    assert points(legend["pot-emd"]) == [[100, 1], [1000, 10]]


def test_hostile_labels_stay_text_and_the_same_results_give_the_same_bytes(tmp_path):
    labels = [*HOSTILE, r"$\nosuchsign$"]
    cells = [cell(f"m{n}", label=label, backbone_label="../$_") for n, label in enumerate(labels)]
    first = draw(results(cells), tmp_path / "a")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        second = draw(results(cells), tmp_path / "b")
    assert [path.name for path in first] == [
        f"time-10-shots-transductive-cpu.{suffix}" for suffix in ("pdf", "png")
    ]
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    text = subprocess.check_output([program("pdftotext"), first[0], "-"], encoding="utf-8")
    assert all(
        part in text for part in ("$x^2$", r"$\nosuchsign$", "_two lines", "Метод", "U+65B9")
    )


def test_each_stored_scene_is_drawn_under_its_own_name(tmp_path):
    found = save(
        tmp_path, [cell(f"g{n} + emd", label="方法"[: n + 1]) for n in (0, 1)], [cell("a")]
    )
    random = np.random.default_rng(0)
    arrays = {name: random.normal(size=(12, 2)) for name in ("rows", "mapped", "anchors")}
    arrays |= {"row_labels": np.arange(12), "anchor_labels": np.arange(12)}
    arrays["classes"] = np.array([*HOSTILE, *"abcde"])
    for each, more in zip(found.cells, ({}, {"origins": arrays["rows"]}), strict=False):
        each.store.write_scene(each.entry.identity.key, arrays | more)
    paths = draw(found, tmp_path / "figures", ["scene"])
    assert sorted(paths) == sorted((tmp_path / "figures").iterdir())
    assert len({path.read_bytes() for path in paths}) == 4
