import numpy as np
import pytest

from otdabench.report.formats import render
from tests.report.conftest import cell, crossed, draws, only_table, results, tables, texts

THERE = "M→U"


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
        draws("sometimes-better", [61, 69, 80.5, 89]),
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
    assert any("usps → mnist" in note and "leave out" in note for note in table.notes)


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
        {"label_space": "partial"},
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
    assert "A→D" in texts(table)["a"]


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


def test_too_little_evidence_is_never_bold():
    table = only_table(draws("best", [98.9, 99.1]), draws("erratic", [79.3, 93.3]))
    assert [row[THERE] for row in table.values()] == ["*99.0 ± 0.1", "86.3 ± 9.9"]


def test_bold_never_skips_a_better_mean():
    best = [80, 81, 82, 83, 84]
    table = only_table(
        draws("best", best),
        draws("steadily-behind", [x - 0.1 for x in best]),
        draws("sometimes-ahead", [80.5, 80, 82.5, 82, 84]),
    )
    assert [name for name in table if "*" in table[name][THERE]] == ["best"]


def test_the_spread_covers_source_models_and_identical_ones_count_once():
    scores = [[70] * 5, [74] * 5, [78] * 5]
    (table,) = tables(crossed("source-only", scores))
    assert texts(table)["source-only"][THERE] == "*74.0 ± 4.0"
    assert "over 3 source models × 5 seeds" in table.notes[0]
    (table,) = tables(crossed("a", [[70, 72]] * 3, models={0: "x", 1: "x", 2: "x"}))
    assert texts(table)["a"][THERE] == "*71.0 ± 1.4" and "over 2 draws" in table.notes[0]


def test_an_average_keeps_its_spread_where_only_some_tasks_have_one_model():
    frozen = crossed("a", [[50]] * 3, "usps -> mnist", models={0: "x", 1: "x", 2: "x"})
    assert only_table(crossed("a", [[70], [74], [78]]), frozen)["a"]["Average"] == "*62.0 ± 2.0"


def test_a_gain_that_one_source_model_of_three_reverses_is_no_clear_win():
    noise = np.array([-0.1, 0, 0.1, 0.05, -0.05] * 2)
    gains = [80 + gain + noise for gain in (0.6, 0.5, -0.2)]
    table = only_table(crossed("a", gains), crossed("b", [[80] * 10] * 3))
    assert all(row[THERE].startswith("*") for row in table.values())


def test_outdated_scores_are_shown_apart_and_never_compete():
    old = {"outdated": "solver emd is now version 2"}
    cells = draws("a", [60, 60]) + draws("a", [99, 99], first_seed=2, **old), draws("b", [70, 70])
    (table,) = tables(*cells)
    assert {name: (row[THERE], row["Rank"]) for name, row in texts(table).items()} == {
        "a": ("60.0 ± 0.0", "2.0"),
        "b": ("*70.0 ± 0.0", "1.0"),
        "a (outdated)": ("99.0 ± 0.0§", "–"),
    }
    assert "§ Outdated, so neither bold nor ranked: solver emd is now version 2." in table.notes
    assert "Outdated, 2 cells (a; mnist → usps): solver emd" in render(results(*cells), "markdown")


def test_a_board_may_be_outdated_as_a_whole():
    table = only_table(both_ways("a", [60], [80], outdated="the protocol changed"))
    assert list(table["a (outdated)"].values())[2:] == ["60.0§", "80.0§", "70.0§", "–"]


def test_a_failed_rerun_leaves_the_score_and_a_note():
    rerun = cell(status="timeout", reason="over 5 s").record
    text = render(results(draws("a", [60], failed_rerun=rerun)), "markdown")
    assert "**60.0**" in text and "the earlier score stands; timed out: over 5 s" in text


def test_the_table_says_where_source_models_or_machines_differ():
    published = [draws(name, [1, 2], model="x") for name in "ab"]
    (table,) = tables(*published, draws("new", [1, 2], model="y", hardware="Other CPU"))
    assert "Source models differ between new and the other methods." in table.notes
    assert "Machines differ between new and the other methods." in table.notes
    (table,) = tables(*published, draws("a", [1, 2], "usps -> mnist", model="y"))
    assert not any("differ" in note for note in table.notes)


def test_cells_join_on_identity_although_their_keys_coincide():
    table = only_table(draws("a", [10], key="same"), draws("b", [20], key="same"))
    assert [row[THERE] for row in table.values()] == ["10.0", "*20.0"]
