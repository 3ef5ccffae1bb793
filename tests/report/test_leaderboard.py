import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from otdabench.report import statistics
from otdabench.report.formats import render
from tests.report.conftest import build, cell, draws, results, texts

THERE, BACK = "mnist → usps", "usps → mnist"
scores = st.lists(st.integers(0, 1000).map(lambda n: n / 10), min_size=2, max_size=8)


def tables(*groups):
    return [b for b in build(results(*groups), ["accuracy"]).blocks if hasattr(b, "rows")]


def only_table(*groups):
    (table,) = tables(*groups)
    return texts(table)


def both_ways(method, there, back, **changes):
    return draws(method, there, **changes) + draws(method, back, "usps -> mnist", **changes)


def test_means_deviations_averages_ranks_and_budgets():
    table = only_table(
        both_ways("source-only", [70, 70, 70], [90, 90, 90], labelled_rows=0),
        both_ways("fsgd + emd", [80, 82, 84], [60, 62, 64]),
        both_ways("source + emd", [50, 51, 52], [60, 62, 64]),
    )
    assert list(table["fsgd + emd"].values())[1:] == [
        *("10", "*82.0 ± 2.0", "62.0 ± 2.0", "72.0 ± 2.0", "1.8")
    ]
    assert list(table["source-only"].values())[1:] == [
        *("0", "70.0 ± 0.0", "*90.0 ± 0.0", "*80.0 ± 0.0", "1.5")
    ]


def test_methods_stand_in_their_groups_in_the_suites_order():
    (table,) = tables(*(draws(name, [1]) for name in ("z + emd", "probe", "a + emd")))
    groups = [(heading, [r.cells[0].text for r in rows]) for heading, rows in table.groups()]
    assert groups == [("OT", ["z + emd", "a + emd"]), ("Controls", ["probe"])]


def test_bold_follows_the_paired_test_and_not_the_overlap():
    table = only_table(
        draws("best", [60, 70, 80, 90]),
        draws("always-a-little-worse", [59, 69.1, 79, 88.9]),
        draws("sometimes-better", [70, 60, 85, 70]),
    )
    assert [name for name in table if "*" in table[name][THERE]] == ["best", "sometimes-better"]


def test_with_one_draw_only_the_best_and_its_equals_are_bold():
    table = only_table(draws("a", [80]), draws("b", [79.9]), draws("c", [80]))
    assert [row[THERE] for row in table.values()] == ["*80.0", "79.9", "*80.0"]


@pytest.mark.parametrize("status", ["failed", "timeout", "missing", "skipped"])
def test_a_cell_without_a_score_never_improves_an_average(status):
    table = only_table(
        both_ways("steady", [70, 70], [50, 50]),
        both_ways("lost-a-draw", [99, 99], [99, status]),
        both_ways("lost-a-task", [60, 60], [status, status]),
    )
    assert list(table["lost-a-draw"].values())[3:] == ["99.0‡", "–", "–"]
    assert list(table["lost-a-task"].values())[3:] == [status, "–", "–"]
    assert list(table["steady"].values())[3:] == ["*50.0 ± 0.0", "*60.0 ± 0.0", "1.0"]


def test_a_task_that_nothing_ran_on_is_left_out_for_all_and_said_to_be():
    (table,) = tables(both_ways("a", [70], ["failed"]), both_ways("b", [60], ["failed"]))
    assert texts(table)["a"]["Average"] == "*70.0"
    assert any(BACK in note and "leave out" in note for note in table.notes)


def test_an_unconverged_cell_marks_its_average():
    cells = draws("a", [70], status="unconverged") + draws("a", [50], "usps -> mnist")
    (table,) = tables(cells)
    assert list(texts(table)["a"].values())[2:5] == ["*70.0†", "*50.0", "*60.0†"]
    assert "† Includes unconverged cells." in table.notes


@pytest.mark.parametrize(
    "change",
    [
        {"shots": 3},
        {"backbone": "resnet50"},
        {"backbone": ("resnet18", {"image_size": 64})},
        {"evaluation": "inductive"},
        {"device": "cuda"},
    ],
)
def test_each_setting_has_its_own_table(change):
    first, second = tables(draws("a", [10, 10]), draws("a", [90, 90], first_seed=2, **change))
    assert first.title != second.title
    assert [texts(t)["a"][THERE] for t in (first, second)] == ["*10.0 ± 0.0", "*90.0 ± 0.0"]


def test_namesakes_with_other_options_are_unique_labels():
    table = only_table(
        draws("fsgd + sinkhorn", [10], solver=("sinkhorn", {"reg": 1, "mask": "forbid"})),
        draws("fsgd + sinkhorn", [20], solver=("sinkhorn", {"reg": 4, "mask": "forbid"})),
    )
    assert list(table) == ["fsgd + sinkhorn (solver.reg=1)", "fsgd + sinkhorn (solver.reg=4)"]
    table = only_table(draws("a", [10]), draws("a", [20], target_data=("usps", {"rows": 50})))
    assert table["a"][THERE] == "*10.0"
    assert table["a"][f"{THERE} (target_data.rows=50)"] == "*20.0"


def test_a_method_run_only_at_0_shots_stands_beside_the_others():
    found = tables(draws("dann", [50], shots=0), draws("a", [60], shots=3), draws("a", [70]))
    assert [[row["Labels"] for row in texts(t).values()] for t in found] == [
        ["0", "3"],
        ["0", "10"],
    ]
    found = tables(draws("dann", [50], shots=0), draws("a", [60], shots=0), draws("a", [70]))
    assert [[row[THERE] for row in texts(t).values()] for t in found] == [
        ["50.0", "*60.0"],
        ["50.0", "*70.0"],
    ]


def test_a_shared_family_moves_to_the_title():
    (table,) = tables(draws("a", [1], "office31/amazon -> office31/dslr"))
    assert table.title.startswith("Accuracy on office31: ")
    assert "amazon → dslr" in texts(table)["a"]


def grid_point(reg, test, validation):
    point = {"label": f"reg {reg}", "solver": ("sinkhorn", {"reg": reg}), "selection": "grid"}
    twins = draws("fsgd + sinkhorn", validation, **point, evaluation="validation", selects=True)
    return draws("fsgd + sinkhorn", test, **point) + twins


def test_selection_follows_validation_and_not_the_test_rows():
    table = only_table(grid_point(1, [90, 90], [60, 60]), grid_point(2, [50, 50], [70, 70]))
    assert {name: row[THERE] for name, row in table.items()} == {
        "reg 1": "*90.0 ± 0.0",
        "reg 2 (selected)": "50.0 ± 0.0",
    }


def test_nothing_is_selected_early_and_a_failure_cannot_win():
    early = only_table(grid_point(1, [9, 9], [60, 60]), grid_point(2, [5, 5], [70, "missing"]))
    assert list(early) == ["reg 1", "reg 2"]
    failed = only_table(grid_point(1, [9, 9], [60, 60]), grid_point(2, [5, 5], [70, "failed"]))
    assert list(failed) == ["reg 1 (selected)", "reg 2"]


def test_notes_gather_data_failures_and_warnings():
    text = render(
        results(
            draws("a", [1, 2], data_notes=["usps: 50 of 2,007 rows"]),
            draws("b", ["failed"], reason="out of memory at 1.5 GiB"),
            draws("b", ["failed"], first_seed=1, reason="out of memory at 12 GiB"),
            draws("c", [1, "missing"], warnings=["class 7 has no anchor"]),
        ),
        "markdown",
    )
    assert text.count("Data: usps: 50 of 2,007 rows") == 1
    assert "2 cells (b; mnist → usps), with other numbers in some: out of memory at 1.5" in text
    assert "Missing, 1 cell (c; mnist → usps)" in text
    assert "Warning, 1 cell (c; mnist → usps): class 7 has no anchor" in text
    assert "Some CPU, 2 threads, 2026-01-01: torch 2.11" in text
    assert text.endswith("```sh\notdabench run demo\n```\n")


def test_a_number_before_a_comma_makes_no_kind_of_its_own():
    cells = [cell(seed=n, warnings=[f"off by {x}, not 0"]) for n, x in enumerate([2e-05, 0.004])]
    assert render(results(cells), "markdown").count("Warning") == 1


@given(scores, scores)
def test_tests_intervals_and_ranks_agree_with_scipy(first, second):
    a, b = dict(enumerate(first)), dict(enumerate(second))
    shared = min(len(a), len(b))
    assert statistics.ranks(first) == list(stats.rankdata(-np.array(first)))
    if np.ptp(np.subtract(first[:shared], second[:shared])) > 1e-6:
        expected = stats.ttest_rel(first[:shared], second[:shared], alternative="greater")
        assert statistics.paired_p(a, b) == pytest.approx(expected.pvalue)
    if np.ptp(first) and np.ptp(second):
        expected = stats.ttest_ind(first, second, alternative="greater")
        assert statistics.unpaired_p(a, b) == pytest.approx(expected.pvalue)
        low, high = stats.ttest_1samp(first, 0).confidence_interval()
        assert statistics.half_interval(first) == pytest.approx((high - low) / 2)
