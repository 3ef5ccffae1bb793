from dataclasses import replace

import pytest

from tests.report.conftest import build, draws, grid_point, only_table, results, tables, texts

TASK = "M→U"


def by(criteria, *points):
    return [
        replace(cell, entry=cell.entry.model_copy(update={"select_by": criteria}))
        for point in points
        for cell in point
    ]


def test_selection_follows_validation_and_rejected_points_do_not_compete():
    grid = grid_point(1, [90, 90], [60, 60], shots=0), grid_point(2, [50, 50], [70, 70], shots=0)
    table = only_table(*grid, draws("probe", [40, 40], shots=0))
    assert [list(row.values()) for row in table.values()] == [
        ["reg 1", "0", "90.0 ± 0.0", "–"],
        ["reg 2 (selected)", "0 + 5", "*50.0 ± 0.0", "1.0"],
        ["probe", "0", "40.0 ± 0.0", "2.0"],
    ]
    (table,) = tables(*grid, selected_only=True, rename={"fsgd + sinkhorn": "Ours"})
    assert list(texts(table)) == ["Ours"]
    assert "Selected from 2 points on the labels of 5 further rows a class: reg 2." in table.notes


def test_validation_cells_select_although_they_have_a_table_of_their_own():
    cells = [*grid_point(1, [90], [60]), *grid_point(2, [50], [70])]
    cells = [replace(c, entry=c.entry.model_copy(update={"selects": False})) for c in cells]
    assert [list(texts(table)) for table in tables(cells)] == [["reg 1", "reg 2 (selected)"]] * 2


def test_nothing_is_selected_early_and_a_failure_cannot_win():
    early = only_table(grid_point(1, [9, 9], [60, 60]), grid_point(2, [5, 5], [70, "missing"]))
    assert {name: row[TASK] for name, row in early.items()} == {
        "reg 1": "9.0 ± 0.0",
        "reg 2": "5.0 ± 0.0",
    }
    failed = only_table(grid_point(1, [9, 9], [60, 60]), grid_point(2, [5, 5], [70, "failed"]))
    assert list(failed) == ["reg 1 (selected)", "reg 2"]


def test_ties_are_shown():
    (table,) = tables(*(grid_point(reg, [reg], [x]) for reg, x in enumerate([60, 70, 70])))
    assert list(texts(table)) == ["reg 0", "reg 1 (selected, tied)", "reg 2 (tied)"]
    assert any("the first of 2 that tie" in note for note in table.notes)


@pytest.mark.parametrize("selected_only", [False, True])
def test_an_oracle_is_always_marked_and_never_competes(selected_only):
    grid = by(["oracle"], grid_point(1, [90]), grid_point(2, [50]))
    table = only_table(grid, draws("probe", [40]), selected_only=selected_only)
    assert list(table["reg 1 (oracle)"].values())[1:] == ["10 + test", "90.0", "–"]
    assert table["probe"][TASK] == "*40.0"


def test_each_criterion_stands_beside_the_oracle_and_the_first_makes_the_row():
    grid = by(
        ["density", "validation", "absent"],
        grid_point(1, [90], [10], metrics={"criterion:density": 1}),
        grid_point(2, [50], [20], metrics={"criterion:density": 3}),
        grid_point(3, [80], [30], metrics={"criterion:density": 2}),
    )
    leaderboard, selection = build(results(grid), ["accuracy", "selection"]).blocks
    assert texts(leaderboard)["reg 2 (selected by density)"]["Labels"] == "10"
    assert [list(row.values()) for row in texts(selection).values()] == [
        ["density", "reg 2", "0", "0", "50.0", "−40.0"],
        ["validation", "reg 3", "0", "5", "80.0", "−10.0"],
        ["absent", "none, for lack of values", "–", "–", "–", "–"],
        ["oracle", "reg 1", "0", "test", "90.0", "+0.0"],
    ]


def test_a_grid_is_one_row_although_each_column_group_selects_another_point():
    cells = [
        grid_point(reg, [10 * shots + reg], [reg == shots], shots=shots)
        for reg in (1, 3)
        for shots in (1, 3)
    ]
    table = only_table(*cells, side_by_side="shots", selected_only=True, hide=["labels", "rank"])
    assert [list(row.values()) for row in table.values()] == [["fsgd + sinkhorn", "*11.0", "*33.0"]]


@pytest.mark.parametrize(("read", "labels"), [(0, "0"), (100, "10")])
def test_shots_that_only_the_criterion_reads_count_as_labels(read, labels):
    points = (
        grid_point(n, [50], labelled_rows=0, metrics={"criterion:x": n, "criterion_labels:x": read})
        for n in (1, 2)
    )
    assert only_table(by(["x"], *points))["reg 2 (selected by x)"]["Labels"] == labels
